// What the page keeps of single traces.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "lagwise/shape.hpp"

namespace lagwise::qc {

enum class Health { live, marked_dead, all_zero, not_finite };
inline constexpr std::array kFaults = {Health::marked_dead, Health::all_zero, Health::not_finite};

struct TraceName {
  /// Counted from 1, through all the inputs or through the output.
  Index number = 0;
  /// Its number in its own file, with the file's name if there are several.
  std::string label;
  std::int32_t shot = 0;
  std::int32_t channel = 0;
  Index offset = 0;
  /// The trace identification code.
  int code = 0;
  /// The receiver's, or 0.
  double line = 0;
  double point = 0;
};

/// A trace that is short enough to draw in a picture.
struct Column {
  static constexpr Index kMostCells = 1600;
  static constexpr Index kOpeningSamples = 1000;

  TraceName name;
  Health health = Health::live;
  double delay_ms = 0;
  Index samples = 0;
  /// Each cell is the largest in size of `step` samples, so that no event is lost. It is NaN if
  /// one of them is not finite.
  Index step = 1;
  std::vector<float> cells;
  /// What the cells were divided by, to fit any double in a float.
  double unit = 1;
};

/// A trace that is short enough to draw as a curve.
struct Strip {
  static constexpr Index kMostPoints = 600;

  TraceName name;
  double delay_ms = 0;
  Index samples = 0;
  /// The extremes of each `step` samples, over `peak`. NaN if one of them is not finite.
  Index step = 1;
  std::vector<float> lowest;
  std::vector<float> highest;
  double peak = 0;
};

}  // namespace lagwise::qc
