#pragma once

#include <array>
#include <span>

#include "formats/segy/header_fields.hpp"

namespace lagwise::formats::segy {

/// Fields of a trace header that share one scalar, so none can change its unit without the others.
struct ScaledFields {
  static constexpr int kMost = 10;
  using Values = std::array<double, kMost>;
  /// From best to worst.
  enum class Fit { exact, rounded, out_of_range };

  /// The scalar's position, or 0 if there is none.
  int scalar = 0;
  /// Of each field, in bytes.
  int width = 4;
  std::span<const int> positions;

  double read(const HeaderReader& header, int index) const;
  Values read_all(const HeaderReader& header) const;
  /// Keeps the header's scalar if that is exact, and otherwise takes the one that rounds least.
  Fit write(const HeaderEditor& header, const Values& values) const;

 private:
  int scalar_in(const HeaderReader& header) const;
  double rounding_error(const Values& values, int scale) const;
};

}  // namespace lagwise::formats::segy
