#pragma once

#include <array>

#include "io/header_fields.hpp"

namespace lagwise::io {

/// The ten times of a trace header, from the uphole times to the end of the mute. SEG-Y scales
/// them all by one scalar, so the delay cannot change its unit without the others.
class TraceTimes {
 public:
  enum class Fit { exact, rounded, out_of_range };

  TraceTimes(const HeaderReader& header, bool has_scalar);

  double delay_ms() const { return milliseconds_[kDelayIndex]; }
  void shift_delay(double milliseconds) { milliseconds_[kDelayIndex] += milliseconds; }

  /// Keeps the header's scalar if that is exact, and otherwise takes the one that rounds least.
  Fit write(const HeaderEditor& header, bool has_scalar) const;

 private:
  static constexpr int kFirstPosition = 95;
  static constexpr int kCount = 10;
  static constexpr int kDelayIndex = (trace_field::kDelay.position - kFirstPosition) / 2;

  static Field<std::int16_t> field(int index) { return {kFirstPosition + 2 * index}; }
  double rounding_error(int scalar) const;

  std::array<double, kCount> milliseconds_;
};

}  // namespace lagwise::io
