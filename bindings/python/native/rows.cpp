// Plans whose filters are data.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "batches.hpp"
#include "lagwise/row_correlator.hpp"
#include "module.hpp"
#include "request.hpp"
#include "routine.hpp"

namespace lagwise::python {
namespace {

/// With the extents of one result.
using RowPlan = std::pair<Routine, Extents>;

template <class T, int Rank>
RowPlan plan_rows(const Device& device, const Tensor& filters, const Request& request) {
  const RowCorrelator<T, Rank> plan(device, request.item<Rank>(),
                                    filters.last_axes(Rank).as<const T, Rank>().shape(),
                                    request.options<Rank>());
  const Shape<Rank + 1> shape = plan.result_shape(1);
  const auto work = [plan](const Device& where, Batch batch) {
    plan.on(where)(batch[0].as<const T, Rank + 1>(), batch[1].as<const T, Rank + 1>(),
                   batch[2].as<T, Rank + 1>());
  };
  return {{std::vector(3, items_of<T>(Rank)), work},
          {std::begin(shape.extents) + 1, std::end(shape.extents)}};
}

template <class T>
void bind_delays(nb::module_& module, const char* name) {
  using Estimator = DelayEstimator<T>;
  nb::class_<Estimator>(module, name)
      .def("__init__",
           [](Estimator* self, const Device& device, Index taps, const Request& request,
              bool absolute) {
             const nb::gil_scoped_release unlocked;
             new (self) Estimator(device, request.item<1>(), {taps},
                                  {request.lags(0), request.circular, absolute});
           })
      .def("run", [](const Estimator& self, const Device& device, const Tensor& traces,
                     const Tensor& filters, const Tensor& lags, const Tensor& scores) {
        const Estimator estimator = self.on(device);
        for_each_batch({reads<T>(traces, 1), reads<T>(filters, 1), writes<double>(lags, 0),
                        writes<T>(scores, 0)},
                       [&](Batch batch) {
                         estimator(batch[0].as<const T, 2>(), batch[1].as<const T, 2>(),
                                   batch[2].as<double, 1>(), batch[3].as<T, 1>());
                       });
      });
}

}  // namespace

void bind_rows(nb::module_& module) {
  module.def(
      "plan_rows",
      [](const Device& device, const Tensor& filters, const Request& request) {
        return with_sample_type(filters, [&]<class T>(T) {
          return (request.shape.size() == 1 ? plan_rows<T, 1> : plan_rows<T, 2>)(device, filters,
                                                                                 request);
        });
      },
      WithoutGil());
  bind_delays<float>(module, "Delays32");
  bind_delays<double>(module, "Delays64");
}

}  // namespace lagwise::python
