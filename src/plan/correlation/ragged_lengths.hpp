// What a correlator needs to know about the lengths of a ragged batch. It is worked out once for
// each layout, so that later calls do nothing on the host for each row.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "core/correlation/engine.hpp"
#include "lagwise/ragged.hpp"

namespace lagwise::detail {

/// Lengths that share a plan, both ends included. Classes depend on the correlator alone, so a
/// trace gives the same bits in any batch.
struct LengthClass {
  Index shortest = 1;
  Index longest = 1;
};

struct RaggedRule {
  Index longest = 0;
  /// The width of the results of the longest trace.
  Index outputs = 0;
  /// Whether a trace that is n samples shorter has n fewer results.
  bool window_follows_length = false;
  /// Traces longer than this cost no more, so they share the plan of the longest.
  Index reach = 0;

  Index outputs_for(Index length) const;
};

class RaggedLengths {
 public:
  /// Throws if a trace is too long.
  RaggedLengths(std::span<const Index> trace_offsets, const RaggedRule& rule);

  /// Those that hold a trace with results, longest first.
  const std::vector<LengthClass>& classes() const { return classes_; }
  SharedLayout result_layout() const;

  /// Throws unless every row of `layout` is as long as its results.
  void check_results(const Device& device, const SharedLayout& layout) const;

  /// No kernel handles empty traces. This may clear other rows too, so it comes first.
  void clear_results_of_empty_traces(const Device& device, const AnyView& results) const;

 private:
  std::vector<LengthClass> classes_;
  std::vector<Index> result_offsets_;
  std::vector<IndexRange> results_of_empty_traces_;
  mutable std::mutex mutex_;
  // A layout owns its surveys. If this owned it back, a chain of calls would keep every link alive.
  mutable std::weak_ptr<const RaggedLayout> result_layout_;
  mutable std::weak_ptr<const RaggedLayout> last_checked_;
};

std::shared_ptr<const RaggedLengths> lengths_of(const Device& device, const RaggedLayout& traces,
                                                const RaggedRule& rule);

}  // namespace lagwise::detail
