// Fourier transforms and padding.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <utility>

#include "core/views/layout.hpp"
#include "lagwise/fft.hpp"
#include "lagwise/pad.hpp"
#include "module.hpp"
#include "routine.hpp"

namespace lagwise::python {
namespace {

/// Forward and inverse.
using FftPlan = std::pair<Routine, Routine>;

template <class Sample, class T, int Rank>
FftPlan routines_of(const Fft<T, Rank>& fft) {
  using Bin = std::complex<T>;
  const ItemKind signals = items_of<Sample>(Rank), spectra = items_of<Bin>(Rank);
  return {{{signals, spectra},
           [fft](const Device& device, Batch batch) {
             fft.on(device).forward(batch[0].as<const Sample, Rank + 1>(),
                                    batch[1].as<Bin, Rank + 1>());
           }},
          {{spectra, signals}, [fft](const Device& device, Batch batch) {
             fft.on(device).inverse(batch[0].as<const Bin, Rank + 1>(),
                                    batch[1].as<Sample, Rank + 1>());
           }}};
}

template <class T>
FftPlan plan_fft(const Device& device, bool is_real, const Extents& size, Norm norm) {
  const auto routines = [&](const auto& fft) {
    return is_real ? routines_of<T>(fft) : routines_of<std::complex<T>>(fft);
  };
  if (size.size() == 1) return routines(Fft<T, 1>(device, {size[0]}, norm));
  return routines(Fft<T, 2>(device, {size.at(0), size.at(1)}, norm));
}

/// The items have the type of `constant`.
Routine plan_padding(const std::vector<std::pair<Index, Index>>& sides, int fill,
                     const Tensor& constant) {
  Widths widths;
  for (const auto& [before, after] : sides) widths.emplace_back(before, after);
  const ItemKind items{constant.type(), static_cast<int>(widths.size())};
  const AnyView given = constant.whole(1);
  const std::vector value(detail::bytes_of(given), detail::bytes_of(given) + given.element_bytes);
  return {{items, items}, [=, how = static_cast<Fill>(fill)](const Device& device, Batch batch) {
            detail::pad(device, {batch[0]}, {batch[1]}, widths, how,
                        how == Fill::constant ? value.data() : nullptr);
          }};
}

}  // namespace

void bind_transforms(nb::module_& module) {
  module.def(
      "plan_fft",
      [](const Device& device, bool is_double, bool is_real, const Extents& size, int norm) {
        return (is_double ? plan_fft<double> : plan_fft<float>)(device, is_real, size,
                                                                static_cast<Norm>(norm));
      },
      WithoutGil());
  module.def("plan_padding", &plan_padding);
}

}  // namespace lagwise::python
