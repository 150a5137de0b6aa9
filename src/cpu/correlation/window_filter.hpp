#pragma once

#include <string>

#include "cpu/correlation/vector_code.hpp"

namespace lagwise::cpu {

/// Filters one window of a plan with one partition of one filter, by any method.
template <class T>
class WindowFilter {
 public:
  struct Needs {
    Index work = 0;         // elements of scratch memory
    Index prefetches = 0;   // issued for each window
    Index store_slots = 0;  // leaves in each window
  };

  virtual ~WindowFilter() = default;

  virtual Needs needs() const = 0;
  /// Writes the first `lags` outputs to `operands.result`, and junk up to the window's length.
  virtual void apply(Index filter, Index partition, Index lags,
                     PassOperands<T>&& operands) const = 0;
  virtual std::string describe() const = 0;
};

}  // namespace lagwise::cpu
