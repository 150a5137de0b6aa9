// Fourier transforms and padding.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <utility>

#include "batches.hpp"
#include "lagwise/fft.hpp"
#include "lagwise/pad.hpp"
#include "module.hpp"
#include "routine.hpp"

namespace lagwise::python {
namespace {

/// Forward and inverse.
using FftPlan = std::pair<Routine, Routine>;

template <class T, int Rank, class Sample>
void transform(const Fft<T, Rank>& fft, bool forward, const Tensor& from, const Tensor& to) {
  using Bin = std::complex<T>;
  if (forward) {
    for_each_batch({reads<Sample>(from, Rank), writes<Bin>(to, Rank)}, [&](Batch batch) {
      fft.forward(batch[0].as<const Sample, Rank + 1>(), batch[1].as<Bin, Rank + 1>());
    });
  } else {
    for_each_batch({reads<Bin>(from, Rank), writes<Sample>(to, Rank)}, [&](Batch batch) {
      fft.inverse(batch[0].as<const Bin, Rank + 1>(), batch[1].as<Sample, Rank + 1>());
    });
  }
}

template <class T, int Rank>
FftPlan erased(const Fft<T, Rank>& fft) {
  const auto routine = [&](bool forward) {
    return Routine{[fft, forward](const Device& device, const Tensor& from, const Tensor& to) {
      const bool real = (forward ? from : to).type() == nb::dtype<T>();
      (real ? transform<T, Rank, T> : transform<T, Rank, std::complex<T>>)(fft.on(device), forward,
                                                                           from, to);
      return true;
    }};
  };
  return {routine(true), routine(false)};
}

template <class T>
FftPlan plan_fft(const Device& device, const Extents& size, Norm norm) {
  if (size.size() == 1) return erased(Fft<T, 1>(device, {size[0]}, norm));
  return erased(Fft<T, 2>(device, {size.at(0), size.at(1)}, norm));
}

void pad_items(const Device& device, const Tensor& source, const Tensor& target,
               const std::vector<std::pair<Index, Index>>& sides, int fill,
               const Tensor& constant) {
  Widths widths;
  for (const auto& [before, after] : sides) widths.emplace_back(before, after);
  const int rank = static_cast<int>(widths.size());
  const void* value = constant.readable(source.type()).whole(1).data;
  for_each_batch({{source, rank}, {target.writable(source.type()), rank}}, [&](Batch batch) {
    detail::pad(device, {batch[0]}, {batch[1]}, widths, static_cast<Fill>(fill),
                static_cast<Fill>(fill) == Fill::constant ? value : nullptr);
  });
}

}  // namespace

void bind_transforms(nb::module_& module) {
  module.def(
      "plan_fft",
      [](const Device& device, bool is_double, const Extents& size, int norm) {
        return (is_double ? plan_fft<double> : plan_fft<float>)(device, size,
                                                                static_cast<Norm>(norm));
      },
      WithoutGil());
  module.def("pad", &pad_items);
}

}  // namespace lagwise::python
