// The defining sums in float64, for filters of a few taps and traces of a few samples.
#include "cuda/channels/channel_job.hpp"
#include "cuda/threads.cuh"

namespace lagwise::cuda {
namespace {

// Float32 results need no more than float64 gives.
template <class T>
LAGWISE_DEVICE void add_to(KahanSum<double>& sum, double term) {
  if constexpr (sizeof(T) < sizeof(double)) {
    sum.value += term;
  } else {
    sum.add(term);
  }
}

template <class T>
__global__ void sum_links(const __grid_constant__ ChannelJob<T> job, const double* taps,
                          int team_size) {
  const detail::ChannelPlan& plan = job.plan;
  const View<T, 3>& results = job.batch.results;
  const Team team(team_size);
  team.for_each_item(results.shape(0) * results.shape(1) * plan.lags, [&](Index task) {
    const Index row = task / plan.lags, k = task - row * plan.lags;
    const Index item = row / results.shape(1), output = row - item * results.shape(1);
    const Index lag = plan.first_lag + k;
    const detail::IndexRange met = plan.taps_on_trace(lag);
    // Samples take their norm's exponent first, so that the sums stay in range.
    const WideNumber gain = job.gain_of(item);
    const int early = max(-1000, min(gain.exponent, 1000));
    const double scale = detail::power_of_two<double>(early);

    KahanSum<double> total;
    for (Index i = job.offsets[output]; i < job.offsets[output + 1]; ++i) {
      const Term term = job.terms[i];
      const View<const T, 1> trace = job.batch.traces[item][job.inputs[term.input]];
      KahanSum<double> sum;
      Index at = lag + met.begin + team.lane();
      for (Index j = met.begin + team.lane(); j < met.end; j += team_size, at += team_size) {
        if (at >= plan.samples) at %= plan.samples;
        add_to<T>(sum, taps[term.filter * plan.taps + j] * (trace[at] * scale));
      }
      const int exponent = gain.exponent - early + term.exponent;
      add_to<T>(total, ldexp(team.sum(sum.value) * gain.mantissa, exponent));
    }
    if (team.lane() == 0) results(item, output, plan.leading_zeros + k) = total.value;
  });
}

template <class T>
__global__ void write_zeros(View<T, 3> results, Index leading, Index lags) {
  const Index zeros = results.shape(2) - lags;
  Team(1).for_each_item(results.shape(0) * results.shape(1) * zeros, [&](Index task) {
    const Index row = task / zeros, i = task % zeros;
    results(row / results.shape(1), row % results.shape(1), i < leading ? i : i + lags) = 0;
  });
}

}  // namespace

template <class T>
void sum_directly(const Card& card, const ChannelJob<T>& job, const double* taps,
                  cudaStream_t stream) {
  const View<T, 3>& results = job.batch.results;
  const int team = std::min(job.plan.taps, job.plan.samples) >= 4 * kWarp ? kWarp : 1;
  launch(sum_links<T>, grid_for(card, results.shape(0) * results.shape(1) * job.plan.lags, team),
         stream, job, taps, team);
}

template <class T>
void zero_margins(const Card& card, const ChannelJob<T>& job, cudaStream_t stream) {
  const View<T, 3>& results = job.batch.results;
  const Index zeros = results.shape(0) * results.shape(1) * (job.plan.outputs - job.plan.lags);
  if (zeros == 0) return;
  launch(write_zeros<T>, grid_for(card, zeros, 1), stream, results, job.plan.leading_zeros,
         job.plan.lags);
}

template decltype(sum_directly<float>) sum_directly<float>;
template decltype(sum_directly<double>) sum_directly<double>;
template decltype(zero_margins<float>) zero_margins<float>;
template decltype(zero_margins<double>) zero_margins<double>;

}  // namespace lagwise::cuda
