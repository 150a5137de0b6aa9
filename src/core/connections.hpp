// A connection table in host memory, as back ends take it.
#pragma once

#include <span>
#include <vector>

#include "lagwise/link.hpp"
#include "lagwise/shape.hpp"

namespace lagwise::detail {

/// Output channel o is the sum over `links_of(o)`, in that order, and zeros if there are none.
struct Connections {
  std::vector<Index> offsets{0};  // outputs() + 1
  std::vector<Link> links;

  /// Output f is input 0 through filter f.
  static Connections bank(Index filters);

  Index outputs() const { return std::ssize(offsets) - 1; }
  std::span<const Link> links_of(Index output) const {
    return {links.data() + offsets[output], links.data() + offsets[output + 1]};
  }
  /// The input channels that some link reads, in rising order.
  std::vector<std::int32_t> inputs_read() const;
};

/// A table whose links name their input by its place in `inputs`, the channels that are read.
struct CompactTable {
  explicit CompactTable(Connections connections);

  std::vector<std::int32_t> inputs;
  Connections table;
};

}  // namespace lagwise::detail
