#include "io/trace_times.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace lagwise::io {
namespace {

constexpr double kExactMs = 1e-7;

// In order of preference. Any other value is junk from before the field was defined.
constexpr std::array kScalars = {1, -10, -100, -1000, -10000, 10, 100, 1000, 10000};

double unit_ms(int scalar) {
  if (std::ranges::find(kScalars, scalar) == kScalars.end()) return 1;
  return scalar < 0 ? -1.0 / scalar : scalar;
}

}  // namespace

TraceTimes::TraceTimes(const HeaderReader& header, bool has_scalar) {
  const double unit = unit_ms(has_scalar ? header.get(trace_field::kTimeScalar) : 0);
  for (int i = 0; i < kCount; ++i) milliseconds_[i] = header.get(field(i)) * unit;
}

double TraceTimes::rounding_error(int scalar) const {
  const double unit = unit_ms(scalar);
  double worst = 0;
  for (const double time : milliseconds_) {
    const double stored = std::rint(time / unit);
    if (stored < INT16_MIN || stored > INT16_MAX) return std::numeric_limits<double>::infinity();
    worst = std::max(worst, std::abs(stored * unit - time));
  }
  return worst;
}

TraceTimes::Fit TraceTimes::write(const HeaderEditor& header, bool has_scalar) const {
  int scalar = has_scalar ? header.get(trace_field::kTimeScalar) : 0;
  double error = rounding_error(scalar);
  for (const int other : kScalars) {
    if (!has_scalar || error < kExactMs) break;
    if (const double other_error = rounding_error(other); other_error < error - kExactMs) {
      scalar = other;
      error = other_error;
    }
  }
  if (std::isinf(error)) return Fit::out_of_range;

  if (has_scalar) header.set(trace_field::kTimeScalar, scalar);
  for (int i = 0; i < kCount; ++i) {
    header.set(field(i), static_cast<std::int16_t>(std::rint(milliseconds_[i] / unit_ms(scalar))));
  }
  return error < kExactMs ? Fit::exact : Fit::rounded;
}

}  // namespace lagwise::io
