#include "routine.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "module.hpp"

namespace lagwise::python {
namespace {

/// Nothing unless the address and the strides are multiples of the size of an element.
std::optional<Tensor> borrow_aligned(nb::handle array) {
  nb::ndarray<nb::ro> source;
  if (!nb::try_cast(array, source, false)) return std::nullopt;
  if (reinterpret_cast<std::uintptr_t>(source.data()) % source.itemsize() != 0) return std::nullopt;
  return Tensor(std::move(source), false, 0);
}

bool run_on_numpy(const Routine& routine, nb::handle source, const nb::ndarray<>& target,
                  const std::optional<std::vector<int>>& order) {
  const std::optional<Tensor> from = borrow_aligned(source);
  if (!from) return false;
  const Tensor to(nb::ndarray<nb::ro>(target), true, 0);
  const Device one_thread = Device::cpu(1);
  return order ? routine.run(one_thread, from->transposed(*order), to.transposed(*order))
               : routine.run(one_thread, *from, to);
}

}  // namespace

void bind_routine(nb::module_& module) {
  nb::class_<Routine>(module, "Routine")
      .def("run", [](const Routine& self, const Device& device, const Tensor& from,
                     const Tensor& to) { return self.run(device, from, to); })
      .def("run_on_numpy", &run_on_numpy, nb::arg(), nb::arg(), nb::arg().none());
  module.def("is_aligned", [](nb::handle array) { return borrow_aligned(array).has_value(); });
}

}  // namespace lagwise::python
