// Pairs of channels, stacked over windows.
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>

#include "lagwise/pair_correlator.hpp"
#include "module.hpp"
#include "request.hpp"

namespace lagwise::python {
namespace {

/// The whole windows of [channels, samples] that start `step` apart, without a copy.
template <class T>
View<const T, 3> windows_of(const View<const T, 2>& record, Index samples, Index step) {
  const Index count = record.shape(1) < samples ? 0 : (record.shape(1) - samples) / step + 1;
  return View<const T, 3>::unchecked(
      record.data(), {count, record.shape(0), samples},
      {count > 1 ? step * record.stride(1) : 0, record.stride(0), record.stride(1)},
      record.memory());
}

template <class T>
void bind_pair_correlator(nb::module_& module, const char* name) {
  using Plan = PairCorrelator<T>;
  nb::class_<Plan>(module, name)
      .def(
          "__init__",
          [](Plan* self, const Device& device, Index samples, const std::optional<Tensor>& pairs,
             const PairOptions& options) {
            const nb::gil_scoped_release unlocked;
            if (!pairs) return void(new (self) Plan(device, {samples}, AllPairs(), options));
            const View<const Index, 2> rows = pairs->input<Index, 2>();
            std::vector<ChannelPair> listed(rows.shape(0));
            for (Index i = 0; i < rows.shape(0); ++i) listed[i] = {rows(i, 0), rows(i, 1)};
            new (self) Plan(device, {samples}, listed, options);
          },
          nb::arg(), nb::arg(), nb::arg().none(), nb::arg())
      .def(
          "run",
          [](const Plan& self, const Device& device, const Tensor& x, Index samples, Index step,
             const Tensor& results, const Tensor& counts, bool adds) {
            const View<const T, 3> windows =
                step > 0 ? windows_of(x.input<T, 2>(), samples, step) : x.input<T, 3>();
            (self.on(device).*(adds ? &Plan::add : &Plan::operator()))(
                windows, results.output<T, 2>(), counts.output<Index, 1>());
          },
          WithoutGil())
      .def("pair_count",
           [](const Plan& self, Index channels) { return self.result_shape(channels)[0]; })
      .def("transform_length", &Plan::transform_length);
}

}  // namespace

void bind_pairs(nb::module_& module) {
  nb::class_<PairOptions>(module, "PairOptions")
      .def("__init__",
           [](PairOptions* self, LagRange lags, bool demean, double taper, bool one_bit,
              Index whiten, double whiten_floor, std::optional<std::array<double, 4>> band,
              double interval, Index scratch_bytes) {
             new (self) PairOptions{{lags.first, lags.second},
                                    demean,
                                    taper,
                                    one_bit,
                                    whiten,
                                    whiten_floor,
                                    band,
                                    interval,
                                    scratch_bytes};
           });
  bind_pair_correlator<float>(module, "Pairs32");
  bind_pair_correlator<double>(module, "Pairs64");
}

}  // namespace lagwise::python
