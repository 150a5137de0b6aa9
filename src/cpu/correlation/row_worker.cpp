#include "cpu/correlation/row_worker.hpp"

namespace lagwise::cpu {
namespace {

using namespace detail;

constexpr Index kBlockLags = 4096;
// More than this would be evicted from L2 before its use.
constexpr Index kMostPrefetchedBytes = 384 << 10;
// Where traces follow each other, prefetches run this far past the next one. Otherwise its last
// lines would still be on their way when it starts.
constexpr Index kLeadBytes = 2048;

}  // namespace

template <class T>
RowProgram<T>::RowProgram(const RowRoutines<T>& routines, const CorrelationPlan& windows,
                          std::unique_ptr<WindowFilter<T>> window_filter,
                          std::span<const Filter> filters)
    : code(routines),
      plan(windows),
      filter(std::move(window_filter)),
      block_segments(std::clamp<Index>(plan.segments, 1, divide_up(kBlockLags, plan.hop))),
      blocks(std::max<Index>(1, divide_up(plan.segments, block_segments))) {
  for (const Filter& each : filters) {
    exponents.push_back(each.exponent);
    gains.push_back(gain_of<T>({1, each.exponent}));
  }

  const auto needs = filter->needs();
  const Index windows_in_block = block_segments * plan.partitions;
  const Index block_lags = block_segments * plan.hop;
  const Index reach = blocks > 1 && plan.partitions == 1 ? block_lags : block_lags + plan.taps;
  const Index bytes = std::min(reach, plan.samples) * sizeof(T);
  const Index prefetches = std::max<Index>(1, needs.prefetches * windows_in_block);
  prefetch_step =
      bytes > kMostPrefetchedBytes ? 0 : std::min(bytes / prefetches + 1, kCacheLineBytes);
  stores_per_leaf =
      divide_up(block_lags / kLine<T>, std::max<Index>(1, needs.store_slots * windows_in_block));

  Index used = round_up(needs.work, kLine<T>);
  const auto take = [&](Index size) {
    return std::exchange(used, used + round_up(size, kLine<T>));
  };
  const Index length = plan.transform.length;
  for (Index& offset : scratch.results) offset = take(block_lags - plan.hop + length + code.lanes);
  scratch.gathered = take(std::max(length, WindowReader<T>::kPiece));
  scratch.terms = take(plan.partitions > 1 ? length : 0);
  scratch.errors = take(plan.partitions > 1 ? plan.hop : 0);
  scratch.end = used;
}

template <class T>
RowWorker<T>::RowWorker(const RowProgram<T>& program, bool streaming)
    : program_(program),
      scratch_(program.scratch.end * sizeof(T)),
      writer_(program.code, streaming, program.stores_per_leaf) {}

template <class T>
WindowReader<T> RowWorker<T>::reader_of(const Row<T>& row) const {
  return {program_.code, row.trace, program_.plan.periodic,
          scratch_.as<T>() + program_.scratch.gathered};
}

template <class T>
WideNumber RowWorker<T>::trace_gain(const Row<T>& row) const {
  return program_.plan.divide_by_norm ? reader_of(row).inverse_norm() : WideNumber{};
}

template <class T>
void RowWorker<T>::run(const Row<T>& row, IndexRange blocks, WideNumber trace_gain, const T* next) {
  const CorrelationPlan& plan = program_.plan;
  const Index skipped = std::min(plan.leading_zeros, row.result.size());
  Index lags = std::min(plan.lags, row.result.size() - skipped);
  if (!plan.periodic) lags = std::clamp<Index>(row.trace.size() - plan.first_lag, 0, lags);
  if (blocks.begin == 0) {
    fill_zeros(row.result, 0, skipped);
    fill_zeros(row.result, skipped + lags, row.result.size());
  }

  const Index block_lags = program_.block_segments * plan.hop;
  const Index lags_end = std::min(lags, blocks.end * block_lags);
  for (Index first = blocks.begin * block_lags; first < lags_end; first += block_lags) {
    const IndexRange block{first, std::min(first + block_lags, lags)};
    const View<T, 1> to = part_of(row.result, skipped + block.begin, skipped + block.end);
    writer_.expect(to);
    const bool last = block.end == lags;
    const Index lead = next == row.trace.data() + row.trace.size() ? kLeadBytes / sizeof(T) : 0;
    const Index ahead = last ? std::max<Index>(plan.window_start(0, 0), 0) + lead
                             : plan.first_lag + block.end + (plan.partitions > 1 ? 0 : plan.taps);
    writer_.background().prefetcher = {
        reinterpret_cast<std::uintptr_t>(last ? next : row.trace.data()) + ahead * sizeof(T),
        static_cast<std::uintptr_t>(row.trace.stride(0) == 1 ? program_.prefetch_step : 0)};

    // An overflow spreads to every output of its window, and one output of ordinary size shows
    // that underflow does not matter. So only suspects pay for a look at their samples.
    turn_ ^= 1;
    T* result = scratch_.as<T>() + program_.scratch.results[turn_];
    const T witness = filter_block(row, block, 0, result);
    int exponent = 0;
    if (!(witness > WindowReader<T>::kQuiet && std::isfinite(witness))) {
      const Index start = plan.window_start(first / plan.hop, 0);
      const Index end = plan.window_start((block.end - 1) / plan.hop, plan.partitions - 1) +
                        plan.transform.length;
      exponent = WindowReader<T>::safe_exponent(reader_of(row).peak(start, end));
      if (exponent != 0) filter_block(row, block, exponent, result);
    }

    exponent += trace_gain.exponent;
    writer_.store(result,
                  exponent == 0 && trace_gain.factor == 1
                      ? program_.gains[row.filter]
                      : gain_of<T>({trace_gain.factor, exponent + program_.exponents[row.filter]}),
                  to);
  }
}

// Returns the sum of the absolute values of each segment's first output.
template <class T>
T RowWorker<T>::filter_block(const Row<T>& row, IndexRange lags, int exponent, T* result) {
  const CorrelationPlan& plan = program_.plan;
  const WindowReader<T> reader = reader_of(row);
  T* work = scratch_.as<T>();
  T* terms = work + program_.scratch.terms;
  T* errors = work + program_.scratch.errors;
  T witness = 0;
  Index segment = lags.begin == 0 ? 0 : lags.begin / plan.hop;
  for (Index first = lags.begin; first < lags.end; first += plan.hop, result += plan.hop) {
    const Index count = std::min(plan.hop, lags.end - first);
    const IndexRange partitions = plan.live_partitions(segment, row.trace.size());
    for (Index partition = partitions.begin; partition < partitions.end; ++partition) {
      const Index start = plan.window_start(segment, partition);
      const Index end = start + plan.transform.length;
      const Index stop = plan.transform.cyclic ? end : std::min(end, plan.sample_end());
      const bool adds = partition > partitions.begin;
      program_.filter->apply(row.filter, partition, count,
                             {reader.window(start, stop, exponent), nullptr, work,
                              adds ? terms : result, writer_.background()});
      if (partition == partitions.begin + 1) std::fill_n(errors, round_up(count, kLine<T>), T{0});
      if (adds) program_.code.accumulate(terms, 1, count, result, errors);
    }
    witness += std::abs(result[0]);
    ++segment;
  }
  return witness;
}

template struct RowProgram<float>;
template struct RowProgram<double>;
template class RowWorker<float>;
template class RowWorker<double>;

}  // namespace lagwise::cpu
