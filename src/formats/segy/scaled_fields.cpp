#include "formats/segy/scaled_fields.hpp"

#include <cmath>
#include <limits>

namespace lagwise::formats::segy {
namespace {

constexpr double kExact = 1e-7;

// In order of preference.
constexpr std::array kScalars = {1, -10, -100, -1000, -10000, 10, 100, 1000, 10000};

double scaled(double stored, int scale) { return scale < 0 ? stored / -scale : stored * scale; }
double stored_as(double value, int scale) { return std::rint(scaled(value, -scale)); }

}  // namespace

int ScaledFields::scalar_in(const HeaderReader& header) const {
  const int stated = scalar == 0 ? 0 : header.get(Field<std::int16_t>{scalar});
  if (stated == 0) return 1;
  // Files from before revision 1 hold junk where it put its scalars.
  const bool may_be_junk = scalar >= trace_field::kFirstUnshared;
  return may_be_junk && std::ranges::count(kScalars, stated) == 0 ? 1 : stated;
}

double ScaledFields::read(const HeaderReader& header, int index) const {
  const int position = positions[index];
  return scaled(width == 2 ? header.get(Field<std::int16_t>{position})
                           : header.get(Field<std::int32_t>{position}),
                scalar_in(header));
}

ScaledFields::Values ScaledFields::read_all(const HeaderReader& header) const {
  Values values = {};
  for (int i = 0; i < std::ssize(positions); ++i) values[i] = read(header, i);
  return values;
}

double ScaledFields::rounding_error(const Values& values, int scale) const {
  const double limit = width == 2 ? 0x1p15 : 0x1p31;
  double worst = 0;
  for (const double value : std::span(values).first(positions.size())) {
    const double stored = stored_as(value, scale);
    const bool fits = stored >= -limit && stored < limit;
    if (!fits) return std::numeric_limits<double>::infinity();
    worst = std::max(worst, std::abs(scaled(stored, scale) - value));
  }
  return worst;
}

ScaledFields::Fit ScaledFields::write(const HeaderEditor& header, const Values& values) const {
  int scale = scalar_in(header);
  double error = rounding_error(values, scale);
  for (const int other : kScalars) {
    if (scalar == 0 || error < kExact) break;
    if (const double other_error = rounding_error(values, other); other_error < error - kExact) {
      scale = other;
      error = other_error;
    }
  }
  if (std::isinf(error)) return Fit::out_of_range;

  if (scale != scalar_in(header)) header.set(Field<std::int16_t>{scalar}, scale);
  for (int i = 0; i < std::ssize(positions); ++i) {
    const auto stored = static_cast<std::int32_t>(stored_as(values[i], scale));
    if (width == 2) {
      header.set(Field<std::int16_t>{positions[i]}, stored);
    } else {
      header.set(Field<std::int32_t>{positions[i]}, stored);
    }
  }
  return error < kExact ? Fit::exact : Fit::rounded;
}

}  // namespace lagwise::formats::segy
