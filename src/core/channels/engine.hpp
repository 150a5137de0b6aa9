// What the planner asks of a back end for 1-D banks and connection tables.
#pragma once

#include <cstring>
#include <limits>

#include "core/channels/template_matching.hpp"
#include "core/connections.hpp"
#include "core/correlation/engine.hpp"

namespace lagwise::detail {

/// Every link of every output is one correlation of this plan. The windows of each input are
/// transformed once, and an output's links and partitions are summed before its inverse transform.
struct ChannelPlan : CorrelationPlan {
  /// The taps that meet a sample at this lag.
  LAGWISE_HOST_DEVICE IndexRange taps_on_trace(Index lag) const {
    if (periodic) return {0, taps};
    return {lag < 0 ? -lag : 0, taps < samples - lag ? taps : samples - lag};
  }
};

/// The exponent of a filter or window of zeros, which must have no say in the scale of a sum.
inline constexpr int kSilentExponent = -(1 << 20);

/// 2^exponent, or 0 if that is too small to be a normal number. It must not be too large.
template <class T>
LAGWISE_HOST_DEVICE T power_of_two(int exponent) {
  using Limits = std::numeric_limits<T>;
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  const int biased = exponent + Limits::max_exponent - 1;
  const Bits bits = biased <= 0 ? 0 : static_cast<Bits>(biased) << (Limits::digits - 1);
  T power;
  std::memcpy(&power, &bits, sizeof(T));
  return power;
}

/// Items in the back end's own memory, with any strides.
template <class T>
struct ChannelBatch {
  View<const T, 3> traces;  // [item, channel, sample]
  View<T, 3> results;       // [item, output, column]
};

/// A plan with its tables. `run` may be called from several threads and streams at once. An
/// output's bits depend on the plan, its links and the samples that they read, and on nothing else.
template <class T>
class ChannelKernel {
 public:
  virtual ~ChannelKernel() = default;

  virtual void run(const Device& device, const ChannelBatch<T>& batch) const = 0;
  /// The end of `explain()`.
  virtual std::string describe() const = 0;
};

/// What a back end charges for one input through one filter, as `CorrelationEngine` does.
struct PriceList {
  /// In order of length. The time is for both directions and one product.
  std::span<const Transform> transforms;
  /// For each point of each product that is added to a sum.
  double product_nanoseconds = 0;
  /// The defining sum costs lags x (lag_nanoseconds + taps x tap_nanoseconds).
  double lag_nanoseconds = 0;
  double tap_nanoseconds = 0;
};

template <class T>
class ChannelEngine {
 public:
  virtual ~ChannelEngine() = default;

  virtual PriceList price_list() const = 0;
  virtual std::unique_ptr<ChannelKernel<T>> compile(const ChannelPlan& plan,
                                                    const CompactTable& compact,
                                                    std::span<const Filter> filters) const = 0;

  virtual PriceList matching_price_list() const = 0;
  /// The plan has valid lags. Each template has mean 0 and norm 1, or is all zeros.
  virtual std::unique_ptr<TemplateKernel<T>> compile_matcher(
      const CorrelationPlan& plan, std::span<const Filter> templates) const = 0;
};

}  // namespace lagwise::detail
