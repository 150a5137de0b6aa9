// Cholesky factors, deconvolution and matching filters.
#include <nanobind/stl/optional.h>

#include "batches.hpp"
#include "lagwise/cholesky.hpp"
#include "lagwise/matching_filter.hpp"
#include "module.hpp"
#include "ragged_rows.hpp"
#include "routine.hpp"

namespace lagwise::python {
namespace {

using Window = std::optional<std::pair<Index, Index>>;

std::optional<DesignWindow> design_window(const Window& window) {
  if (!window) return std::nullopt;
  return DesignWindow{window->first, window->second};
}

/// Dense operands come as `Rows` without offsets. Failures are left to Python, which reads
/// `status`.
template <class T>
class Factors {
  using Real = typename Cholesky<T>::Real;

 public:
  Factors(const Device& device, const Rows& matrices, const Tensor& lower, int triangle)
      : device_(device),
        factors_(factor(device, matrices, lower,
                        {static_cast<Triangle>(triangle), OnFailure::report})) {}

  void status(const Tensor& target) const {
    copy(device_, factors_.status(), target.output<CholeskyStatus, 1>());
  }

  void logdet(const Tensor& target) const {
    copy(device_, factors_.logdet(), target.output<Real, 1>());
  }

  void residual(const Rows& matrices, const Tensor& target) const {
    copy(device_,
         matrices.first.empty() ? factors_.residual(matrices.second.input<T, 3>())
                                : factors_.residual(ragged_of<T, 3>(device_, matrices)),
         target.output<Real, 1>());
  }

  void solve(const Rows& sides, const Tensor& solutions) const {
    if (sides.first.size() == 1) return solve_ragged<2>(sides, solutions);
    if (sides.first.size() > 1) return solve_ragged<3>(sides, solutions);
    factors_.solve(sides.second.input<T, 3>(), solutions.output<T, 3>());
  }

 private:
  static Cholesky<T> factor(const Device& device, const Rows& matrices, const Tensor& lower,
                            const CholeskyOptions& options) {
    if (matrices.first.empty()) {
      return Cholesky<T>::into(device, matrices.second.input<T, 3>(), lower.output<T, 3>(),
                               options);
    }
    Cholesky<T> factors(device, ragged_of<T, 3>(device, matrices), options);
    copy(device, factors.ragged_lower().values(), lower.output<T, 1>());
    return factors;
  }

  template <int Depth>
  void solve_ragged(const Rows& sides, const Tensor& solutions) const {
    const Ragged<T, Depth> rows = ragged_of<T, Depth>(device_, sides);
    auto results = Ragged<T, Depth>::like(rows);
    factors_.solve(rows, results);
    copy(device_, results.values(), solutions.output<T, 1>());
  }

  Device device_;
  Cholesky<T> factors_;
};

/// Keeps nothing but the lower factors, and throws if a matrix fails.
template <class T>
Routine factoring(int triangle) {
  return {std::vector(2, items_of<T>(2)), [triangle](const Device& device, Batch batch) {
            Cholesky<T>::into(device, batch[0].as<const T, 3>(), batch[1].as<T, 3>(),
                              {static_cast<Triangle>(triangle), OnFailure::raise});
          }};
}

template <class T>
void bind_factors(nb::module_& module, const char* name) {
  nb::class_<Factors<T>>(module, name)
      .def("__init__",
           [](Factors<T>* self, const Device& device, const Rows& matrices, const Tensor& lower,
              int triangle) {
             const nb::gil_scoped_release unlocked;
             new (self) Factors<T>(device, matrices, lower, triangle);
           })
      .def_static("routine", &factoring<T>)
      .def("status", &Factors<T>::status, WithoutGil())
      .def("logdet", &Factors<T>::logdet, WithoutGil())
      .def("residual", &Factors<T>::residual, WithoutGil())
      .def("solve", &Factors<T>::solve, WithoutGil());
}

template <class T>
void deconvolve(const Device& device, const Tensor& traces, const Tensor& results,
                const std::optional<Tensor>& operators, const Tensor& status, Index length,
                const DeconOptions& options) {
  const Deconvolver<T> deconvolver(device, length, options);
  const auto work = [&](Batch batch) {
    DeconExtras extras{.status = batch[2].as<TraceStatus, 1>()};
    if (operators) extras.operators = batch[3].as<double, 2>();
    deconvolver(batch[0].as<const T, 2>(), batch[1].as<T, 2>(), extras);
  };
  const Items in = reads<T>(traces, 1);
  const Items out = writes<T>(results, 1);
  const Items codes = writes<std::int32_t>(status, 0);
  if (!operators) return for_each_batch({in, out, codes}, work);
  for_each_batch({in, out, codes, writes<double>(*operators, 1)}, work);
}

/// Every operand has a channel axis.
template <class T>
void bind_matching(nb::module_& module, const char* name) {
  using Filter = MatchingFilter<T>;
  nb::class_<Filter>(module, name)
      .def("__init__",
           [](Filter* self, const Device& device, Index length, const std::optional<Table>& table,
              Index lag, const Window& window, double prewhitening) {
             const MatchingOptions options{lag, design_window(window), prewhitening};
             new (self) Filter(table ? Filter(device, length, links_of(*table), options)
                                     : Filter(device, length, options));
           })
      .def("design",
           [](const Filter& self, const Tensor& inputs, const Tensor& desired,
              const Tensor& filters, const Tensor& status) {
             for_each_batch({reads<T>(inputs, 2), reads<T>(desired, 2), writes<double>(filters, 2),
                             writes<std::int32_t>(status, 1)},
                            [&](Batch batch) {
                              self.design(batch[0].as<const T, 3>(), batch[1].as<const T, 3>(),
                                          batch[2].as<double, 3>(),
                                          OutputStatus(batch[3].as<TraceStatus, 2>()));
                            });
           })
      .def("subtract",
           [](const Filter& self, const Tensor& inputs, const Tensor& desired,
              const Tensor& residuals, const Tensor& status) {
             for_each_batch({reads<T>(inputs, 2), reads<T>(desired, 2), writes<T>(residuals, 2),
                             writes<std::int32_t>(status, 1)},
                            [&](Batch batch) {
                              self.subtract(batch[0].as<const T, 3>(), batch[1].as<const T, 3>(),
                                            batch[2].as<T, 3>(),
                                            {OutputStatus(batch[3].as<TraceStatus, 2>())});
                            });
           })
      .def("apply", [](const Filter& self, const Tensor& inputs, const Tensor& filters,
                       const Tensor& matched) {
        for_each_batch({reads<T>(inputs, 2), reads<double>(filters, 2), writes<T>(matched, 2)},
                       [&](Batch batch) {
                         self.apply(batch[0].as<const T, 3>(), batch[1].as<const double, 3>(),
                                    batch[2].as<T, 3>());
                       });
      });
}

}  // namespace

void bind_solvers(nb::module_& module) {
  bind_factors<float>(module, "Factors32");
  bind_factors<double>(module, "Factors64");
  bind_factors<std::complex<float>>(module, "ComplexFactors64");
  bind_factors<std::complex<double>>(module, "ComplexFactors128");
  bind_matching<float>(module, "Matching32");
  bind_matching<double>(module, "Matching64");
  module.def("deconvolve", [](const Device& device, const Tensor& traces, const Tensor& results,
                              const std::optional<Tensor>& operators, const Tensor& status,
                              Index length, Index gap, const Window& window, double prewhitening) {
    (traces.is_double() ? deconvolve<double>
                        : deconvolve<float>)(device, traces, results, operators, status, length,
                                             {gap, design_window(window), prewhitening});
  });
}

}  // namespace lagwise::python
