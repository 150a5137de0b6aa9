// Plans whose filters are data.
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include "batches.hpp"
#include "lagwise/row_correlator.hpp"
#include "module.hpp"
#include "numpy_batch.hpp"
#include "request.hpp"

namespace lagwise::python {
namespace {

class RowPlan {
 public:
  virtual ~RowPlan() = default;

  virtual void run(const Device& device, const Tensor& items, const Tensor& filters,
                   const Tensor& results) const = 0;
  /// For NumPy arrays of the plan's type with at most one batch axis. See `try_to_run`.
  virtual bool run_numpy(const Device& device, nb::handle items, nb::handle filters,
                         nb::handle results) const = 0;
  /// Of one result.
  virtual std::vector<Index> extents() const = 0;
};

template <class T, int Rank>
class TypedRowPlan final : public RowPlan {
 public:
  TypedRowPlan(const Device& device, const Tensor& filters, const Request& request)
      : plan_(device, request.item<Rank>(), filters.last_axes(Rank).as<const T, Rank>().shape(),
              request.options<Rank>()) {}

  void run(const Device& device, const Tensor& items, const Tensor& filters,
           const Tensor& results) const override {
    const RowCorrelator<T, Rank> plan = plan_.on(device);
    for_each_batch({reads<T>(items, Rank), reads<T>(filters, Rank), writes<T>(results, Rank)},
                   [&](Batch batch) {
                     plan(batch[0].as<const T, Rank + 1>(), batch[1].as<const T, Rank + 1>(),
                          batch[2].as<T, Rank + 1>());
                   });
  }

  bool run_numpy(const Device& device, nb::handle items, nb::handle filters,
                 nb::handle results) const override {
    using Source = NumpyBatch<const T, Rank + 1>;
    return try_to_run(plan_.on(device), Source(items), Source(filters),
                      NumpyBatch<T, Rank + 1>(results));
  }

  std::vector<Index> extents() const override {
    const Shape<Rank + 1> shape = plan_.result_shape(1);
    return {std::begin(shape.extents) + 1, std::end(shape.extents)};
  }

 private:
  RowCorrelator<T, Rank> plan_;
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
  nb::class_<RowPlan>(module, "RowPlan", nb::is_weak_referenceable())
      .def("run", &RowPlan::run)
      .def("run_numpy", &RowPlan::run_numpy)
      .def("extents", &RowPlan::extents);
  module.def(
      "plan_rows",
      [](const Device& device, const Tensor& filters, const Request& request) {
        return with_sample_type(filters, [&]<class T>(T) -> std::unique_ptr<RowPlan> {
          if (request.shape.size() == 1)
            return std::make_unique<TypedRowPlan<T, 1>>(device, filters, request);
          return std::make_unique<TypedRowPlan<T, 2>>(device, filters, request);
        });
      },
      WithoutGil());
  bind_delays<float>(module, "Delays32");
  bind_delays<double>(module, "Delays64");
}

}  // namespace lagwise::python
