// Plans whose filters are data.
#include <nanobind/stl/unique_ptr.h>

#include "batches.hpp"
#include "lagwise/row_correlator.hpp"
#include "module.hpp"
#include "request.hpp"

namespace lagwise::python {
namespace {

class RowPlan {
 public:
  virtual ~RowPlan() = default;

  virtual void run(const Device& device, const Tensor& traces, const Tensor& filters,
                   const Tensor& results) const = 0;
  virtual Index outputs() const = 0;
};

template <class T>
class TypedRowPlan final : public RowPlan {
 public:
  TypedRowPlan(const Device& device, Index taps, const Request& request)
      : plan_(device, request.item<1>(), {taps}, request.options<1>()) {}

  void run(const Device& device, const Tensor& traces, const Tensor& filters,
           const Tensor& results) const override {
    const RowCorrelator<T> plan = plan_.on(device);
    for_each_batch(
        {reads<T>(traces, 1), reads<T>(filters, 1), writes<T>(results, 1)}, [&](Batch batch) {
          plan(batch[0].as<const T, 2>(), batch[1].as<const T, 2>(), batch[2].as<T, 2>());
        });
  }

  Index outputs() const override { return plan_.lags().count(); }

 private:
  RowCorrelator<T> plan_;
};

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
  nb::class_<RowPlan>(module, "RowPlan")
      .def("run", &RowPlan::run)
      .def("outputs", &RowPlan::outputs);
  module.def(
      "plan_rows",
      [](const Device& device, const Tensor& filters, const Request& request) {
        return with_sample_type(filters, [&]<class T>(T) -> std::unique_ptr<RowPlan> {
          return std::make_unique<TypedRowPlan<T>>(device, filters.last_axes(1).shape[0], request);
        });
      },
      WithoutGil());
  bind_delays<float>(module, "Delays32");
  bind_delays<double>(module, "Delays64");
}

}  // namespace lagwise::python
