// An operation from one array to another, which small NumPy arrays can reach in a single call.
#pragma once

#include <functional>

#include "lagwise/device.hpp"
#include "tensor.hpp"

namespace lagwise::python {

struct Routine {
  /// Returns whether every item succeeded.
  std::function<bool(const Device& device, const Tensor& from, const Tensor& to)> run;
};

}  // namespace lagwise::python
