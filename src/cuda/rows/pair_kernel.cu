#include "cuda/correlation/norms.cuh"
#include "cuda/rows/pair_kernel.hpp"
#include "cuda/rows/pair_sums.cuh"

namespace lagwise::cuda {
namespace {

using detail::divide_up;
using detail::IndexRange;
using detail::power_of_two;
using detail::RowPair;
using detail::RowPlan;

/// The traces or the filters of a job, with every part of every sample as an element.
template <class T>
struct Elements {
  struct Row {
    View<const T, 1> samples;
    int extra;  // 1 if complex

    LAGWISE_DEVICE Index size() const { return samples.size() << extra; }
    LAGWISE_DEVICE T operator[](Index i) const { return (&samples[i >> extra])[i & extra]; }
  };

  PairJob<T> job;
  bool of_filters;

  LAGWISE_HOST_DEVICE Index size() const {
    return of_filters ? job.filter_of(job.batch.rows() - 1) + 1 : job.batch.rows();
  }
  LAGWISE_DEVICE Row operator[](Index i) const {
    const detail::RowBatch<T>& batch = job.batch;
    return {of_filters ? batch.filters[batch.first_row / batch.rows_per_filter + i]
                       : batch.pair(job.plan, i).trace,
            job.plan.parts - 1};
  }
};

template <class T>
__global__ void zero_pair_margins(const __grid_constant__ PairJob<T> job, Index pieces) {
  const Team warp(kWarp);
  warp.for_each_item(job.batch.rows() * pieces, [&](Index item) {
    const RowPair<T> pair = job.batch.pair(job.plan, item / pieces);
    const Index zeros = pair.result.size() - pair.lags;
    for (Index i = item % pieces * kWarp + warp.lane(); i < zeros; i += pieces * kWarp) {
      T* const sample = &pair.result[i < job.plan.leading_zeros ? i : i + pair.lags];
      sample[0] = sample[job.plan.parts - 1] = 0;
    }
  });
}

/// Some consecutive segments, counted over all rows. Each has `terms` windows in the list.
template <class T>
struct Round {
  PairJob<T> job;
  PairList<T> list;
  Index first_segment;
  Index terms;
  T* partial_results;  // [window][hop], if there are several terms

  struct Segment {
    Index row;
    Index index;
    RowPair<T> pair;
    int lags;
    IndexRange live;
    T* results;
  };

  LAGWISE_DEVICE Segment segment(Index place) const {
    const RowPlan& plan = job.plan;
    const Index row = (first_segment + place) / plan.segments;
    const Index index = first_segment + place - row * plan.segments;
    const RowPair<T> pair = job.batch.pair(plan, row);
    const Index lags = std::max<Index>(0, std::min(plan.hop, pair.lags - index * plan.hop));
    return {row,
            index,
            pair,
            static_cast<int>(lags),
            plan.live_partitions(index, pair.trace.size()),
            &pair.result[plan.leading_zeros + index * plan.hop]};
  }
};

template <class T>
__global__ void list_pairs(const __grid_constant__ Round<T> round) {
  const RowPlan& plan = round.job.plan;
  const int length = plan.transform.length;
  Team(1).for_each_item(round.list.count, [&](Index w) {
    const auto segment = round.segment(w / round.terms);
    const Index wanted = segment.live.begin + w % round.terms;
    const Index partition = std::min(wanted, plan.partitions - 1);
    const Index first_tap = partition * plan.partition_taps;
    const int taps = std::min(plan.partition_taps, plan.taps - first_tap);
    const View<const T, 1>& trace = segment.pair.trace;
    const WideNumber gain = round.job.gain(segment.row);
    round.list.windows[w] = {
        Source<T>::of(plan, {trace.data(), nullptr, trace.size()},
                      plan.window_start(segment.index, partition), length),
        {segment.pair.taps(plan).data(), first_tap, 0, taps, length, length},
        round.terms > 1 ? round.partial_results + w * plan.hop * plan.parts : segment.results,
        wanted < segment.live.end ? segment.lags : 0,
        gain.exponent,
        static_cast<T>(2 * gain.mantissa / (length * plan.parts))};
  });
}

/// In a fixed order, at the scale of the loudest. A warp takes `run` elements of one segment, and
/// `team_size` of its lanes share the terms of each.
template <class T>
__global__ void add_partitions(const __grid_constant__ Round<T> round, int team_size, int run) {
  const RowPlan& plan = round.job.plan;
  const int width = plan.hop * plan.parts, runs = divide_up(width, run);
  const Team warp(kWarp), team(team_size);
  warp.for_each_item(round.list.count / round.terms * runs, [&](Index task) {
    const Index place = task / runs;
    const auto segment = round.segment(place);
    const int first = (task - place * runs) * run,
              end = min(first + run, segment.lags * plan.parts);
    if (first >= end) return;
    const int terms = segment.live.end - segment.live.begin;
    const int* const exponents = round.list.exponents + place * round.terms;
    int loudest = 4 * detail::kSilentExponent;
    for (int t = warp.lane(); t < terms; t += kWarp) loudest = max(loudest, exponents[t]);
    loudest = static_cast<int>(warp.largest(static_cast<float>(loudest)));
    const Gain<double> gain = Gain<double>::of({1, loudest});

    for (int element = first + warp.lane() / team_size; element < end;
         element += kWarp / team_size) {
      const T* const values = round.partial_results + place * round.terms * width + element;
      KahanSum<double> sum;
#pragma unroll 4
      for (int t = team.lane(); t < terms; t += team_size) {
        sum.add(values[Index{t} * width] * power_of_two<double>(exponents[t] - loudest));
      }
      const T total = gain(team.sum(sum.value));
      const int k = element >> (plan.parts - 1), part = element & (plan.parts - 1);
      if (team.lane() == 0) segment.results[k * segment.pair.result.stride(0) + part] = total;
    }
  });
}

template <class T>
class PairKernel final : public detail::RowKernel<T> {
 public:
  PairKernel(const Workspace& workspace, const RowPlan& plan,
             std::optional<PairTransform<T>> transform)
      : workspace_(workspace), plan_(plan), transform_(std::move(transform)) {}

  void run(const Device& device, const detail::RowBatch<T>& batch) const override {
    const Card& card = workspace_.card();
    const CurrentDevice current(card.ordinal);
    const cudaStream_t stream = device.stream();
    PairJob<T> job{plan_, batch};
    if (const Index zeros = plan_.outputs - (batch.extents != nullptr ? 0 : plan_.lags);
        zeros > 0) {
      const Index pieces = divide_up(zeros, kPiece);
      launch(zero_pair_margins<T>, grid_for(card, batch.rows() * pieces, kWarp), stream, job,
             pieces);
    }
    if (plan_.lags == 0) return;

    const auto measure = [&](bool wanted, const Elements<T>& rows, Index samples) {
      return wanted ? inverse_norms<T>(workspace_, rows, rows.size(), samples * plan_.parts, stream)
                    : Scratch<WideNumber>();
    };
    const auto of_traces = measure(plan_.divide_by_norm, {job, false}, plan_.samples);
    const auto of_filters =
        measure(plan_.filter_norm_power > 0, {job, true}, batch.filters.shape(1));
    job.of_traces = of_traces.get();
    job.of_filters = of_filters.get();
    if (transform_) return run_rounds(job, stream);
    sum_directly(card, job, stream);
  }

  void run(const Device& device, const detail::DelayBatch<T>& batch) const override {
    find_delays(workspace_, device, *this, batch);
  }

  std::string describe() const override {
    return transform_ ? transform_->describe() : "summed in float64";
  }

 private:
  void run_rounds(const PairJob<T>& job, cudaStream_t stream) const {
    constexpr Index kMostWindows = 1 << 19;
    constexpr Index kMostPartialBytes = 128 << 20;
    const Index terms = plan_.most_live_partitions();
    const Index width = terms > 1 ? plan_.hop * plan_.parts : 1;
    const Index total = job.batch.rows() * plan_.segments;
    const Index windows = std::min<Index>(kMostWindows, kMostPartialBytes / sizeof(T) / width);
    const Index at_once = divide_up(total, divide_up(total, std::max<Index>(1, windows / terms)));

    const auto list = workspace_.scratch<PairWindow<T>>(at_once * terms, stream);
    Scratch<T> partial_results;
    Scratch<int> exponents;
    if (terms > 1) {
      partial_results = workspace_.scratch<T>(at_once * terms * width, stream);
      exponents = workspace_.scratch<int>(at_once * terms, stream);
    }
    Round<T> round{job, empty_list(job, terms), 0, terms, partial_results.get()};
    round.list.windows = list.get();
    round.list.exponents = exponents.get();
    const int team = terms < 16 ? 1 : terms < width ? 4 : kWarp;
    const int run = team == 1 ? 8 * kWarp : kWarp / team;
    for (; round.first_segment < total; round.first_segment += at_once) {
      const Index segments = std::min(at_once, total - round.first_segment);
      round.list.count = static_cast<int>(segments * terms);
      launch(list_pairs<T>, grid_for(workspace_.card(), round.list.count, 1), stream, round);
      transform_->run(round.list, stream);
      if (terms == 1) continue;
      const Grid grid = grid_for(workspace_.card(), segments * divide_up(width, run), kWarp);
      launch(add_partitions<T>, grid, stream, round, team, run);
    }
  }

  PairList<T> empty_list(const PairJob<T>& job, Index terms) const {
    const detail::RowBatch<T>& batch = job.batch;
    const auto is_aligned = [](const T* data) {
      return reinterpret_cast<std::uintptr_t>(data) % sizeof(Complex<T>) == 0;
    };
    return {.parts = plan_.parts,
            .trace_step = batch.traces.stride(1),
            .taps_step = plan_.convolves ? -batch.filters.stride(1) : batch.filters.stride(1),
            .result_step = terms > 1 ? plan_.parts : batch.results.stride(1),
            .aligned = plan_.parts == 2 && is_aligned(batch.traces.data()) &&
                       is_aligned(batch.filters.data()) && is_aligned(batch.results.data()),
            .conjugate_taps = plan_.parts == 2 && plan_.convolves,
            .taps_are_trace = plan_.window_is_filter,
            .shared_taps = plan_.partitions == 1 && job.filter_of(batch.rows() - 1) == 0,
            .rotation = static_cast<int>(-plan_.response_lag)};
  }

  const Workspace& workspace_;
  RowPlan plan_;
  std::optional<PairTransform<T>> transform_;
};

}  // namespace

template <class T>
std::unique_ptr<detail::RowKernel<T>> make_pair_kernel(const Workspace& workspace,
                                                       const RowPlan& plan,
                                                       std::optional<PairTransform<T>> transform) {
  return std::make_unique<PairKernel<T>>(workspace, plan, std::move(transform));
}

template decltype(make_pair_kernel<float>) make_pair_kernel<float>;
template decltype(make_pair_kernel<double>) make_pair_kernel<double>;

}  // namespace lagwise::cuda
