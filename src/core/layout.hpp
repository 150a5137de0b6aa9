// Questions about shapes and strides that every operation asks.
#pragma once

#include <span>
#include <string>

#include "lagwise/operand.hpp"

namespace lagwise::detail {

/// For messages: "[3 x 7501]".
std::string describe(std::span<const Index> shape);
inline std::string describe(const AnyView& view) {
  return describe({view.shape, static_cast<std::size_t>(view.rank)});
}

/// The number of elements. Throws if an extent is negative or the count is absurd.
Index checked_size(std::span<const Index> shape);

}  // namespace lagwise::detail
