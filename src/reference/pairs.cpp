#include "reference/pairs.hpp"

#include <algorithm>
#include <numeric>

#include "core/compensated_sum.hpp"
#include "core/memory/run_batch.hpp"
#include "core/unit_roots.hpp"
#include "reference/fft.hpp"

namespace lagwise::reference {
namespace {

using namespace detail;

/// Whitens and weights the spectrum of `values`, which have the transform's length.
void shape_spectrum(const PairPlan& plan, std::vector<double>& values) {
  const auto fft = make_fft_engine<double>()->plan({{1, plan.length}, true});
  std::vector<Complex> bins(plan.bins());
  const View<double, 3> signal(values, {1, 1, plan.length});
  const View<Complex, 3> spectrum(bins, {1, 1, plan.bins()});
  fft->run(Device::reference(), FftDirection::forward, 1, signal, spectrum);

  std::vector<double> amplitudes(bins.size());
  std::ranges::transform(bins, amplitudes.begin(), [](Complex bin) { return std::abs(bin); });
  const auto mean = [&](Index first, Index count) {
    const auto begin = amplitudes.begin() + std::max<Index>(first, 0);
    const auto end = amplitudes.begin() + std::min(first + count, plan.bins());
    return std::accumulate(begin, end, 0.0) / static_cast<double>(end - begin);
  };
  const Index width = plan.options.whiten;
  const double floor = plan.options.whiten_floor * mean(0, plan.bins());
  for (Index k = 0; k < plan.bins(); ++k) {
    if (width > 0 && floor > 0) bins[k] /= std::max(mean(k - width / 2, width), floor);
    if (!plan.band.empty()) bins[k] *= plan.band[k];
  }
  fft->run(Device::reference(), FftDirection::inverse, 1 / static_cast<double>(plan.length),
           spectrum, signal);
}

/// One period of what is correlated, divided by 2^exponent. It is empty for a window left out.
struct Window {
  Window(const PairPlan& plan, std::vector<double> samples) {
    const auto [lowest, highest] = std::ranges::minmax(samples);
    if (lowest == highest ||
        !std::ranges::all_of(samples, [](double x) { return std::isfinite(x); }))
      return;
    exponent = std::ilogb(std::max(-lowest, highest));
    values = std::move(samples);
    CompensatedSum sum;
    for (double& value : values) sum.add(value = std::ldexp(value, -exponent));
    for (Index j = 0; j < plan.samples; ++j) {
      double& value = values[j];
      if (plan.options.demean) value -= sum.value() / static_cast<double>(plan.samples);
      if (!plan.taper.empty()) value *= plan.taper[j];
      if (plan.options.one_bit && value != 0) value = std::copysign(1.0, value);
    }
    values.resize(plan.length);
    if (plan.options.whiten > 0 || !plan.band.empty()) shape_spectrum(plan, values);
    if (plan.options.whiten > 0 || plan.options.one_bit) exponent = 0;
  }

  std::vector<double> values;
  int exponent = 0;
};

double correlation(const Window& a, const Window& b, Index lag) {
  const Index length = std::ssize(a.values);
  CompensatedSum sum;
  for (Index j = 0; j < length; ++j) sum.add(a.values[j] * b.values[(j + lag + length) % length]);
  return std::ldexp(sum.value(), a.exponent + b.exponent);
}

template <class T>
class Stacker final : public PairStacker<T> {
 public:
  explicit Stacker(const PairPlan& plan) : plan_(plan) {}

  void run(const Device& device, const PairBatch<T>& batch) const override {
    const std::vector<std::vector<Window>> channels = read(device, batch.windows);
    std::vector<ChannelPair> pairs = plan_.pairs;
    for (Index a = 0; plan_.all_pairs && a < std::ssize(channels); ++a) {
      for (Index b = a; b < std::ssize(channels); ++b) pairs.push_back({a, b});
    }
    const Operand outputs[] = {{batch.results}, {batch.counts}};
    const bool counts = batch.counts.size() > 0;
    const auto stack_chunk = [&](const Chunk& chunk) {
      const View<T, 2> results = chunk.outputs[0].as<T, 2>();
      for (Index row = 0; row < results.shape(0); ++row) {
        const ChannelPair pair = pairs[chunk.first_item + row];
        const Index used = stack(channels[pair.a], channels[pair.b], batch.adds, results[row]);
        if (!counts) continue;
        Index& count = chunk.outputs[1].as<Index, 1>()[row];
        count = (batch.adds ? count : 0) + used;
      }
    };
    run_batch(device, {}, std::span(outputs, counts ? 2 : 1), stack_chunk,
              {.reads_outputs = batch.adds});
  }

  std::string describe() const override { return "summed in float64"; }

 private:
  std::vector<std::vector<Window>> read(const Device& device, const View<const T, 3>& all) const {
    std::vector<std::vector<Window>> channels(plan_.all_pairs ? all.shape(1)
                                                              : plan_.channels.size());
    std::vector<T> samples(plan_.samples);
    for (Index i = 0; i < std::ssize(channels); ++i) {
      for (Index w = 0; w < all.shape(0); ++w) {
        read_to_host(device, {all[w][plan_.all_pairs ? i : plan_.channels[i]]},
                     View<T, 1>(samples));
        channels[i].emplace_back(plan_, std::vector<double>(samples.begin(), samples.end()));
      }
    }
    return channels;
  }

  /// Returns the number of windows used.
  Index stack(const std::vector<Window>& a, const std::vector<Window>& b, bool adds,
              const View<T, 1>& result) const {
    std::vector<CompensatedSum> sums(result.size());
    Index used = 0;
    for (std::size_t w = 0; w < a.size(); ++w) {
      if (a[w].values.empty() || b[w].values.empty()) continue;
      ++used;
      for (Index column = 0; column < result.size(); ++column) {
        const Index lag = plan_.options.lags.first + column;
        if (std::abs(lag) < plan_.samples) sums[column].add(correlation(a[w], b[w], lag));
      }
    }
    for (Index column = 0; column < result.size(); ++column) {
      result[column] = static_cast<T>(sums[column].value() + (adds ? result[column] : 0));
    }
    return used;
  }

  const PairPlan& plan_;
};

template <class T>
class Engine final : public PairEngine<T> {
 public:
  std::unique_ptr<PairStacker<T>> compile(const Device&, const PairPlan& plan) const override {
    return std::make_unique<Stacker<T>>(plan);
  }
};

}  // namespace

template <class T>
std::unique_ptr<detail::PairEngine<T>> make_pair_engine() {
  return std::make_unique<Engine<T>>();
}

template decltype(make_pair_engine<float>) make_pair_engine<float>;
template decltype(make_pair_engine<double>) make_pair_engine<double>;

}  // namespace lagwise::reference
