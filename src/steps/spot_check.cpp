#include "steps/spot_check.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
#include <utility>

#include "core/compensated_sum.hpp"
#include "core/fail.hpp"
#include "core/integers.hpp"
#include "core/prediction/signal.hpp"
#include "formats/finite_samples.hpp"
#include "lagwise/array.hpp"
#include "survey/peak.hpp"

namespace lagwise::steps {
namespace {

// A small job's first traces may all be auxiliary or dead.
constexpr std::array<Index, 6> kAlwaysChecked{0, 1, 2, 3, 12, 47};
constexpr Index kOutputsOfTrace = 8;
constexpr double kOwnError = 3 * std::numeric_limits<double>::epsilon();  // of `dot`
// Values under this may count as zero.
template <class T>
constexpr double kTiny = 16 * std::numeric_limits<T>::min();

// A number below `count` that looks random.
Index scatter(Index seed, Index count) {
  auto bits = static_cast<std::uint64_t>(seed + 1) * 0x9e3779b97f4a7c15U;
  bits = (bits ^ (bits >> 31)) * 0xd6e8feb86659fd93U;
  return static_cast<Index>((bits >> 16) % count);
}

/// Samples times a power of two that keeps their sums within float64's range.
template <class T>
struct Scaled {
  explicit Scaled(std::span<const T> samples) : values(samples) {
    if constexpr (sizeof(T) == sizeof(double)) scale = detail::scale_for(survey::peak_of(samples));
  }

  Index size() const { return std::ssize(values); }
  double operator[](Index i) const { return values[i] * scale; }
  int power() const { return std::ilogb(scale); }

  std::span<const T> values;
  double scale = 1;
};

// The sum of a[first + i] b[other + i].
template <class A, class B>
double dot(const A& a, Index first, const B& b, Index other, Index count) {
  detail::CompensatedSum sum;
  Index i = 0;
  const auto term = [&](Index at) { return a[first + at] * b[other + at]; };
  const auto four = [&](Index at) {
    return (term(at) + term(at + 2)) + (term(at + 1) + term(at + 3));
  };
  for (; i + 8 <= count; i += 8) sum.add(four(i) + four(i + 4));
  for (; i < count; ++i) sum.add(term(i));
  return sum.value();
}

template <class Samples>
double norm_of(const Samples& x) {
  return std::sqrt(dot(x, 0, x, 0, x.size()));
}

double magnitude_of(std::span<const double> x) {
  return std::transform_reduce(x.begin(), x.end(), 0.0, std::plus(),
                               [](double value) { return std::abs(value); });
}

template <class T>
Index loudest(std::span<const T> x) {
  Index where = 0;
  T peak = 0;
  for (Index i = 0; i < std::ssize(x); ++i) {
    if (std::abs(x[i]) > peak) [[unlikely]] {
      peak = std::abs(x[i]);
      where = i;
    }
  }
  return where;
}

// The sum over j of h[j] x[lag + j].
template <class X, class H>
double lagged_sum(const X& x, const H& h, Index lag, bool circular) {
  const auto samples = static_cast<Index>(x.size());
  const auto taps = static_cast<Index>(h.size());
  detail::CompensatedSum sum;
  // Where x starts, counted in taps. A circular trace starts again every `samples`.
  Index start = circular ? -detail::modulo(lag, samples) : -lag;
  do {
    const Index first = std::max<Index>(start, 0);
    const Index count = std::min(start + samples, taps) - first;
    if (count > 0) sum.add(dot(h, first, x, first - start, count));
    start += samples;
  } while (circular && start < taps);
  return sum.value();
}

template <class T>
std::span<const T> on_host(const Device& device, View<const T, 1> samples, std::vector<T>& room) {
  if (samples.memory().is_host()) return {samples.data(), static_cast<std::size_t>(samples.size())};
  room.resize(samples.size());
  copy(device, samples, View<T, 1>(room));
  return room;
}

// An ill-conditioned system has many right operators, so it is judged by its residual. With e the
// window convolved with the operator, that at lag k is the sum of e[t] x[t - k], and the
// prewhitening's share. e is made in blocks, so that a long trace is not held again.
template <class T>
void check_equations(const CheckedTrace<T>& trace, std::span<const double> filter,
                     const DeconOptions& options) {
  constexpr double kMostResidual = 1e-6;
  constexpr Index kBlock = 1 << 16;
  const DesignWindow window = options.window.value_or(DesignWindow{0, std::ssize(trace.input) - 1});
  const Scaled<T> x(trace.input.subspan(window.first, window.last - window.first + 1));
  const Index reach = std::ssize(filter) - 1;
  const Index block = std::min(kBlock, x.size() + reach);
  const Correlator<double> convolve(Device::cpu(1), View<const double, 1>(filter), {block + reach},
                                    {.lags = Lags::valid(), .operation = Operation::convolve});

  std::vector<Index> rows = choose_outputs(filter.subspan(options.gap), trace.position);
  if (x.size() > 16 * kBlock && rows.size() > 2) rows = {rows.front(), rows.back()};
  std::vector<double> residuals(rows.size()), piece(block + reach), errors(block);
  for (Index begin = 0; begin < x.size() + reach; begin += block) {
    for (Index i = 0, t = begin - reach; i < block + reach; ++i, ++t) {
      piece[i] = t >= 0 && t < x.size() ? x[t] : 0;
    }
    convolve(View<const double, 2>(piece, {1, block + reach}), View<double, 2>(errors, {1, block}));
    for (std::size_t i = 0; i < rows.size(); ++i) {
      residuals[i] += dot(errors, 0, piece, reach - options.gap - rows[i], block);
    }
  }
  const double energy = dot(x, 0, x, 0, x.size());
  Judge judge = trace.judge;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Index lag = options.gap + rows[i];
    judge("the prediction equation at lag", lag,
          std::abs(residuals[i] + options.prewhitening * energy * filter[lag]),
          kMostResidual * (1 + options.prewhitening) * energy * magnitude_of(filter));
  }
}

}  // namespace

bool is_spot_checked(Index position, Index period) {
  return std::ranges::binary_search(kAlwaysChecked, position) ||
         position % period == scatter(position / period, period);
}

template <class T>
std::vector<Index> choose_outputs(std::span<const T> outputs, Index seed) {
  const Index count = std::ssize(outputs);
  std::vector<Index> chosen{0, count - 1, loudest(outputs)};
  for (Index i = std::ssize(chosen); i < kOutputsOfTrace; ++i) {
    chosen.push_back(scatter(seed * kOutputsOfTrace + i, count));
  }
  std::ranges::sort(chosen);
  chosen.erase(std::unique(chosen.begin(), chosen.end()), chosen.end());
  return chosen;
}

void Judge::operator()(const char* what, Index which, double error, double bound) {
  if (!(error <= bound)) {
    fail(ErrorCode::device_failure,
         "the spot check failed: {} {} of {} differs from float64 by {:.3g} times its bound. The "
         "fault is in {} or in this build, and not in the data; try another `device`",
         what, which, subject, error / bound, device_name);
  }
  checks.merge({1, error > 0 && std::isfinite(bound) ? error / bound : 0});
}

template <class T>
CheckedTrace<T>::CheckedTrace(const Device& device, View<const T, 1> before, View<const T, 1> after,
                              Index job_position, const std::string& label)
    : input(on_host(device, before, fetched_[0])),
      output(on_host(device, after, fetched_[1])),
      position(job_position),
      judge{"trace " + label, device.name()} {}

template <class T>
SpotChecks check_correlation(CheckedTrace<T> trace, std::span<const double> taps,
                             const CorrelatorOptions& options, double looseness) {
  constexpr double kEpsilon = std::numeric_limits<T>::epsilon();
  if (!formats::all_finite(trace.input)) return {};
  const Scaled<T> x(trace.input);
  const Scaled<double> h(taps);
  const double x_norm = norm_of(x);
  const double h_norm = norm_of(h);

  // Takes an output to the sum of the scaled signals that it stands for.
  const auto [power, gain] = std::array<std::pair<int, double>, 4>{
      {{x.power() + h.power(), 1},
       {x.power(), h_norm},
       {x.power() - h.power(), h_norm * h_norm},
       {0, x_norm > 0 ? x_norm * h_norm : 1}}}[static_cast<int>(options.scale)];
  const auto as_sum = [power = power, gain = gain](double output) {
    return std::ldexp(output, power) * gain;
  };

  const auto samples = static_cast<double>(x.size());
  const auto length = static_cast<double>(h.size());
  const double folds = options.circular ? std::max(length / samples, 1.0) : 1;
  const double largest_sum = x_norm * h_norm * std::sqrt(std::ceil(folds));
  const double flushed = 2 * std::sqrt(std::max(samples, length)) *
                         (kTiny<T> * x.scale * h_norm + kTiny<T> * h.scale * x_norm);
  const double bound = (8 * kEpsilon * looseness + kOwnError) * x_norm * h_norm * std::sqrt(folds) +
                       flushed + as_sum(kTiny<T>);

  const bool may_overflow = 2 * largest_sum >= as_sum(std::numeric_limits<T>::max());
  for (const Index column : choose_outputs(trace.output, trace.position)) {
    const double output = trace.output[column];
    if (may_overflow && !std::isfinite(output)) continue;
    const Index lag = options.lags.first + column;
    const double exact = lagged_sum(x, h, lag, options.circular);
    const double scaling = options.scale == Scale::none ? 0 : 4 * kEpsilon * std::abs(exact);
    trace.judge("lag", lag, std::abs(as_sum(output) - exact), bound + scaling);
  }
  return trace.judge.checks;
}

template <class T>
SpotChecks check_deconvolution(CheckedTrace<T> trace, std::span<const double> filter,
                               const DeconOptions& options) {
  check_equations(trace, filter, options);
  const Scaled<T> x(trace.input);
  const double magnitude = magnitude_of(filter);
  const double peak = std::abs(x[loudest(trace.input)]);
  // A device may sum term by term, or through transforms.
  const double bound =
      (std::numeric_limits<T>::epsilon() + kOwnError) *
          (std::ssize(filter) * peak * magnitude + 8 * norm_of(x) * norm_of(filter)) +
      kTiny<T> * x.scale * magnitude;

  const std::vector<double> reversed(filter.rbegin(), filter.rend());
  for (const Index t : choose_outputs(trace.output, trace.position)) {
    const double exact = lagged_sum(x, reversed, t + 1 - std::ssize(filter), false);
    trace.judge("sample", t + 1, std::abs(trace.output[t] * x.scale - exact), bound);
  }
  return trace.judge.checks;
}

#define LAGWISE_INSTANTIATE(T)                                                      \
  template class CheckedTrace<T>;                                                   \
  template std::vector<Index> choose_outputs(std::span<const T>, Index);            \
  template SpotChecks check_correlation(CheckedTrace<T>, std::span<const double>,   \
                                        const CorrelatorOptions&, double);          \
  template SpotChecks check_deconvolution(CheckedTrace<T>, std::span<const double>, \
                                          const DeconOptions&)
LAGWISE_INSTANTIATE(float);
LAGWISE_INSTANTIATE(double);

}  // namespace lagwise::steps
