// A stage is plain C++ that a GPU runs in its threads, and the host in a loop. It has one of three
// forms, and no element, row or item of it may rely on another.
#pragma once

#include "lagwise/shape.hpp"

namespace lagwise::detail {

/// For each element of shape(), row(i) does store(k, load(k)). They are apart so that a thread can
/// have several loads in flight.
template <class Stage>
concept ElementStage = requires(Stage stage) { stage.row(0).store(0, stage.row(0).load(0)); };

/// For each of row_count() rows: part(row, first, step) covers every step-th element, the parts
/// include() each other, and finish(row, whole) takes the result.
template <class Stage>
concept RowStage = requires(Stage stage) { stage.finish(0, stage.part(0, 0, 1)); };

/// Any other stage is items() calls of its operator(). This goes backwards and splits rows, so that
/// tests show that the order does not matter.
template <class Stage>
void run_on_host(const Stage& stage) {
  if constexpr (ElementStage<Stage>) {
    for (Index i = stage.shape()[0] - 1; i >= 0; --i) {
      const auto row = stage.row(i);
      for (Index k = stage.shape()[1] - 1; k >= 0; --k) row.store(k, row.load(k));
    }
  } else if constexpr (RowStage<Stage>) {
    for (Index row = stage.row_count() - 1; row >= 0; --row) {
      auto whole = stage.part(row, 0, 2);
      whole.include(stage.part(row, 1, 2));
      stage.finish(row, whole);
    }
  } else {
    for (Index item = stage.items() - 1; item >= 0; --item) stage(item);
  }
}

}  // namespace lagwise::detail
