#include "plan/correlation/ragged_lengths.hpp"

#include <algorithm>
#include <cstring>

#include "core/backend.hpp"
#include "core/fail.hpp"
#include "core/memory/ragged_layout.hpp"
#include "core/views/layout.hpp"

namespace lagwise::detail {
namespace {

// A class spans a quarter of its longest length, so a trace wastes an eighth of its plan on
// average. Finer classes would waste less, but each is one more pass over the offsets.
constexpr Index kClassFraction = 4;
constexpr Index kShortestClass = 64;
// Past this, one long clearing on a GPU is cheaper than many short ones.
constexpr std::size_t kMostClearings = 16;

std::vector<LengthClass> all_classes(const RaggedRule& rule) {
  std::vector<LengthClass> classes;
  Index longest = rule.longest;
  for (Index reach = std::min(longest, rule.reach); reach > kShortestClass; longest = reach) {
    reach -= reach / kClassFraction;
    classes.push_back({reach + 1, longest});
  }
  classes.push_back({1, longest});
  return classes;
}

}  // namespace

Index RaggedRule::outputs_for(Index length) const {
  if (!window_follows_length) return outputs;
  return length == 0 ? 0 : std::max<Index>(outputs - (longest - length), 0);
}

RaggedLengths::RaggedLengths(std::span<const Index> trace_offsets, const RaggedRule& rule) {
  const std::vector<LengthClass> classes = all_classes(rule);
  std::vector<bool> used(classes.size());
  std::vector<Index> offsets(trace_offsets.size());
  for (std::size_t row = 0; row + 1 < trace_offsets.size(); ++row) {
    const Index length = trace_offsets[row + 1] - trace_offsets[row];
    if (length > rule.longest) {
      fail(ErrorCode::shape_mismatch,
           "trace {} has {} samples, but this correlator takes at most {}; build it for the "
           "longest trace",
           row, length, rule.longest);
    }
    offsets[row + 1] = offsets[row] + rule.outputs_for(length);
    checked_size({&offsets[row + 1], 1});
    if (offsets[row + 1] == offsets[row]) continue;
    if (length == 0) {
      results_of_empty_traces_.push_back({offsets[row], offsets[row + 1]});
    } else {
      const auto too_long = [&](const LengthClass& lengths) { return lengths.shortest > length; };
      used[std::ranges::partition_point(classes, too_long) - classes.begin()] = true;
    }
  }
  for (std::size_t i = 0; i < classes.size(); ++i) {
    if (used[i]) classes_.push_back(classes[i]);
  }
  result_offsets_ = std::move(offsets);
}

SharedLayout RaggedLengths::result_layout() const {
  const std::scoped_lock lock(mutex_);
  SharedLayout layout = result_layout_.lock();
  if (!layout) layout = layout_from_offsets({&result_offsets_, 1}, result_offsets_.back());
  result_layout_ = layout;
  return layout;
}

void RaggedLengths::check_results(const Device& device, const SharedLayout& layout) const {
  const std::scoped_lock lock(mutex_);
  if (result_layout_.lock() == layout || last_checked_.lock() == layout) return;
  const std::vector<Index>& expected = result_offsets_;
  const std::vector<Index> given = layout->fetch_offsets(device, 0);
  constexpr const char* kAdvice = "call the correlator without an output to have one made";
  if (given.size() != expected.size()) {
    fail(ErrorCode::shape_mismatch, "there are {} traces, but the output has {} rows; {}",
         expected.size() - 1, given.size() - 1, kAdvice);
  }
  const auto [want, got] = std::ranges::mismatch(expected, given);
  if (want != expected.end()) {
    fail(ErrorCode::shape_mismatch, "trace {} gives {} lags, but its row of the output has {}; {}",
         want - expected.begin() - 1, want[0] - want[-1], got[0] - got[-1], kAdvice);
  }
  last_checked_ = layout;
}

void RaggedLengths::clear_results_of_empty_traces(const Device& device,
                                                  const AnyView& results) const {
  Accelerator* gpu = device.backend().accelerator();
  const auto clear = [&](const IndexRange& range) {
    std::byte* start = bytes_of(results) + range.begin * results.element_bytes;
    const Index bytes = (range.end - range.begin) * results.element_bytes;
    if (gpu) return gpu->zero(start, bytes, device.stream());
    std::memset(start, 0, bytes);
  };
  const std::vector<IndexRange>& ranges = results_of_empty_traces_;
  if (gpu && ranges.size() > kMostClearings)
    return clear({ranges.front().begin, ranges.back().end});
  std::ranges::for_each(ranges, clear);
}

std::shared_ptr<const RaggedLengths> lengths_of(const Device& device, const RaggedLayout& traces,
                                                const RaggedRule& rule) {
  const RaggedLayout::Key key{rule.longest, rule.outputs, rule.window_follows_length, rule.reach};
  return std::static_pointer_cast<const RaggedLengths>(traces.derived(
      key, [&] { return std::make_shared<RaggedLengths>(traces.fetch_offsets(device, 0), rule); }));
}

}  // namespace lagwise::detail
