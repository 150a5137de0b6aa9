// Charts as inline SVG.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lagwise/shape.hpp"

namespace lagwise::qc {

/// The least of 1, 2 or 5 times a power of ten that is not below `least`.
double round_step(double least);

struct Tick {
  double value = 0;
  std::string label;
};

/// Runs from left to right, or from top to bottom.
struct Axis {
  std::string title;
  double from = 0;
  double to = 1;
  std::vector<Tick> ticks;

  /// With up to about `most_ticks` ticks at round numbers, which are at least `least_step` apart.
  static Axis numbered(std::string title, double from, double to, int most_ticks = 8,
                       double least_step = 0);
  double share(double value) const { return (value - from) / (to - from); }
};

/// Values at even steps. A NaN is a gap.
struct Series {
  double first = 0;
  double step = 1;
  std::vector<double> values;
};

/// A `style` is a class of the page's style sheet.
class Chart {
 public:
  /// With gridlines, and the axes below and on the left.
  Chart(const Axis& across, const Axis& down, std::string_view style = "");
  /// With `across` on top, as a shot has it, and `below` unless that has no ticks.
  Chart(const Axis& across, const Axis& down, const Axis& below);

  /// A curve with more points than pixels is drawn between its extremes, so no peak is lost.
  void curve(const Series& series, std::string_view style);
  void dots(const Series& series, std::string_view style);
  void band(const Series& lowest, const Series& highest, std::string_view style);
  /// A curve that runs down the chart, through every point.
  void wiggle(const Series& series, std::string_view style);
  /// Short strokes along the top edge.
  void marks(const std::vector<double>& places, std::string_view style);
  /// A dashed line across the chart.
  void limit(double value);
  /// Inside the left edge, just under this value.
  void label(double value, std::string_view text);
  void set_height(Index pixels);
  void picture(std::string_view png, std::string_view style);

  std::string figure(std::string_view id, std::string_view heading_text,
                     std::string_view caption_html) const;

 private:
  std::string point(double x, double y) const;
  std::string outline_of(const Series& series, bool runs_down) const;
  void add_path(std::string_view outline, std::string_view style);

  Axis across_;
  Axis down_;
  std::string style_;
  std::string height_;
  std::string under_;
  std::string paths_;
  std::string axes_;
};

}  // namespace lagwise::qc
