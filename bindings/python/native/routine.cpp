#include "routine.hpp"

#include <algorithm>
#include <cstdint>

#include "core/fail.hpp"
#include "core/views/layout.hpp"
#include "core/views/overlap.hpp"
#include "module.hpp"

namespace lagwise::python {
namespace {

/// An array is given as its address, or else is a NumPy array. Null if it cannot be used so.
std::byte* address_of(nb::handle array, bool writable) {
  if (PyLong_CheckExact(array.ptr())) return static_cast<std::byte*>(PyLong_AsVoidPtr(array.ptr()));
  Py_buffer buffer;
  if (PyObject_GetBuffer(array.ptr(), &buffer,
                         writable ? PyBUF_STRIDES | PyBUF_WRITABLE : PyBUF_STRIDES) != 0) {
    PyErr_Clear();
    return nullptr;
  }
  auto* const address = static_cast<std::byte*>(buffer.buf);
  PyBuffer_Release(&buffer);
  return address;
}

Batches batches_of(const Routine& routine, const nb::args& tensors) {
  std::vector<Items> operands;
  for (const auto& [type, rank] : routine.operands) {
    const auto& tensor = nb::cast<const Tensor&>(tensors[operands.size()]);
    const bool is_last = operands.size() + 1 == routine.operands.size();
    operands.push_back({is_last ? tensor.writable(type) : tensor.readable(type), rank});
  }
  return Batches(operands);
}

/// A run of a routine, to be done again on other arrays of the same layouts. It keeps neither the
/// arrays nor the routine alive.
class Repeat {
 public:
  Repeat(const Routine& routine, Device device, const nb::args& tensors)
      : work_(routine.work), device_(std::move(device)), batches_(batches_of(routine, tensors)) {
    for (std::size_t i = 0; i < routine.operands.size(); ++i) {
      const auto& tensor = nb::cast<const Tensor&>(tensors[i]);
      operands_.push_back({tensor.whole(tensor.rank()), tensor.origin()});
    }
  }

  bool has_plan() const { return !work_.expired(); }

  /// Whether operand i was part of that array, and not of a copy.
  bool used(std::size_t i, nb::handle array) const {
    return operands_.at(i).origin == address_of(array, false);
  }

  /// Returns false if the arrays need the general way, which converts them or explains their fault
  /// in Python's terms. With one input, `second` is ignored.
  bool run(nb::handle first, nb::handle second, nb::handle result) const {
    const std::shared_ptr<const Routine::Work> work = work_.lock();
    if (!work) return false;
    Batches::Shifts shifts{};
    AnyView written;
    for (std::size_t i = operands_.size(); i-- > 0;) {
      const bool is_last = i + 1 == operands_.size();
      AnyView view = operands_[i].view;
      const nb::handle array = is_last ? result : i == 0 ? first : second;
      const auto address = reinterpret_cast<std::intptr_t>(address_of(array, is_last));
      if (address == 0 || address % view.element_bytes != 0) return false;
      shifts.at(i) = address - reinterpret_cast<std::intptr_t>(operands_[i].origin);
      view.data = detail::bytes_of(view) + shifts[i];
      if (is_last) written = view;
      if (!is_last && detail::may_overlap(view, written)) return false;
    }
    try {
      batches_.for_each([&](Batch batch) { (*work)(device_, batch); }, shifts);
    } catch (const Error&) {
      return false;
    }
    return true;
  }

 private:
  struct Operand {
    AnyView view;
    const void* origin;
  };

  std::weak_ptr<const Routine::Work> work_;
  Device device_;
  Batches batches_;
  std::vector<Operand> operands_;
};

bool is_aligned(nb::handle array) {
  nb::ndarray<nb::ro> source;
  return nb::try_cast(array, source, false) &&
         reinterpret_cast<std::uintptr_t>(source.data()) % source.itemsize() == 0;
}

}  // namespace

void bind_routine(nb::module_& module) {
  nb::class_<Routine>(module, "Routine")
      .def("run", [](const Routine& self, const Device& device, const nb::args& tensors) {
        batches_of(self, tensors).for_each([&](Batch batch) { (*self.work)(device, batch); });
      });
  nb::class_<Repeat>(module, "Repeat")
      .def(nb::init<const Routine&, Device, const nb::args&>())
      .def("used", &Repeat::used)
      .def("has_plan", &Repeat::has_plan)
      .def("run", &Repeat::run);
  module.def("is_aligned", &is_aligned);
}

}  // namespace lagwise::python
