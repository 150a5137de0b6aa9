// Turns arrays with any leading axes into the batches that the library takes.
#pragma once

#include <array>
#include <initializer_list>
#include <span>
#include <vector>

#include "core/function_ref.hpp"
#include "core/memory/run_batch.hpp"
#include "tensor.hpp"

namespace lagwise::python {

/// An operand whose last `item_rank` axes are one item.
struct Items {
  const Tensor& tensor;
  int item_rank;
};

template <class T>
Items reads(const Tensor& tensor, int item_rank) {
  return {tensor.readable(nb::dtype<T>()), item_rank};
}

template <class T>
Items writes(const Tensor& tensor, int item_rank) {
  return {tensor.writable(nb::dtype<T>()), item_rank};
}

/// One view for each operand, with the batch as axis 0.
using Batch = std::span<const AnyView>;

/// The leading axes of the other operands broadcast to those of the last. Nothing is copied.
///
/// Leading axes merge where their strides allow, so there is usually one batch. One that takes long
/// comes in slices, and Python's signal handlers run between them.
class Batches {
 public:
  /// A number for each operand.
  using Shifts = std::array<Index, detail::kMostOperands>;

  /// A leading axis, with its stride in each operand.
  struct Axis {
    Index extent = 1;
    Shifts strides = {};
  };

  explicit Batches(std::span<const Items> operands);

  /// Calls `work`, without the GIL, until it has seen every item. The operands are taken to lie
  /// `bytes` further on.
  void for_each(detail::FunctionRef<void(Batch)> work, const Shifts& bytes = {}) const;

 private:
  std::vector<Axis> outer_;
  std::vector<AnyView> first_;
};

inline void for_each_batch(std::initializer_list<Items> operands,
                           detail::FunctionRef<void(Batch)> work) {
  Batches(operands).for_each(work);
}

}  // namespace lagwise::python
