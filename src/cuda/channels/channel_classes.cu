// One kernel transforms the windows of a round into scratch memory that stays in L2. The next sums
// the products of each output in registers, and transforms the sum back. A bank has
// no sums, so one kernel keeps a window's spectrum in registers while it goes through the filters.
#include "cuda/block_totals.cuh"
#include "cuda/channels/block_transform.cuh"
#include "cuda/channels/channel_job.hpp"
#include "cuda/correlation/gather.cuh"

namespace lagwise::cuda {
namespace {

using detail::IndexRange;
using detail::kSilentExponent;
using detail::power_of_two;

template <class T>
struct StridedSource {
  Source<T> source;
  Index step;
};

template <class T>
LAGWISE_DEVICE StridedSource<T> window_at(const ChannelJob<T>& job, Index item, Index segment,
                                          Index input, Index partition, int length) {
  const detail::ChannelPlan& plan = job.plan;
  const View<const T, 1> trace = job.batch.traces[item][job.inputs[input]];
  return {Source<T>::of(plan, {trace.data(), nullptr, plan.samples},
                        plan.window_start(segment, partition), length),
          trace.stride(0)};
}

/// Returns the power of two by which the window was divided.
template <class P, class T>
LAGWISE_DEVICE int transform_window(const BlockTransform<P>& transform,
                                    const StridedSource<T>& window,
                                    typename BlockTransform<P>::Spectrum& spectrum) {
  using Transform = BlockTransform<P>;
  typename Transform::Column points[Transform::kColumnsPerThread];
  T peak = 0;
#pragma unroll
  for (int c = 0; c < Transform::kColumnsPerThread; ++c) {
    gather(window.source, window.step, Transform::column(c), P::kColumns, points[c]);
    peak = peak_of(points[c], peak);
  }
  peak = block_largest(peak);
  constexpr int kWidest = std::numeric_limits<T>::max_exponent - 2;
  const int exponent = max(-kWidest, min(ilogb(peak), kWidest));
  const T scale = power_of_two<T>(-exponent);
  transform.forward([&](int c, int j) { return points[c][j] * scale; }, spectrum);
  return peak > 0 ? exponent : kSilentExponent;
}

/// Writes one segment of an output channel, from its spectrum over 2^exponent.
template <class P, class T>
LAGWISE_DEVICE void store_lags(const BlockTransform<P>& transform, const ChannelJob<T>& job,
                               Index item, Index output, Index segment,
                               const typename BlockTransform<P>::Spectrum& spectrum, int exponent) {
  transform.inverse(spectrum, [&](int column, const RealOutputs<T, P::kOuter>& values) {
    const detail::ChannelPlan& plan = job.plan;
    const WideNumber of_item = job.gain_of(item);
    const Gain<T> gain = Gain<T>::of({of_item.mantissa, of_item.exponent + exponent});
    const Index step = job.batch.results.stride(2) * P::kColumns;
    const int count = std::min(plan.hop, plan.lags - segment * plan.hop);
    T* to = &job.batch.results(item, output, plan.leading_zeros + segment * plan.hop) +
            column * job.batch.results.stride(2);
    values.template emit_below<5>(count - column, P::kColumns, [&](int, T value, bool wanted) {
      if (wanted) *to = gain(value);
      to += step;
    });
  });
}

template <class P, class T = typename P::Element>
__global__ void __launch_bounds__(P::kThreads, P::kBlocks)
    transform_windows(const __grid_constant__ SpectrumRound<T> round) {
  using Transform = BlockTransform<P>;
  const detail::ChannelPlan& plan = round.job.plan;
  const Transform transform(shared_memory<typename P::Shared>(), round.tables);
  for (Index slot = blockIdx.x; slot < round.slot(round.segments, 0, 0); slot += gridDim.x) {
    const Index place = round.first_segment + slot / round.partitions / round.job.input_count;
    const IndexRange live = plan.live_partitions(place % plan.segments, plan.samples);
    const Index partition = live.begin + slot % round.partitions;
    if (partition >= live.end) continue;
    const StridedSource<T> window =
        window_at(round.job, place / plan.segments, place % plan.segments,
                  slot / round.partitions % round.job.input_count, partition, P::kLength);

    typename Transform::Spectrum spectrum;
    const int exponent = transform_window(transform, window, spectrum);
    if (threadIdx.x == 0) round.exponents[slot] = exponent;
    Transform::store(spectrum, round.spectra + slot * Transform::kPairs);
  }
}

/// A sum of products, kept at the scale of the loudest so far.
template <class P, class T = typename P::Element>
struct SpectrumSum {
  using Transform = BlockTransform<P>;
  static constexpr int kNoTerm = 4 * kSilentExponent;

  KahanSum<T> re[P::kInner], im[P::kInner];
  int exponent = kNoTerm;

  LAGWISE_DEVICE void add(const ComplexPair<T>* window, const ComplexPair<T>* taps,
                          int term_exponent) {
    if (exponent == kNoTerm) {
      exponent = term_exponent;
      Transform::for_each_bin(window, taps, [&](int j, Complex<T> x, Complex<T> h) {
        const Complex<T> product = times(x, h);
        re[j].value = product.re;
        im[j].value = product.im;
      });
      return;
    }
    if (term_exponent > exponent) rescale(term_exponent);
    const T weight = power_of_two<T>(term_exponent - exponent);
    Transform::for_each_bin(window, taps, [&](int j, Complex<T> x, Complex<T> h) {
      const Complex<T> product = times(x, {weight * h.re, weight * h.im});
      re[j].add(product.re);
      im[j].add(product.im);
    });
  }

  LAGWISE_DEVICE void rescale(int louder) {
    const T factor = power_of_two<T>(exponent - louder);
    exponent = louder;
#pragma unroll
    for (int j = 0; j < P::kInner; ++j) {
      re[j] = {re[j].value * factor, re[j].excess * factor};
      im[j] = {im[j].value * factor, im[j].excess * factor};
    }
  }
};

template <class P, class T = typename P::Element>
__global__ void __launch_bounds__(P::kThreads, P::kBlocks)
    sum_and_invert(const __grid_constant__ SpectrumRound<T> round) {
  using Transform = BlockTransform<P>;
  const ChannelJob<T>& job = round.job;
  const detail::ChannelPlan& plan = job.plan;
  const Index outputs = job.batch.results.shape(1);
  const Transform transform(shared_memory<typename P::Shared>(), round.tables);
  for (Index task = blockIdx.x; task < round.segments * outputs; task += gridDim.x) {
    const Index place = task / outputs, output = task - place * outputs;
    const Index item = (round.first_segment + place) / plan.segments;
    const Index segment = round.first_segment + place - item * plan.segments;
    const IndexRange live = plan.live_partitions(segment, plan.samples);

    SpectrumSum<P> sum;
    for (Index i = job.offsets[output]; i < job.offsets[output + 1]; ++i) {
      const Term term = job.terms[i];
      for (Index p = live.begin; p < live.end; ++p) {
        const Index slot = round.slot(place, term.input, p - live.begin);
        const ComplexPair<T>* taps =
            round.tables.spectra + (term.filter * plan.partitions + p) * Transform::kPairs;
        sum.add(round.spectra + slot * Transform::kPairs, taps,
                round.exponents[slot] + term.exponent);
      }
    }
    typename Transform::Spectrum spectrum;
#pragma unroll
    for (int j = 0; j < P::kInner; ++j) spectrum[j] = {sum.re[j].value, sum.im[j].value};
    store_lags(transform, job, item, output, segment, spectrum, sum.exponent);
  }
}

template <class P, class T = typename P::Element>
__global__ void __launch_bounds__(P::kThreads, P::kBlocks)
    filter_by_bank(const __grid_constant__ BankRound<T> round) {
  using Transform = BlockTransform<P>;
  const ChannelJob<T>& job = round.job;
  const Index segments = job.plan.segments, outputs = job.batch.results.shape(1);
  const Transform transform(shared_memory<typename P::Shared>(), round.tables);
  for (Index task = blockIdx.x; task < job.batch.traces.shape(0) * segments * round.shares;
       task += gridDim.x) {
    const Index place = task / round.shares, item = place / segments, segment = place % segments;
    typename Transform::Spectrum window;
    const int exponent =
        transform_window(transform, window_at(job, item, segment, 0, 0, P::kLength), window);
    for (Index output = task % round.shares; output < outputs; output += round.shares) {
      const Term term = job.terms[output];
      typename Transform::Spectrum product;
      Transform::for_each_bin(round.tables.spectra + term.filter * Transform::kPairs,
                              [&](int j, Complex<T> h) { product[j] = times(window[j], h); });
      store_lags(transform, job, item, output, segment, product, exponent + term.exponent);
    }
  }
}

// A sum with its errors leaves no registers for all the twiddles. The times are a bank's.
template <class T, int Outer, int R, int Blocks>
ChannelClass<T> channel_class(double nanoseconds) {
  using P = Passes<T, Outer, R, Blocks, R == 16 ? kRebuiltTwiddles : 0>;
  return {{nullptr, Outer, R, false, sizeof(typename P::Shared), nanoseconds},
          transform_windows<P>,
          sum_and_invert<P>,
          filter_by_bank<P>};
}

}  // namespace

template <>
std::vector<ChannelClass<float>> channel_classes() {
  return {channel_class<float, 4, 8, 16>(1.6), channel_class<float, 4, 16, 8>(6.2),
          channel_class<float, 8, 16, 4>(11.0), channel_class<float, 16, 16, 2>(22.0)};
}

template <>
std::vector<ChannelClass<double>> channel_classes() {
  return {channel_class<double, 4, 8, 12>(2.5), channel_class<double, 8, 16, 2>(25.0)};
}

}  // namespace lagwise::cuda
