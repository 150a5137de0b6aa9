// A team of lanes owns a tile of one row's lags, and shares out either the lags or, when they are
// few, the taps.
#include "cuda/correlation/direct.hpp"

#include "cuda/block_totals.cuh"
#include "cuda/correlation/gather.cuh"
#include "cuda/correlation/row_kernel.hpp"
#include "cuda/correlation/slide.cuh"

namespace lagwise::cuda {
namespace {

using detail::divide_up;
using detail::round_up;

constexpr int kThreads = 128;
template <class T>
constexpr int kBlocks = sizeof(T) == sizeof(float) ? 6 : 3;
constexpr int kLoadsAtOnce = 14;  // a stage in one round, or in two for the smallest teams
constexpr int kFewLags = 4;
constexpr int kTapsPerLane = 8;

template <class T>
struct DirectArguments {
  Rows<T> rows;
  const T* taps;  // each filter is padded with zeros to a multiple of kRun
  Index filter_stride;
  Index tiles;  // in a row
  int team;
};

/// Runs sum(scale), which returns the peak that its lane met, and once more if the samples prove
/// quiet. Returns the power of two that undoes the scale. Normalised taps cannot overflow a sum.
template <class T, class Lanes, class Sum>
LAGWISE_DEVICE int sum_in_range(const Lanes& team, Sum sum) {
#pragma unroll 1
  for (T scale = 1;; scale = std::ldexp(T{1}, kRescaleBits)) {
    const T peak = sum(scale);
    if (scale != 1) return -kRescaleBits;
    if (loudness_of(team.largest(peak)) != kQuiet) return 0;
  }
}

LAGWISE_HOST_DEVICE constexpr int stage_length(int team) { return team * kRun + kTapsPerStage; }

template <class T>
__global__ void __launch_bounds__(kThreads, kBlocks<T>)
    share_lags(const __grid_constant__ DirectArguments<T> arguments) {
  const Rows<T>& rows = arguments.rows;
  const Team team(arguments.team);
  const int width = team.size() * kRun;
  T* const stage = &shared_memory<T>() + team.place_in_block() * stage_length(team.size());
  T* const mine = stage + team.lane() * kRun;
  team.for_each_item(rows.size() * arguments.tiles, [&](Index item) {
    const Index i = item / arguments.tiles;
    const Index first = (item - i * arguments.tiles) * width;
    const Row<T> row = rows[i];
    if (first >= row.lags) return;
    const int count = std::min<Index>(width, row.lags - first);
    const Index lag = rows.plan.first_lag + first;
    const detail::IndexRange live = live_taps(rows.plan, row.samples, lag, count);
    const T* const taps = arguments.taps + row.filter * arguments.filter_stride;

    KahanSum<T> sums[kRun];
    const int shift = sum_in_range<T>(team, [&](T scale) {
      T peak = 0;
      for (KahanSum<T>& sum : sums) sum = {};
      for (Index tap = live.begin; tap < live.end; tap += kTapsPerStage) {
        const int taps_now = std::min<Index>(+kTapsPerStage, live.end - tap);
        const int length = width + (taps_now + kRun - 1) / kRun * kRun - 1;
        const auto source = Source<T>::of(rows.plan, row, lag + tap, length);
        peak = fmax(peak, fill_stage<kLoadsAtOnce>(stage, length, source, rows.sample_step, scale,
                                                   team.lane(), team.size()));
        team.sync();
        slide(mine, [own = taps + tap](Index j) { return __ldg(own + j); }, taps_now, sums);
        team.sync();
      }
      return peak;
    });

    // By way of the stage, so that neighbouring lanes store neighbouring lags.
    const Gain<T> gain = rows.gain(i, row, shift);
#pragma unroll
    for (int k = 0; k < kRun; ++k) mine[k] = gain(sums[k].value);
    team.sync();
    T* to = rows.lag_address(row, first + team.lane());
#pragma unroll
    for (int j = 0; j < kRun; ++j, to += team.size() * rows.result_step) {
      const int k = team.lane() + j * team.size();
      if (k < count) *to = stage[k];
    }
    team.sync();
  });
}

template <class T>
__global__ void __launch_bounds__(kThreads, kBlocks<T>)
    share_taps(const __grid_constant__ DirectArguments<T> arguments) {
  const Rows<T>& rows = arguments.rows;
  const WideTeam team(arguments.team);
  const int stretch = team.size() * kTapsPerLane;
  team.for_each_item(rows.size() * arguments.tiles, [&](Index item) {
    const Index i = item / arguments.tiles;
    const Index first = (item - i * arguments.tiles) * kFewLags;
    const Row<T> row = rows[i];
    if (first >= row.lags) return;
    const int count = std::min<Index>(+kFewLags, row.lags - first);
    const Index lag = rows.plan.first_lag + first;
    const detail::IndexRange live = live_taps(rows.plan, row.samples, lag, count);
    const T* const taps = arguments.taps + row.filter * arguments.filter_stride;

    KahanSum<T> sums[kFewLags];
    const int shift = sum_in_range<T>(team, [&](T scale) {
      T peak = 0;
      for (KahanSum<T>& sum : sums) sum = {};
      for (Index tap = live.begin; tap < live.end; tap += stretch) {
        const int taps_now = std::min<Index>(stretch, live.end - tap);
        const auto source = Source<T>::of(rows.plan, row, lag + tap, taps_now + count - 1);
        T h[kTapsPerLane], x[kTapsPerLane];
        gather(Source<T>{taps, tap, 0, taps_now, taps_now, taps_now}, 1, team.lane(), team.size(),
               h);
#pragma unroll
        for (int k = 0; k < kFewLags; ++k) {
          if (k >= count) break;
          gather(source, rows.sample_step, team.lane() + k, team.size(), x);
          peak = peak_of(x, peak);
          T block = 0;
#pragma unroll
          for (int j = 0; j < kTapsPerLane; ++j) block = fma(h[j], x[j] * scale, block);
          sums[k].add(block);
        }
      }
      return peak;
    });

    const Gain<T> gain = rows.gain(i, row, shift);
#pragma unroll
    for (int k = 0; k < kFewLags; ++k) {
      const T sum = team.sum(sums[k].value);
      if (k < count && team.lane() == k) *rows.lag_address(row, first + k) = gain(sum);
    }
  });
}

struct Form {
  bool shares_taps;
  int team;
  Index tiles;
  double nanoseconds;
};

/// The prices are fitted to measurements.
Form cheaper_form(Index taps, Index lags) {
  Form by_lags{false, team_for(divide_up(lags, kRun))};
  by_lags.tiles = divide_up(lags, by_lags.team * kRun);
  const auto padded_lags = static_cast<double>(by_lags.tiles * by_lags.team * kRun);
  const auto padded_taps = static_cast<double>(round_up(taps, kRun));
  by_lags.nanoseconds = padded_lags * (3.2e-3 + 5e-5 * padded_taps) +
                        1e-3 * padded_taps * static_cast<double>(by_lags.tiles);

  Form by_taps{true, team_for(divide_up(taps, 8 * kTapsPerLane)), divide_up(lags, kFewLags)};
  if (taps >= 8 * kTapsPerLane * kThreads) by_taps.team = kThreads;
  const auto loads = static_cast<double>(round_up(taps, by_taps.team * kTapsPerLane));
  by_taps.nanoseconds =
      static_cast<double>(by_taps.tiles) * (0.025 * by_taps.team + 1.6e-3 * loads) +
      6e-4 * loads * static_cast<double>(lags);
  return by_taps.nanoseconds < by_lags.nanoseconds ? by_taps : by_lags;
}

template <class T>
class DirectKernel final : public RowKernel<T> {
 public:
  DirectKernel(const Workspace& workspace, const detail::CorrelationPlan& plan,
               std::span<const detail::Filter> filters)
      : RowKernel<T>(workspace, plan, filters),
        form_(cheaper_form(plan.taps_met(), plan.lags)),
        filter_stride_(round_up(plan.taps, kRun)) {
    std::vector<T> taps(filters.size() * filter_stride_);
    for (std::size_t f = 0; f < filters.size(); ++f) {
      std::copy_n(filters[f].taps.begin(), plan.taps, taps.begin() + f * filter_stride_);
    }
    taps_ = workspace.upload(taps);
  }

  std::string describe() const override {
    return std::to_string(form_.team) + " lanes share the " +
           (form_.shares_taps ? "taps" : "lags") + ", 1 pass over memory";
  }

 private:
  void correlate(const Rows<T>& rows, cudaStream_t stream) const override {
    Grid grid = grid_for(this->workspace_.card(), rows.most * form_.tiles, form_.team, kThreads);
    if (!form_.shares_taps) {
      grid.shared_bytes = kThreads / form_.team * stage_length(form_.team) * sizeof(T);
    }
    launch(form_.shares_taps ? share_taps<T> : share_lags<T>, grid, stream,
           {rows, taps_.data(), filter_stride_, form_.tiles, form_.team});
  }

  Form form_;
  Index filter_stride_;
  Table<T> taps_;
};

}  // namespace

double direct_nanoseconds(Index taps, Index lags) {
  // Traces this long come in small batches, where one team on a whole sum would idle the card.
  // The partitioned method spreads such a sum over all of it.
  constexpr double kTapsForOneTeam = 1 << 15;
  return cheaper_form(taps, lags).nanoseconds *
         std::max(1.0, static_cast<double>(taps) / kTapsForOneTeam);
}

template <class T>
std::unique_ptr<detail::CorrelationKernel<T>> make_direct_kernel(
    const Workspace& workspace, const detail::CorrelationPlan& plan,
    std::span<const detail::Filter> filters) {
  return std::make_unique<DirectKernel<T>>(workspace, plan, filters);
}

template decltype(make_direct_kernel<float>) make_direct_kernel<float>;
template decltype(make_direct_kernel<double>) make_direct_kernel<double>;

}  // namespace lagwise::cuda
