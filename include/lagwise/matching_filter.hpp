#pragma once

#include <memory>
#include <optional>
#include <type_traits>

#include "lagwise/deconvolution.hpp"
#include "lagwise/link.hpp"

namespace lagwise {

template <class T, int Depth>
class Ragged;

namespace detail {

class MatchingPlan;

/// An `Input` or `Output` whose axis 1 counts channels. Where there is one, it may be left out.
template <template <class, int> class Role, class T, int Rank>
struct PerChannel : Operand {
  template <class Viewable>
    requires std::is_convertible_v<Viewable, Role<T, Rank>>
  PerChannel(Viewable&& all) : Operand(Role<T, Rank>(std::forward<Viewable>(all))) {}
  template <class Viewable>
    requires std::is_convertible_v<Viewable, Role<T, Rank - 1>>
  PerChannel(Viewable&& only) : Operand(Role<T, Rank - 1>(std::forward<Viewable>(only))) {}
};

}  // namespace detail

/// [items x channels x samples], or [items x samples] for one channel.
template <class T>
using InputChannels = detail::PerChannel<Input, T, 3>;
template <class T>
using OutputChannels = detail::PerChannel<Output, T, 3>;
/// [items x desired traces], or [items] for one.
using OutputStatus = detail::PerChannel<Output, TraceStatus, 2>;

struct MatchingOptions {
  /// The tap that stands for no delay. Taps before it read later samples of the input, so 0 is a
  /// causal filter and length / 2 a centred one.
  Index lag = 0;
  /// Of the desired traces, by default all of them. It must be at least as long as a filter.
  std::optional<DesignWindow> window;
  /// This fraction of each input channel's energy is added to its diagonal. The default changes
  /// next to nothing, but keeps band-limited or repeated channels from being singular.
  double prewhitening = 1e-12;
};

/// What else `subtract` may write: `{.filters = filters}`.
struct MatchingExtras {
  /// Without it, a call finishes every trace, waits for the device and throws if any was singular
  /// (`not_positive_definite`) or not finite (`bad_data`). With it, a call does not throw for that.
  std::optional<OutputStatus> status;
  std::optional<OutputChannels<double>> filters;
};

/// Least-squares shaping and multichannel matching filters. T is float or double.
///
/// Each item of a batch has input channels x and desired traces d, and gets its own filters f.
/// For each desired trace they minimise the sum over the window of (d[t] - y[t])^2, where
///
///     y[t] = sum over its links, and over j < length, of f[filter][j] x[input][t + lag - j]
///
/// and x is zero outside its range. Inputs and desired traces may differ in length. The equations
/// are formed and solved in float64. Operands may have any strides and live in any memory. Any
/// number of threads may call it at once.
template <class T>
class MatchingFilter {
 public:
  /// Every input channel feeds the one desired trace, channel c through filter c.
  MatchingFilter(const Device& device, Index length, const MatchingOptions& options = {});
  /// `table[o]` lists what feeds desired trace o. Each link has a filter of its own, and the
  /// filters are numbered from 0 without gaps.
  MatchingFilter(const Device& device, Index length, const Ragged<Link, 2>& table,
                 const MatchingOptions& options = {});

  /// `filters` is [items x links x length]. It is zero for a dead input channel, and wherever no
  /// filter could be designed. `status` is that of `MatchingExtras`.
  void design(const InputChannels<T>& inputs, const InputChannels<T>& desired,
              const OutputChannels<double>& filters,
              const std::optional<OutputStatus>& status = {}) const;

  /// Writes y, for as many samples as `matched` has.
  void apply(const InputChannels<T>& inputs, const InputChannels<double>& filters,
             const OutputChannels<T>& matched) const;

  /// Adaptive subtraction: designs the filters and writes d - y. `residuals` may be `desired`.
  void subtract(const InputChannels<T>& inputs, const InputChannels<T>& desired,
                const OutputChannels<T>& residuals, const MatchingExtras& extras = {}) const;

  /// For inputs of shape [items x channels x samples].
  Shape<3> filters_shape(Index items, Index channels) const;
  const Device& device() const { return device_; }

 private:
  Device device_;
  std::shared_ptr<const detail::MatchingPlan> plan_;
};

extern template class MatchingFilter<float>;
extern template class MatchingFilter<double>;

}  // namespace lagwise
