#include "tensor.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <numeric>

#include "core/fail.hpp"
#include "core/views/layout.hpp"
#include "core/views/overlap.hpp"
#include "module.hpp"

namespace lagwise::python {
namespace {

using detail::describe;

Memory memory_of(const nb::ndarray<nb::ro>& source, int gpu) {
  switch (source.device_type()) {
    case nb::device::cpu::value:
    case nb::device::cuda_host::value:
      return Memory::host();
    case nb::device::cuda::value:
      return Memory::cuda(source.device_id());
    case nb::device::cuda_managed::value:
      return Memory::cuda(gpu);
    default:
      fail(ErrorCode::invalid_argument,
           "expected an array in host or CUDA memory, but got DLPack device type {}; move it there",
           source.device_type());
  }
}

// CuPy divides a negative stride by the element size as if both were unsigned. Going back to bytes
// restores the sign, and changes no other stride.
Index signed_stride(Index stride, Index element_bytes) {
  return static_cast<Index>(static_cast<std::uint64_t>(stride) * element_bytes) / element_bytes;
}

}  // namespace

Tensor::Tensor(nb::ndarray<nb::ro> source, bool writable, int gpu)
    : source_(std::move(source)),
      data_(static_cast<std::byte*>(const_cast<void*>(source_.data()))),
      shape_(source_.shape_ptr(), source_.shape_ptr() + source_.ndim()),
      strides_(shape_.size()),
      memory_(memory_of(source_, gpu)),
      writable_(writable) {
  for (int axis = 0; axis < rank(); ++axis) {
    strides_[axis] = signed_stride(source_.stride(axis), static_cast<Index>(source_.itemsize()));
  }
}

const Tensor& Tensor::readable(nb::dlpack::dtype expected) const {
  if (type() == expected) return *this;
  fail(ErrorCode::invalid_argument, "expected DLPack type {} of {} bits, but got {} of {}",
       expected.code, expected.bits, type().code, type().bits);
}

const Tensor& Tensor::writable(nb::dlpack::dtype expected) const {
  if (!writable_) fail(ErrorCode::invalid_argument, "expected an output, but got an input");
  return readable(expected);
}

AnyView Tensor::last_axes(int axes) const {
  if (axes > rank()) {
    fail(ErrorCode::shape_mismatch, "expected an array of at least {} axes, but got the shape {}",
         axes, describe(shape_));
  }
  if (axes > kMaxRank) {
    fail(ErrorCode::limit_exceeded, "the shape {} is past the limit of {} axes; reshape it",
         describe(shape_), kMaxRank);
  }
  AnyView view;
  view.data = data_;
  view.element_bytes = static_cast<Index>(source_.itemsize());
  view.rank = axes;
  view.memory = memory_;
  std::copy(shape_.end() - axes, shape_.end(), view.shape);
  std::copy(strides_.end() - axes, strides_.end(), view.strides);
  return view;
}

AnyView Tensor::whole(int expected_rank) const {
  if (rank() == expected_rank) return last_axes(rank());
  fail(ErrorCode::shape_mismatch, "expected an array of {} axes, but got the shape {}",
       expected_rank, describe(shape_));
}

Tensor Tensor::transposed(const std::vector<int>& order) const {
  std::vector<int> axes(rank());
  std::iota(axes.begin(), axes.end(), 0);
  if (!std::ranges::is_permutation(order, axes)) {
    fail(ErrorCode::invalid_argument, "expected each axis of {} once", describe(shape_));
  }
  Tensor turned = *this;
  for (const int axis : axes) {
    turned.shape_[axis] = shape_[order[axis]];
    turned.strides_[axis] = strides_[order[axis]];
  }
  return turned;
}

Tensor Tensor::sliced(int axis, Index begin, Index end) const {
  detail::check_slice(shape_, axis, begin, end, 1);
  Tensor part = *this;
  part.shape_[axis] = end - begin;
  if (end > begin) part.data_ += begin * strides_[axis] * static_cast<Index>(source_.itemsize());
  return part;
}

Tensor Tensor::item(Index index) const {
  Tensor part = sliced(0, index, index + 1);
  part.shape_.erase(part.shape_.begin());
  part.strides_.erase(part.strides_.begin());
  return part;
}

Tensor Tensor::expanded(int axis) const {
  detail::check_axis(rank() + 1, axis);
  Tensor wider = *this;
  wider.shape_.insert(wider.shape_.begin() + axis, 1);
  wider.strides_.insert(wider.strides_.begin() + axis, 0);
  return wider;
}

Tensor Tensor::broadcast(const Extents& shape) const {
  Tensor wider = *this;
  while (wider.shape_.size() < shape.size()) wider = wider.expanded(0);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (wider.shape_[axis] != 1) continue;
    wider.shape_[axis] = shape[axis];
    wider.strides_[axis] = 0;
  }
  if (wider.shape_ == shape) return wider;
  fail(ErrorCode::shape_mismatch, "the shape {} does not broadcast to {}", describe(shape_),
       describe(shape));
}

std::optional<Tensor> Tensor::merged(int axes) const {
  Tensor flat = expanded(axes);
  Index& extent = flat.shape_[axes];
  Index& stride = flat.strides_[axes];
  for (int axis = axes - 1; axis >= 0; --axis) {
    if (extent == 1) stride = strides_[axis];
    if (shape_[axis] > 1 && strides_[axis] != stride * extent) return std::nullopt;
    extent *= shape_[axis];
  }
  flat.shape_.erase(flat.shape_.begin(), flat.shape_.begin() + axes);
  flat.strides_.erase(flat.strides_.begin(), flat.strides_.begin() + axes);
  return flat;
}

void check_separate(const Tensor& source, const Tensor& target) {
  const AnyView written = target.whole(target.rank());
  if (detail::may_overlap_itself(written)) {
    fail(ErrorCode::access_conflict,
         "out has strides that make its elements overlap; give each a place of its own");
  }
  if (detail::may_overlap(source.whole(source.rank()), written)) {
    fail(ErrorCode::access_conflict,
         "out, of shape {}, overlaps the input of shape {}; write to separate memory",
         describe(written), describe(source.shape()));
  }
}

void bind_tensor(nb::module_& module) {
  nb::class_<Tensor>(module, "Tensor")
      .def_prop_ro("shape", [](const Tensor& self) { return nb::tuple(nb::cast(self.shape())); })
      .def("transposed", &Tensor::transposed)
      .def("sliced", &Tensor::sliced)
      .def("item", &Tensor::item)
      .def("expanded", &Tensor::expanded)
      .def("broadcast", &Tensor::broadcast)
      .def("merged", &Tensor::merged);
  module.def(
      "borrow",
      [](nb::ndarray<nb::ro> array, int gpu) { return Tensor(std::move(array), false, gpu); },
      nb::arg(), nb::arg() = 0);
  module.def(
      "borrow_writable",
      [](const nb::ndarray<>& array, int gpu) {
        return Tensor(nb::ndarray<nb::ro>(array), true, gpu);
      },
      nb::arg(), nb::arg() = 0);
  module.def("check_separate", &check_separate);
}

}  // namespace lagwise::python
