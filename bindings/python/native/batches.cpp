#include "batches.hpp"

#include <algorithm>
#include <array>
#include <chrono>

#include "core/fail.hpp"
#include "core/system/cores.hpp"
#include "core/views/layout.hpp"
#include "core/views/new_axis.hpp"

namespace lagwise::python {
namespace {

using Axis = Batches::Axis;
using Clock = std::chrono::steady_clock;
using Views = std::array<AnyView, detail::kMostOperands>;

// Long enough that restarting the threads and waiting for the GIL cost little.
constexpr auto kSliceTime = std::chrono::milliseconds(100);
constexpr Index kFirstSliceBytes = 4 << 20;

bool continues(const Axis& outer, const Axis& inner) {
  return std::ranges::equal(outer.strides, inner.strides,
                            [&](Index own, Index other) { return own == other * inner.extent; });
}

Axis leading_axis(std::span<const Items> operands, int from_end) {
  Axis axis;
  for (std::size_t i = operands.size(); i-- > 0;) {
    const Tensor& tensor = operands[i].tensor;
    const int own = tensor.rank() - operands[i].item_rank - from_end;
    if (own < 0 || tensor.shape()[own] == 1) continue;
    if (i + 1 == operands.size()) axis.extent = tensor.shape()[own];
    if (tensor.shape()[own] != axis.extent) {
      fail(ErrorCode::shape_mismatch, "the leading axes of the shapes {} and {} do not agree",
           detail::describe(tensor.shape()), detail::describe(operands.back().tensor.shape()));
    }
    axis.strides[i] = tensor.strides()[own];
  }
  return axis;
}

/// At least one axis, with the longest last.
std::vector<Axis> leading_axes(std::span<const Items> operands) {
  int count = 0;
  for (const Items& items : operands)
    count = std::max(count, items.tensor.rank() - items.item_rank);
  std::vector<Axis> axes;
  for (int from_end = 1; from_end <= count; ++from_end) {
    const Axis axis = leading_axis(operands, from_end);
    if (axis.extent == 1) continue;
    if (!axes.empty() && continues(axis, axes.back())) {
      axes.back().extent *= axis.extent;
    } else {
      axes.push_back(axis);
    }
  }
  if (axes.empty()) axes.emplace_back();
  std::iter_swap(std::ranges::max_element(axes, {}, &Axis::extent), axes.end() - 1);
  return axes;
}

AnyView batch_of(const Items& items, Index count, Index stride) {
  AnyView view = items.tensor.last_axes(items.item_rank);
  if (view.rank == kMaxRank) {
    fail(ErrorCode::limit_exceeded, "an item may have at most {} axes", kMaxRank - 1);
  }
  view = detail::with_axis(view, 0);
  view.shape[0] = count;
  view.strides[0] = count == 1 ? detail::byte_count(view) / view.element_bytes : stride;
  return view;
}

Index bytes_in(Batch batch) {
  Index bytes = 0;
  for (const AnyView& view : batch) bytes += detail::byte_count(view);
  return bytes;
}

// Work that stays on a GPU is only queued, which takes no time.
bool needs_slices(Batch batch) {
  return std::ranges::any_of(batch, &Memory::is_host, &AnyView::memory) &&
         bytes_in(batch) > kFirstSliceBytes;
}

/// Sizes slices by how long the last one took, and lets Python handle signals between them.
class Pacer {
 public:
  explicit Pacer(Batch batch) : items_(batch[0].shape[0]) {
    if (!needs_slices(batch)) return;
    fewest_ = detail::available_cores();
    items_ = std::max(fewest_, items_ / (bytes_in(batch) / kFirstSliceBytes));
  }

  Index items() const { return items_; }

  void start_slice() {
    started_ = Clock::now();
    if (started_ - checked_ < kSliceTime / 2) return;
    checked_ = started_;
    const nb::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }

  void end_slice(Index items) {
    if (items < items_) return;
    const std::chrono::duration<double> taken = Clock::now() - started_;
    const double growth = std::min(kSliceTime / taken, 256.0);
    items_ = std::max(fewest_, static_cast<Index>(static_cast<double>(items) * growth));
  }

 private:
  Index items_;
  Index fewest_ = 1;
  Clock::time_point checked_ = Clock::now();
  Clock::time_point started_;
};

void walk(std::span<const Axis> outer, Views views, std::size_t operands, Pacer& pacer,
          detail::FunctionRef<void(Batch)> work) {
  if (!outer.empty()) {
    for (Index index = 0; index < outer[0].extent; ++index) {
      walk(outer.subspan(1), views, operands, pacer, work);
      for (std::size_t i = 0; i < operands; ++i) {
        views[i].data = detail::bytes_of(views[i]) + outer[0].strides[i] * views[i].element_bytes;
      }
    }
    return;
  }
  Views slice;
  for (Index first = 0; first < views[0].shape[0]; first += slice[0].shape[0]) {
    for (std::size_t i = 0; i < operands; ++i) {
      slice[i] = detail::items_of(views[i], first, pacer.items());
    }
    pacer.start_slice();
    work({slice.data(), operands});
    pacer.end_slice(slice[0].shape[0]);
  }
}

}  // namespace

Batches::Batches(std::span<const Items> operands) : outer_(leading_axes(operands)) {
  const Axis batch = outer_.back();
  outer_.pop_back();
  for (const Items& items : operands)
    first_.push_back(batch_of(items, batch.extent, batch.strides.at(first_.size())));
}

void Batches::for_each(detail::FunctionRef<void(Batch)> work, const Shifts& bytes) const {
  Views views;
  for (std::size_t i = 0; i < first_.size(); ++i) {
    views[i] = first_[i];
    views[i].data = detail::bytes_of(views[i]) + bytes[i];
  }
  const Batch batch(views.data(), first_.size());
  const nb::gil_scoped_release unlocked;
  if (outer_.empty() && batch[0].shape[0] > 0 && !needs_slices(batch)) return work(batch);
  Pacer pacer(batch);
  walk(outer_, views, first_.size(), pacer, work);
}

}  // namespace lagwise::python
