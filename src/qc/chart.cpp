#include "qc/chart.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "qc/markup.hpp"

namespace lagwise::qc {
namespace {

// Curves are drawn on a square of this many units, which is stretched over the chart.
constexpr double kUnits = 10000;
constexpr Index kMostPoints = 1200;

std::string tick_label(double value, double step) {
  if (value == 0) return "0";
  const std::string sign = value < 0 ? "−" : "";
  const double size = std::abs(value);
  if (step < 1e-5 || size >= 1e7) return sign + fmt::format("{:.6g}", size);
  if (step >= 1) return sign + grouped(std::llround(size));
  return sign + fmt::format("{:.{}f}", size, static_cast<int>(std::ceil(-std::log10(step) - 1e-9)));
}

std::string per_cent(const Axis& axis, const Tick& tick) {
  return fmt::format("{:.3f}%", 100 * axis.share(tick.value));
}

// An inner <svg> moves the origin to the edge, so that the rest is in pixels.
std::string horizontal_axis(const Axis& axis, bool on_top) {
  std::string svg;
  for (const Tick& tick : axis.ticks) {
    svg +=
        fmt::format("<line x1='{0}' x2='{0}' y2='{1}'/><text x='{0}' y='{2}'>{3}</text>",
                    per_cent(axis, tick), on_top ? -4 : 4, on_top ? -8 : 17, escaped(tick.label));
  }
  svg += element(fmt::format("text class='title' x='50%' y='{}'", on_top ? -25 : 33), axis.title);
  return wrap(on_top ? "svg class='top' overflow='visible'"
                     : "svg class='bottom' y='100%' overflow='visible'",
              svg);
}

std::string vertical_axis(const Axis& axis) {
  std::string svg;
  for (const Tick& tick : axis.ticks) {
    svg += fmt::format(
        "<line x2='-4' y1='{0}' y2='{0}'/><text class='left' x='-7' y='{0}' dy='4'>{1}</text>",
        per_cent(axis, tick), escaped(tick.label));
  }
  svg += wrap("svg y='50%' overflow='visible'",
              element("text class='title' transform='rotate(-90)' y='-54'", axis.title));
  return wrap("g class='side'", svg);
}

}  // namespace

double round_step(double least) {
  const double decade = std::pow(10, std::floor(std::log10(least)));
  for (const double multiple : {1, 2, 5}) {
    if (multiple * decade >= least * (1 - 1e-9)) return multiple * decade;
  }
  return 10 * decade;
}

Axis Axis::numbered(std::string title, double from, double to, int most_ticks, double least_step) {
  Axis axis{std::move(title), from, to};
  const auto [low, high] = std::minmax(from, to);
  const double step = round_step(std::max((high - low) / most_ticks, least_step));
  constexpr double kSlack = 1e-6;
  const double first = std::ceil(low / step - kSlack);
  for (int i = 0; i <= most_ticks && first + i <= high / step + kSlack; ++i) {
    axis.ticks.push_back({(first + i) * step, tick_label((first + i) * step, step)});
  }
  return axis;
}

Chart::Chart(const Axis& across, const Axis& down, std::string_view style)
    : across_(across),
      down_(down),
      style_(style),
      axes_(horizontal_axis(across, false) + vertical_axis(down)) {
  for (const Tick& tick : across.ticks) {
    under_ +=
        fmt::format("<line class='grid' x1='{0}' x2='{0}' y2='100%'/>", per_cent(across, tick));
  }
  for (const Tick& tick : down.ticks) {
    under_ += fmt::format("<line class='grid' y1='{0}' y2='{0}' x2='100%'/>", per_cent(down, tick));
  }
}

Chart::Chart(const Axis& across, const Axis& down, const Axis& below)
    : across_(across),
      down_(down),
      style_("shot"),
      axes_(horizontal_axis(across, true) + vertical_axis(down)) {
  if (!below.ticks.empty()) axes_ += horizontal_axis(below, false);
}

// What is off the chart stays just off it, where it is clipped.
std::string Chart::point(double x, double y) const {
  const auto units = [](double share) {
    return std::lround(kUnits * std::clamp(share, -1.0, 2.0));
  };
  return fmt::format("{} {} ", units(across_.share(x)), units(down_.share(y)));
}

void Chart::add_path(std::string_view outline, std::string_view style) {
  if (!outline.empty()) paths_ += fmt::format("<path class='{}' d='{}'/>\n", style, outline);
}

void Chart::curve(const Series& series, std::string_view style) {
  const std::vector<double>& values = series.values;
  const Index count = std::ssize(values);
  if (count > 2 * kMostPoints) {
    const Index group = (count + kMostPoints - 1) / kMostPoints;
    Series lowest{series.first + series.step * (group - 1) / 2, series.step * group};
    Series highest = lowest;
    for (Index first = 0; first < count; first += group) {
      const auto [low, high] = std::minmax_element(values.begin() + first,
                                                   values.begin() + std::min(first + group, count));
      lowest.values.push_back(*low);
      highest.values.push_back(*high);
    }
    band(lowest, highest, fmt::format("dense {}", style));
    return;
  }
  add_path(outline_of(series, false), style);
}

void Chart::dots(const Series& series, std::string_view style) {
  std::string outline;
  for (Index i = 0; i < std::ssize(series.values); ++i) {
    if (!std::isnan(series.values[i]))
      outline += "M" + point(series.first + i * series.step, series.values[i]) + "h0";
  }
  add_path(outline, style);
}

void Chart::wiggle(const Series& series, std::string_view style) {
  add_path(outline_of(series, true), style);
}

std::string Chart::outline_of(const Series& series, bool runs_down) const {
  const std::vector<double>& values = series.values;
  std::string outline;
  for (Index i = 0; i < std::ssize(values); ++i) {
    if (std::isnan(values[i])) continue;
    const double place = series.first + i * series.step;
    const std::string here = runs_down ? point(values[i], place) : point(place, values[i]);
    // A stroke of no length shows a lone point as a dot.
    if (i == 0 || std::isnan(values[i - 1])) outline += "M" + here;
    outline += here;
  }
  return outline;
}

void Chart::band(const Series& lowest, const Series& highest, std::string_view style) {
  const Index count = std::ssize(lowest.values);
  const auto at = [&](const Series& edge, Index i) {
    return point(edge.first + i * edge.step, edge.values[i]);
  };
  std::string outline;
  for (Index begin = 0, end = 0; begin < count; begin = ++end) {
    while (end < count && !std::isnan(lowest.values[end])) ++end;
    if (end == begin) continue;
    outline += 'M';
    for (Index i = begin; i < end; ++i) outline += at(highest, i);
    for (Index i = end - 1; i >= begin; --i) outline += at(lowest, i);
    outline += 'Z';
  }
  add_path(outline, style);
}

void Chart::marks(const std::vector<double>& places, std::string_view style) {
  std::string outline;
  for (const double place : places) outline += "M" + point(place, down_.from) + "v600";
  add_path(outline, style);
}

void Chart::limit(double value) {
  add_path("M" + point(across_.from, value) + point(across_.to, value), "limit");
}

void Chart::label(double value, std::string_view text) {
  axes_ += element(fmt::format("text class='label' x='6' y='{}' dy='14'", per_cent(down_, {value})),
                   text);
}

void Chart::set_height(Index pixels) { height_ = fmt::format(" style='height:{}px'", pixels); }

void Chart::picture(std::string_view png, std::string_view style) {
  under_ += fmt::format(
      "<image class='{}' width='100%' height='100%' preserveAspectRatio='none' href='{}'/>\n",
      style, png_address(png));
}

std::string Chart::figure(std::string_view id, std::string_view heading_text,
                          std::string_view caption_html) const {
  return fmt::format(
      "<figure id='{}'><h3>{}</h3><svg class='chart {}'{} role='img' aria-label='{}'>{}"
      "<svg viewBox='0 0 {units} {units}' preserveAspectRatio='none'>{}</svg>"
      "<rect width='100%' height='100%'/>{}</svg><figcaption>{}</figcaption></figure>\n",
      id, escaped(heading_text), style_, height_, escaped(heading_text), under_, paths_, axes_,
      caption_html, fmt::arg("units", kUnits));
}

}  // namespace lagwise::qc
