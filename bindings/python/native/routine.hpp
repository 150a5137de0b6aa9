// An operation on batches, in the one form that both a first call and its repeats can run.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "batches.hpp"
#include "lagwise/device.hpp"

namespace lagwise::python {

/// The element type and the axes of one item of an operand.
struct ItemKind {
  nb::dlpack::dtype type;
  int rank;
};

template <class T>
ItemKind items_of(int rank) {
  return {nb::dtype<T>(), rank};
}

struct Routine {
  using Work = std::function<void(const Device&, Batch)>;

  /// It writes the last operand.
  Routine(std::vector<ItemKind> kinds, Work on_batch)
      : operands(std::move(kinds)), work(std::make_shared<const Work>(std::move(on_batch))) {}

  std::vector<ItemKind> operands;
  std::shared_ptr<const Work> work;
};

}  // namespace lagwise::python
