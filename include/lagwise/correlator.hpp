#pragma once

#include <memory>
#include <string>

#include "lagwise/device.hpp"
#include "lagwise/link.hpp"
#include "lagwise/operand.hpp"

namespace lagwise {

/// With a trace x of N samples and a filter h of M taps:
enum class Operation {
  correlate,  ///< y[k] = sum over j of h[j] x[k + j]
  convolve,   ///< y[k] = sum over j of h[j] x[k - j]
};

/// With E the sum of the filter's squares, results are divided by:
enum class Scale {
  none,
  norm,         ///< sqrt(E)
  energy,       ///< E
  coefficient,  ///< sqrt(E) and the trace's own L2 norm. A zero trace stays zero.
};

/// The values of k to compute: `{first, last}` with both ends included, or a named window.
struct Lags {
  enum class Window { full, same, valid, given };

  constexpr Lags(Index first_lag, Index last_lag)
      : window(Window::given), first(first_lag), last(last_lag) {}

  /// Wherever trace and filter overlap: N + M - 1 lags. Circular: lags 0 to N - 1.
  static constexpr Lags full() { return Lags(Window::full); }
  /// N lags, centred on the full window.
  static constexpr Lags same() { return Lags(Window::same); }
  /// Wherever the filter lies inside the trace: N - M + 1 lags.
  static constexpr Lags valid() { return Lags(Window::valid); }

  constexpr Index count() const { return last - first + 1; }
  bool operator==(const Lags&) const = default;

  Window window;
  Index first = 0;
  Index last = -1;

 private:
  constexpr explicit Lags(Window named) : window(named) {}
};

enum class Method {
  automatic,
  direct,         ///< The defining sum.
  one_transform,  ///< One transform holds the whole trace.
  overlap_save,   ///< The trace is cut into overlapping segments.
  partitioned,    ///< The filter is cut into parts, whose results are summed.
};

struct CorrelatorOptions {
  Lags lags = Lags::full();
  Operation operation = Operation::correlate;
  /// Takes the trace's index modulo N. Otherwise the trace is zero outside its range.
  bool circular = false;
  Scale scale = Scale::none;
  /// With several filters: how many consecutive traces share each one.
  Index traces_per_filter = 1;
  /// Overrides the planner, for experiments. Every method keeps the same error bound.
  Method method = Method::automatic;
  /// Limits the transform length, and with it the scratch memory of each thread. 0 is no limit.
  Index longest_transform = 0;
};

template <class T, int Depth>
class Ragged;

namespace detail {
template <class T>
class TraceCorrelator;
template <class T>
class ChannelCorrelator;
}  // namespace detail

/// `Rank` is that of one item of a batch: 1 for traces, and 2 for images.
template <class T, int Rank = 1>
class Correlator;

/// Correlates or convolves batches of traces. T is float or double, or std::complex of either.
///
/// Build it once and call it from any number of threads. Copies share their tables.
template <class T>
class Correlator<T, 1> {
 public:
  /// The filter is copied. `trace` is the shape of one item of a batch: `{samples}`.
  Correlator(const Device& device, const Input<T, 1>& filter, Shape<1> trace,
             const CorrelatorOptions& options = {});

  /// One filter in each row. A batch then has `options.traces_per_filter` traces for each
  /// filter, in order, or it is a single trace, which gives one row of results for each filter.
  Correlator(const Device& device, const Input<T, 2>& filters, Shape<1> trace,
             const CorrelatorOptions& options = {});

  /// A layer: [B, C, N] gives [B, O, lags], where output channel o is the sum over the links in
  /// `table[o]`, or zeros if there are none. A scale applies to each filter on its own, and
  /// `Scale::coefficient` is refused.
  Correlator(const Device& device, const Input<T, 2>& filters, const Ragged<Link, 2>& table,
             Shape<1> trace, const CorrelatorOptions& options = {});

  /// Every filter on every trace: [B, N] gives [B, F, lags].
  static Correlator bank(const Device& device, const Input<T, 2>& filters, Shape<1> trace,
                         const CorrelatorOptions& options = {});

  /// Each trace is its own filter: [B, N] gives [B, lags]. With `Scale::energy` or
  /// `Scale::coefficient`, lag 0 is 1. A zero trace stays zero.
  static Correlator autocorrelation(const Device& device, Shape<1> trace,
                                    const CorrelatorOptions& options = {});

  /// Writes the lags of each trace to a row of `results`, which must not overlap `traces`.
  /// Operands may have any strides and live in any memory.
  void operator()(const Input<T, 2>& traces, const Output<T, 2>& results) const;
  /// A bank.
  void operator()(const Input<T, 2>& traces, const Output<T, 3>& results) const;
  /// A connection table.
  void operator()(const Input<T, 3>& traces, const Output<T, 3>& results) const;

  /// Traces of any lengths up to the one that this was built for, with its only filter. A named
  /// window follows each trace's own length and starts at `lags().first`. It is empty for an empty
  /// trace, and so is a valid window for a trace shorter than the filter.
  Ragged<T, 2> operator()(const Ragged<T, 2>& traces) const;
  /// The same into rows that already have the right lengths, such as an earlier call's results.
  void operator()(const Ragged<T, 2>& traces, Ragged<T, 2>& results) const;

  /// The window as numbers: column c of the results is lag `lags().first + c`.
  Lags lags() const;
  /// [B, lags]. Throws for a bank or a table.
  Shape<2> result_shape(Index traces) const;
  /// [B, F, lags] for a bank and [B, O, lags] for a table. Throws for the others.
  Shape<3> channels_shape(Index items) const;

  /// The same plan on another stream of the same GPU, or with another number of threads.
  Correlator on(const Device& device) const;
  const Device& device() const { return device_; }

  Method method() const;
  /// The method, the transform length and the passes over memory, in one line.
  std::string explain() const;

  /// The CPU with `threads` cores (0 for all) or a GPU, whichever should finish a batch of shape
  /// `traces` in `memory` first, start-up included. Small jobs never start CUDA.
  static Device fastest_device(Shape<2> traces, Index taps, const CorrelatorOptions& options = {},
                               Memory memory = {}, int threads = 0);

 private:
  using Channels = detail::ChannelCorrelator<T>;

  Correlator(Device device, std::shared_ptr<const Channels> channels);
  void run_channels(const detail::Operand& traces, const detail::Operand& results) const;
  const detail::TraceCorrelator<T>& ragged_plan() const;

  Device device_;
  // It has one of these.
  std::shared_ptr<const detail::TraceCorrelator<T>> plan_;
  std::shared_ptr<const Channels> channels_;
};

extern template class Correlator<float>;
extern template class Correlator<double>;

}  // namespace lagwise
