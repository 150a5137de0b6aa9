#include "reference/rows.hpp"

#include <algorithm>
#include <cmath>

#include "core/compensated_sum.hpp"
#include "core/rows/delay.hpp"

namespace lagwise::reference {
namespace {

using namespace detail;

// The parts of a signal as float64 values near 1, times 2^exponent.
struct Wide {
  template <class T>
  Wide(const View<const T, 1>& signal, int count) {
    double peak = 0;
    for (int part = 0; part < count; ++part) {
      for (Index i = 0; i < signal.size(); ++i) {
        parts[part].push_back((&signal[i])[part]);
        peak = std::max(peak, std::abs(parts[part].back()));
      }
    }
    exponent = peak > 0 && std::isfinite(peak) ? std::ilogb(peak) : 0;
    for (std::vector<double>& part : parts) {
      for (double& value : part) value = std::ldexp(value, -exponent);
    }
  }

  /// Of those values, or 1 if they are zeros.
  double norm() const {
    CompensatedSum squares;
    for (const std::vector<double>& part : parts) {
      for (const double value : part) squares.add(value * value);
    }
    if (!std::isfinite(squares.value())) return NAN;
    return squares.value() == 0 ? 1 : std::sqrt(squares.value());
  }

  std::vector<double> parts[2];
  int exponent = 0;
};

template <class T>
class Kernel final : public RowKernel<T> {
 public:
  explicit Kernel(const RowPlan& plan) : plan_(plan) {}

  void run(const Device&, const RowBatch<T>& batch) const override {
    for (Index row = 0; row < batch.rows(); ++row) correlate(batch.pair(plan_, row));
  }

  void run(const Device& device, const DelayBatch<T>& batch) const override {
    find_delays_on_host(device, *this, batch);
  }

  std::string describe() const override { return "summed in float64"; }

 private:
  void correlate(const RowPair<T>& pair) const {
    const Wide x(pair.trace, plan_.parts), h(pair.taps(plan_), plan_.parts);
    const Wide filter(pair.filter, plan_.parts);
    const double divisor =
        std::pow(filter.norm(), plan_.filter_norm_power) * (plan_.divide_by_norm ? x.norm() : 1);
    const int exponent = (plan_.divide_by_norm ? 0 : x.exponent) + h.exponent -
                         plan_.filter_norm_power * filter.exponent;
    for (Index column = 0; column < pair.result.size(); ++column) {
      const Index k = column - plan_.leading_zeros;
      for (int part = 0; part < plan_.parts; ++part) {
        const double value =
            k < 0 || k >= pair.lags ? 0 : sum_at(x, h, plan_.first_lag + k, part) / divisor;
        (&pair.result[column])[part] = static_cast<T>(std::ldexp(value, exponent));
      }
    }
  }

  double sum_at(const Wide& x, const Wide& h, Index lag, int part) const {
    const Index samples = std::ssize(x.parts[0]);
    const Index begin = plan_.periodic ? 0 : std::max<Index>(0, -lag);
    const Index end = plan_.periodic ? plan_.taps : std::min(plan_.taps, samples - lag);
    const double sign = (part == 0) != plan_.convolves ? 1 : -1;
    CompensatedSum sum;
    Index at = modulo(lag + begin, samples);
    for (Index j = begin; j < end; ++j, at = at + 1 < samples ? at + 1 : 0) {
      sum.add(h.parts[0][j] * x.parts[part][at]);
      if (plan_.parts == 2) sum.add(sign * h.parts[1][j] * x.parts[1 - part][at]);
    }
    return sum.value();
  }

  RowPlan plan_;
};

template <class T>
class Engine final : public RowEngine<T> {
 public:
  std::span<const Transform> transforms() const override { return {}; }
  double direct_nanoseconds(const CorrelationProblem& problem) const override {
    return static_cast<double>(problem.taps_met()) * static_cast<double>(problem.lags);
  }
  double element_nanoseconds() const override { return 0; }

  std::unique_ptr<RowKernel<T>> compile(const RowPlan& plan) const override {
    return std::make_unique<Kernel<T>>(plan);
  }
};

}  // namespace

template <class T>
std::unique_ptr<RowEngine<T>> make_row_engine() {
  return std::make_unique<Engine<T>>();
}

template std::unique_ptr<RowEngine<float>> make_row_engine();
template std::unique_ptr<RowEngine<double>> make_row_engine();

}  // namespace lagwise::reference
