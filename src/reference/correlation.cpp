#include "reference/correlation.hpp"

#include <algorithm>
#include <cmath>

#include "core/compensated_sum.hpp"
#include "core/integers.hpp"

namespace lagwise::reference {
namespace {

using namespace detail;

template <class T>
double l2_norm(const View<const T, 1>& trace) {
  double peak = 0;
  for (Index i = 0; i < trace.size(); ++i) peak = std::max<double>(peak, std::abs(trace[i]));
  if (peak == 0) peak = 1;
  CompensatedSum squares;
  for (Index i = 0; i < trace.size(); ++i) squares.add((trace[i] / peak) * (trace[i] / peak));
  return peak * std::sqrt(squares.value());
}

template <class T>
class Kernel final : public CorrelationKernel<T> {
 public:
  Kernel(const CorrelationPlan& plan, std::span<const Filter> filters)
      : plan_(plan), filters_(filters.begin(), filters.end()) {}

  void run(const Device&, const CorrelationBatch<T>& batch) const override {
    for (Index row = 0; row < batch.traces.shape(0); ++row) {
      const Filter& filter = filters_[(batch.first_row + row) / batch.rows_per_filter];
      correlate(batch.traces[row], filter, batch.results[row]);
    }
  }

  void run(const Device&, const RaggedCorrelationBatch<T>& batch) const override {
    for (Index row = 0; row < batch.rows; ++row) {
      const std::span trace(batch.traces + batch.trace_offsets[row],
                            batch.traces + batch.trace_offsets[row + 1]);
      const std::span result(batch.results + batch.result_offsets[row],
                             batch.results + batch.result_offsets[row + 1]);
      if (std::ssize(trace) < batch.shortest || std::ssize(trace) > plan_.samples) continue;
      correlate(trace, filters_[0], result);
    }
  }

  std::string describe() const override { return "summed in float64"; }

 private:
  void correlate(const View<const T, 1>& trace, const Filter& filter,
                 const View<T, 1>& result) const {
    const double norm = plan_.divide_by_norm ? l2_norm(trace) : 1;
    for (Index column = 0; column < result.size(); ++column) {
      const Index k = column - plan_.leading_zeros;
      const double sum = k >= 0 && k < plan_.lags ? sum_at(trace, filter, plan_.first_lag + k) : 0;
      result[column] =
          static_cast<T>(sum == 0 && norm == 0 ? 0 : std::ldexp(sum / norm, filter.exponent));
    }
  }

  double sum_at(const View<const T, 1>& trace, const Filter& filter, Index lag) const {
    const Index samples = trace.size();
    CompensatedSum sum;
    if (plan_.periodic) {
      for (Index j = 0; j < plan_.taps; ++j) {
        sum.add(filter.taps[j] * trace[modulo(lag + j, samples)]);
      }
    } else {
      for (Index j = std::max<Index>(0, -lag); j < std::min(plan_.taps, samples - lag); ++j) {
        sum.add(filter.taps[j] * trace[lag + j]);
      }
    }
    return sum.value();
  }

  CorrelationPlan plan_;
  std::vector<Filter> filters_;
};

template <class T>
class Engine final : public CorrelationEngine<T> {
 public:
  std::span<const Transform> transforms() const override { return {}; }
  double direct_nanoseconds(const CorrelationProblem& problem) const override {
    return static_cast<double>(problem.taps_met()) * static_cast<double>(problem.lags);
  }
  double element_nanoseconds() const override { return 1; }

  std::unique_ptr<CorrelationKernel<T>> compile(const CorrelationPlan& plan,
                                                std::span<const Filter> filters) const override {
    return std::make_unique<Kernel<T>>(plan, filters);
  }
};

}  // namespace

template <class T>
std::unique_ptr<CorrelationEngine<T>> make_correlation_engine() {
  return std::make_unique<Engine<T>>();
}

template std::unique_ptr<CorrelationEngine<float>> make_correlation_engine();
template std::unique_ptr<CorrelationEngine<double>> make_correlation_engine();

}  // namespace lagwise::reference
