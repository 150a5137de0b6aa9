#include <nanobind/stl/function.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>

#include "batches.hpp"
#include "lagwise/network_matcher.hpp"
#include "module.hpp"
#include "request.hpp"
#include "routine.hpp"

namespace lagwise::python {
namespace {

/// Makes the values of a ragged result, given their number.
using Allocate = std::function<Tensor(Index)>;

class CorrelationPlan {
 public:
  virtual ~CorrelationPlan() = default;

  virtual Routine routine() const = 0;
  virtual void run_ragged(const Device& device, const Rows& traces, const Tensor& result_offsets,
                          const Allocate& allocate) const = 0;
  virtual std::vector<LagRange> lags() const = 0;
  virtual std::string explain(const Device& device) const = 0;
};

template <class T, int Rank>
class TypedCorrelationPlan final : public CorrelationPlan {
  using Plan = Correlator<T, Rank>;

 public:
  TypedCorrelationPlan(const Device& device, const Tensor& filters, const Request& request)
      : pairing_(request.pairing), plan_(build(device, filters, request)) {}

  Routine routine() const override {
    if (pairing_ == Pairing::bank) return routine_of<Rank, Rank + 1>();
    if (pairing_ == Pairing::table) return routine_of<Rank + 1, Rank + 1>();
    if (pairing_ != Pairing::by_item) return routine_of<Rank, Rank>();
    // The axis that goes with the filters cannot be sliced.
    return {std::vector(2, items_of<T>(Rank + 1)),
            [plan = plan_](const Device& device, Batch batch) {
              const Plan moved = plan.on(device);
              for (Index i = 0; i < batch[0].shape[0]; ++i) {
                moved(batch[0].as<const T, Rank + 2>()[i], batch[1].as<T, Rank + 2>()[i]);
              }
            }};
  }

  void run_ragged(const Device& device, const Rows& traces, const Tensor& result_offsets,
                  const Allocate& allocate) const override {
    if constexpr (Rank == 1) {
      const Ragged<T, 2> results = plan_.on(device)(ragged_of<T, 2>(device, traces));
      copy(device, results.offsets(0), result_offsets.output<Index, 1>());
      copy(device, results.values(), allocate(results.values().size()).template output<T, 1>());
    } else {
      fail(ErrorCode::shape_mismatch, "expected images, but got a Ragged, which holds traces");
    }
  }

  std::vector<LagRange> lags() const override {
    const auto range = [](Lags lags) { return LagRange(lags.first, lags.last); };
    if constexpr (Rank == 1) {
      return {range(plan_.lags())};
    } else {
      return {range(plan_.lags().rows), range(plan_.lags().columns)};
    }
  }

  std::string explain(const Device& device) const override { return plan_.on(device).explain(); }

 private:
  static Plan build(const Device& device, const Tensor& filters, const Request& request) {
    const Shape<Rank> item = request.item<Rank>();
    const auto options = request.options<Rank>();
    if (request.pairing == Pairing::self) return Plan::autocorrelation(device, item, options);
    if (request.pairing == Pairing::shared) {
      return Plan(device, filters.input<T, Rank>(), item, options);
    }
    const View<const T, Rank + 1> several = filters.input<T, Rank + 1>();
    if (request.pairing == Pairing::bank) return Plan::bank(device, several, item, options);
    if (request.pairing == Pairing::by_item) return Plan(device, several, item, options);
    return Plan(device, several, links_of(request.table), item, options);
  }

  template <int In, int Out>
  Routine routine_of() const {
    return {{items_of<T>(In), items_of<T>(Out)}, [plan = plan_](const Device& device, Batch batch) {
              plan.on(device)(batch[0].as<const T, In + 1>(), batch[1].as<T, Out + 1>());
            }};
  }

  Pairing pairing_;
  Plan plan_;
};

template <class T>
std::unique_ptr<CorrelationPlan> make_plan(const Device& device, const Tensor& filters,
                                           const Request& request) {
  if (request.shape.size() == 2) {
    return std::make_unique<TypedCorrelationPlan<T, 2>>(device, filters, request);
  }
  return std::make_unique<TypedCorrelationPlan<T, 1>>(device, filters, request);
}

/// The GPU's ordinal, or -1 for the CPU.
template <class T>
int fastest_ordinal(const Tensor& filters, const Request& request, Index items, int threads) {
  const Extents& shape = request.shape;
  const AnyView filter = filters.last_axes(static_cast<int>(shape.size()));
  const Device device = shape.size() == 1
                            ? Correlator<T>::fastest_device({items, shape[0]}, filter.shape[0],
                                                            request.options<1>(), {}, threads)
                            : Correlator<T, 2>::fastest_device({items, shape.at(0), shape.at(1)},
                                                               {filter.shape[0], filter.shape[1]},
                                                               request.options<2>(), {}, threads);
  return device.memory().ordinal();
}

template <template <class> class Matcher, class T>
nb::bytes peaks_of(const Matcher<T>& matcher, const Device& device, const Tensor& records,
                   double threshold, Index separation, bool absolute, Index most) {
  const auto peaks = [&] {
    const nb::gil_scoped_release unlocked;
    return matcher.on(device).peaks(records.input<T, 2>(), threshold, {separation, absolute, most});
  }();
  return nb::bytes(peaks.data(), std::span(peaks).size_bytes());
}

template <class T>
void bind_matcher(nb::module_& module, const char* name) {
  using Matcher = TemplateMatcher<T>;
  nb::class_<Matcher>(module, name)
      .def("__init__",
           [](Matcher* self, const Device& device, const Tensor& templates, Index samples) {
             const nb::gil_scoped_release unlocked;
             new (self) Matcher(device, templates.input<T, 2>(), {samples});
           })
      .def("run",
           [](const Matcher& self, const Device& device, const Tensor& records,
              const Tensor& scores) {
             const Matcher matcher = self.on(device);
             for_each_batch({reads<T>(records, 1), writes<T>(scores, 2)}, [&](Batch batch) {
               matcher(batch[0].as<const T, 2>(), batch[1].as<T, 3>());
             });
           })
      .def("peaks", peaks_of<TemplateMatcher, T>);
}

template <class T>
void bind_network(nb::module_& module, const char* name) {
  using Matcher = NetworkMatcher<T>;
  nb::class_<Matcher>(module, name)
      .def("__init__",
           [](Matcher* self, const Device& device, const Tensor& templates, const Tensor& moveouts,
              Index samples, const Tensor& weights) {
             const nb::gil_scoped_release unlocked;
             new (self) Matcher(device, templates.input<T, 3>(), moveouts.input<Index, 2>(),
                                {samples}, weights.input<T, 2>());
           })
      .def(
          "run",
          [](const Matcher& self, const Device& device, const Tensor& record,
             const Tensor& scores) {
            self.on(device)(record.input<T, 2>(), scores.output<T, 2>());
          },
          WithoutGil())
      .def("peaks", peaks_of<NetworkMatcher, T>);
}

}  // namespace

void bind_correlation(nb::module_& module) {
  nb::class_<Request>(module, "Request")
      .def("__init__", [](Request* self, int pairing, Extents shape, int window,
                          std::vector<LagRange> ranges, int operation, bool circular, int scale,
                          Index per_filter, int method, Index longest_transform, Table table) {
        new (self) Request{static_cast<Pairing>(pairing),
                           std::move(shape),
                           static_cast<Lags::Window>(window),
                           std::move(ranges),
                           static_cast<Operation>(operation),
                           circular,
                           static_cast<Scale>(scale),
                           per_filter,
                           static_cast<Method>(method),
                           longest_transform,
                           std::move(table)};
      });
  nb::class_<CorrelationPlan>(module, "CorrelationPlan")
      .def("routine", &CorrelationPlan::routine)
      .def("run_ragged", &CorrelationPlan::run_ragged, WithoutGil())
      .def("lags", &CorrelationPlan::lags)
      .def("explain", &CorrelationPlan::explain);
  module.def(
      "plan_correlation",
      [](const Device& device, const Tensor& filters, const Request& request) {
        return with_sample_type(filters,
                                [&]<class T>(T) { return make_plan<T>(device, filters, request); });
      },
      WithoutGil());
  module.def(
      "fastest_ordinal",
      [](const Tensor& filters, const Request& request, Index items, int threads) {
        return (filters.is_double() ? fastest_ordinal<double>
                                    : fastest_ordinal<float>)(filters, request, items, threads);
      },
      WithoutGil());
  bind_rows(module);
  bind_pairs(module);
  bind_matcher<float>(module, "Matcher32");
  bind_matcher<double>(module, "Matcher64");
  bind_network<float>(module, "Network32");
  bind_network<double>(module, "Network64");
}

}  // namespace lagwise::python
