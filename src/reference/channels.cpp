#include "reference/channels.hpp"

#include <algorithm>
#include <cmath>

#include "core/compensated_sum.hpp"
#include "reference/template_matching.hpp"

namespace lagwise::reference {
namespace {

using namespace detail;

// A signal as float64 values near 1, times 2^exponent.
template <class T>
Filter widened(const View<const T, 1>& signal) {
  double peak = 0;
  for (Index i = 0; i < signal.size(); ++i) peak = std::max<double>(peak, std::abs(signal[i]));
  Filter wide{std::vector<double>(signal.size()),
              peak > 0 && std::isfinite(peak) ? std::ilogb(peak) : 0};
  for (Index i = 0; i < signal.size(); ++i) {
    wide.taps[i] = std::ldexp(static_cast<double>(signal[i]), -wide.exponent);
  }
  return wide;
}

template <class T>
class Kernel final : public ChannelKernel<T> {
 public:
  Kernel(const ChannelPlan& plan, CompactTable compact, std::span<const Filter> filters)
      : plan_(plan), compact_(std::move(compact)), filters_(filters.begin(), filters.end()) {}

  void run(const Device&, const ChannelBatch<T>& batch) const override {
    for (Index item = 0; item < batch.traces.shape(0); ++item) {
      std::vector<Filter> inputs;
      inputs.reserve(compact_.inputs.size());
      for (const Index input : compact_.inputs)
        inputs.push_back(widened(batch.traces[item][input]));
      for (Index output = 0; output < compact_.table.outputs(); ++output) {
        correlate(inputs, compact_.table.links_of(output), batch.results[item][output]);
      }
    }
  }

  std::string describe() const override { return "summed in float64"; }

 private:
  void correlate(const std::vector<Filter>& inputs, std::span<const Link> links,
                 const View<T, 1>& result) const {
    double divisor = 1;
    int exponent = 0;
    if (plan_.divide_by_norm) {
      CompensatedSum squares;
      for (const double sample : inputs[0].taps) squares.add(sample * sample);
      if (squares.value() != 0) divisor = std::sqrt(squares.value());
      exponent = -inputs[0].exponent;
    }
    for (Index column = 0; column < result.size(); ++column) {
      const Index k = column - plan_.leading_zeros;
      CompensatedSum sum;
      for (const Link link : k >= 0 && k < plan_.lags ? links : links.first(0)) {
        const Filter& x = inputs[link.input];
        const Filter& h = filters_[link.filter];
        sum.add(std::ldexp(sum_at(x.taps, h.taps, plan_.first_lag + k) / divisor,
                           exponent + x.exponent + h.exponent));
      }
      result[column] = static_cast<T>(sum.value());
    }
  }

  double sum_at(const std::vector<double>& x, const std::vector<double>& h, Index lag) const {
    CompensatedSum sum;
    const IndexRange taps = plan_.taps_on_trace(lag);
    Index at = modulo(lag + taps.begin, plan_.samples);
    for (Index j = taps.begin; j < taps.end; ++j, at = at + 1 < plan_.samples ? at + 1 : 0) {
      sum.add(h[j] * x[at]);
    }
    return sum.value();
  }

  ChannelPlan plan_;
  CompactTable compact_;
  std::vector<Filter> filters_;
};

template <class T>
class Engine final : public ChannelEngine<T> {
 public:
  PriceList price_list() const override { return {.tap_nanoseconds = 1}; }
  std::unique_ptr<ChannelKernel<T>> compile(const ChannelPlan& plan, const CompactTable& compact,
                                            std::span<const Filter> filters) const override {
    return std::make_unique<Kernel<T>>(plan, compact, filters);
  }

  PriceList matching_price_list() const override { return price_list(); }
  std::unique_ptr<TemplateKernel<T>> compile_matcher(
      const CorrelationPlan&, std::span<const Filter> templates) const override {
    return make_template_kernel<T>(templates);
  }
};

}  // namespace

template <class T>
std::unique_ptr<ChannelEngine<T>> make_channel_engine() {
  return std::make_unique<Engine<T>>();
}

template std::unique_ptr<ChannelEngine<float>> make_channel_engine();
template std::unique_ptr<ChannelEngine<double>> make_channel_engine();

}  // namespace lagwise::reference
