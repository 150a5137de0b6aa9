// A team of lanes shares out the lags of a short filter, or the terms of one lag of a long one.
#include "cuda/block_totals.cuh"
#include "cuda/correlation/gather.cuh"
#include "cuda/correlation/slide.cuh"
#include "cuda/rows/pair_kernel.hpp"
#include "cuda/rows/pair_sums.cuh"

namespace lagwise::cuda {
namespace {

using detail::divide_up;
using detail::power_of_two;
using detail::RowPair;
using detail::RowPlan;

constexpr Index kFewestTermsToShare = 4 * kWarp;

struct Scales {
  double trace;
  double filter;
  Gain<double> result;
};

/// Samples take the exponents of their norms first, so that their products stay in range.
template <class T>
LAGWISE_DEVICE Scales scales_of(const PairJob<T>& job, Index row, const RowPair<T>& pair) {
  if (job.of_traces == nullptr && job.of_filters == nullptr) return {1, 1, {1, 1}};
  const auto early = [](WideNumber gain) { return max(-1000, min(gain.exponent, 1000)); };
  const bool is_self =
      pair.trace.data() == pair.filter.data() && pair.trace.size() == pair.filter.size();
  const int h_shift = early(job.filter_gain(row));
  const int x_shift = is_self ? h_shift : early(job.trace_gain(row));
  const WideNumber gain = job.gain(row);
  return {power_of_two<double>(x_shift), power_of_two<double>(h_shift),
          Gain<double>::of({gain.mantissa, gain.exponent - x_shift - h_shift})};
}

template <class T>
__global__ void share_terms(const __grid_constant__ PairJob<T> job, int team_size) {
  const RowPlan& plan = job.plan;
  const WideTeam team(team_size);
  team.for_each_item(job.batch.rows() * plan.lags, [&](Index task) {
    const Index row = task / plan.lags, k = task - row * plan.lags;
    const RowPair<T> pair = job.batch.pair(plan, row);
    if (k >= pair.lags) return;
    const View<const T, 1> taps = pair.taps(plan);
    const Index samples = pair.trace.size(), lag = plan.first_lag + k;
    const Index begin = plan.periodic ? 0 : std::max<Index>(0, -lag);
    const Index end = plan.periodic ? plan.taps : std::min(plan.taps, samples - lag);
    const auto [x_scale, h_scale, gain] = scales_of(job, row, pair);

    KahanSum<double> sums[2];
    Index at = lag + begin + team.lane();
    for (Index j = begin + team.lane(); j < end; j += team_size, at += team_size) {
      if (at < 0 || at >= samples) at = detail::modulo(at, samples);
      const double x_re = pair.trace[at] * x_scale, h_re = taps[j] * h_scale;
      sums[0].add(x_re * h_re);
      if (plan.parts == 1) continue;
      const double x_im = (&pair.trace[at])[1] * x_scale;
      const double h_im = (&taps[j])[1] * (plan.convolves ? -h_scale : h_scale);
      sums[0].add(x_im * h_im);
      sums[1].add(x_im * h_re - x_re * h_im);
    }
#pragma unroll
    for (int part = 0; part < 2; ++part) {
      if (part == plan.parts) break;
      const double total = team.sum(sums[part].value);
      if (team.lane() == 0) (&pair.result[plan.leading_zeros + k])[part] = gain(total);
    }
  });
}

/// What a team keeps in shared memory, for each part of a sample: its lags' samples, then the taps.
struct Stage {
  int team;
  int taps;
  Index tiles;  // in a row

  LAGWISE_HOST_DEVICE int width() const { return team * kRun; }
  LAGWISE_HOST_DEVICE int length() const { return width() + 2 * taps; }
};

template <class T>
LAGWISE_DEVICE void widen(double* stage, int length, const Source<T>& source, Index step,
                          double scale, const Team& team) {
  constexpr int kAtOnce = 8;
#pragma unroll 1
  for (int first = team.lane(); first < length; first += kAtOnce * team.size()) {
    T points[kAtOnce];
    gather(source, step, first, team.size(), points);
#pragma unroll
    for (int j = 0; j < kAtOnce; ++j) {
      if (first + j * team.size() < length) stage[first + j * team.size()] = points[j] * scale;
    }
  }
}

template <class T, int Parts>
__global__ void share_pair_lags(const __grid_constant__ PairJob<T> job, Stage stage) {
  const RowPlan& plan = job.plan;
  const Team team(stage.team);
  const int width = stage.width(), length = stage.length();
  double* const x = &shared_memory<double>() + team.place_in_block() * Parts * length;
  double* const h = x + width + stage.taps;
  double* const mine = x + team.lane() * kRun;
  team.for_each_item(job.batch.rows() * stage.tiles, [&](Index task) {
    const Index row = task / stage.tiles, first = (task - row * stage.tiles) * width;
    const RowPair<T> pair = job.batch.pair(plan, row);
    if (first >= pair.lags) return;
    const int count = std::min<Index>(width, pair.lags - first);
    const Index lag = plan.first_lag + first;
    const View<const T, 1> taps = pair.taps(plan);
    const Scales scales = scales_of(job, row, pair);
    const detail::IndexRange live = live_taps(plan, pair.trace.size(), lag, count);

    KahanSum<double> sums[Parts][kRun];
    for (Index tap = live.begin; tap < live.end; tap += stage.taps) {
      const int now = std::min<Index>(stage.taps, live.end - tap);
      const int padded = (now + kRun - 1) / kRun * kRun;
#pragma unroll 1
      for (int part = 0; part < Parts; ++part) {
        const Row<T> trace{pair.trace.data() + part, nullptr, pair.trace.size()};
        widen(x + part * length, width + padded - 1,
              Source<T>::of(plan, trace, lag + tap, width + padded - 1), pair.trace.stride(0),
              scales.trace, team);
        widen(h + part * length, padded, Source<T>{taps.data() + part, tap, 0, now, now, now},
              taps.stride(0), part == 1 && plan.convolves ? -scales.filter : scales.filter, team);
      }
      team.sync();
#pragma unroll 1
      for (int part = 0; part < Parts; ++part) {
        const double* const own = h + part * length;
        slide(mine + part * length, [&](Index j) { return own[j]; }, now, sums[0]);
        if constexpr (Parts == 2) {
          const double sign = 1 - 2 * part;
          slide(mine + (1 - part) * length, [&](Index j) { return sign * own[j]; }, now, sums[1]);
        }
      }
      team.sync();
    }

    // By way of the stage, so that neighbouring lanes store neighbouring lags.
#pragma unroll
    for (int i = 0; i < Parts * kRun; ++i)
      mine[i / kRun * length + i % kRun] = scales.result(sums[i / kRun][i % kRun].value);
    team.sync();
    for (int k = team.lane(); k < count; k += team.size()) {
      T* const result = &pair.result[plan.leading_zeros + first + k];
      for (int part = 0; part < Parts; ++part) result[part] = x[part * length + k];
    }
    team.sync();
  });
}

Stage stage_for(const detail::CorrelationProblem& problem) {
  const int team = team_for(divide_up(problem.lags, kRun));
  const Index taps = std::min<Index>(detail::round_up(problem.taps, kRun), kTapsPerStage);
  return {team, static_cast<int>(taps), divide_up(problem.lags, team * kRun)};
}

}  // namespace

double direct_pair_nanoseconds(const detail::CorrelationProblem& problem) {
  const auto taps = static_cast<double>(problem.taps_met());
  if (problem.taps_met() < kFewestTermsToShare) {
    const Stage stage = stage_for(problem);
    return static_cast<double>(stage.tiles) *
           (stage.width() * (0.004 + 1e-4 * taps) + 0.003 * taps);
  }
  // At most one block sums each lag, so a few lags of one long pair would leave the card idle.
  constexpr double kLongSum = 1 << 14;
  return static_cast<double>(problem.lags) * (0.02 + taps * (taps > kLongSum ? 1 : 0.002));
}

template <class T>
void sum_directly(const Card& card, const PairJob<T>& job, cudaStream_t stream) {
  const RowPlan& plan = job.plan;
  if (plan.taps_met() >= kFewestTermsToShare) {
    constexpr int kThreads = 256;
    const int team = plan.taps_met() >= 16 * kThreads ? kThreads : kWarp;
    return launch(share_terms<T>, grid_for(card, job.batch.rows() * plan.lags, team, kThreads),
                  stream, job, team);
  }
  constexpr int kThreads = 64;  // whose stages fit in the shared memory that needs no asking
  const Stage stage = stage_for(plan);
  Grid grid = grid_for(card, job.batch.rows() * stage.tiles, stage.team, kThreads);
  grid.shared_bytes = sizeof(double) * (kThreads / stage.team) * plan.parts * stage.length();
  launch(plan.parts == 1 ? share_pair_lags<T, 1> : share_pair_lags<T, 2>, grid, stream, job, stage);
}

template void sum_directly(const Card&, const PairJob<float>&, cudaStream_t);
template void sum_directly(const Card&, const PairJob<double>&, cudaStream_t);

}  // namespace lagwise::cuda
