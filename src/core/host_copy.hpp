// Copies between two layouts of one shape, counted in bytes of their row-major order.
#pragma once

#include <cstddef>

#include "lagwise/operand.hpp"

namespace lagwise::detail {

/// Two views with every axis merged that both allow: runs of bytes on a grid of `rank` axes.
struct CopyLayout {
  CopyLayout(const AnyView& from, const AnyView& to);

  Index run_bytes;
  int rank = 0;
  /// The innermost axis comes first, and steps are in bytes.
  Index extents[kMaxRank] = {1};
  Index from_steps[kMaxRank] = {};
  Index to_steps[kMaxRank] = {};
};

/// Copies bytes [begin, end) of the view `from` to the start of `packed`.
void gather(const AnyView& from, Index begin, Index end, std::byte* packed, int threads);

/// Copies the start of `packed` to bytes [begin, end) of the view `to`.
void scatter(const std::byte* packed, const AnyView& to, Index begin, Index end, int threads);

void copy_on_host(const AnyView& from, const AnyView& to, int threads);

}  // namespace lagwise::detail
