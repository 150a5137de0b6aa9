#include "qc/shot_figure.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "qc/figures.hpp"
#include "qc/markup.hpp"

namespace lagwise::qc {
namespace {

using Columns = std::vector<const Column*>;

template <class Field>
bool varies(const Columns& columns, Field TraceName::* field) {
  return std::ranges::any_of(columns, [&](const Column* column) {
    return column->name.*field != columns[0]->name.*field;
  });
}

// Ticks stand at round labels if those count up one by one, and otherwise at even distances.
Axis column_axis(const Columns& columns, bool spans_shots) {
  const bool by_channel = !spans_shots && varies(columns, &TraceName::channel);
  const auto label = [&](Index i) {
    return by_channel ? columns[i]->name.channel : columns[i]->name.number;
  };
  const Index count = std::ssize(columns);
  const bool is_even = label(count - 1) - label(0) == count - 1;
  const double most_ticks = std::abs(label(count - 1)) < 10000 ? 8 : 4;
  const Index step = std::llround(round_step(std::max(count / most_ticks, 1.0)));
  Axis axis{by_channel ? "Channel" : "Trace", -0.5, count - 0.5};
  for (Index i = 0; i < count; ++i) {
    if ((is_even ? label(i) : i) % step != 0) continue;
    axis.ticks.push_back({static_cast<double>(i), std::to_string(label(i))});
  }
  return axis;
}

Axis offset_axis(const Columns& columns, Axis axis) {
  if (!varies(columns, &TraceName::offset)) return {};
  axis.title = "Offset";
  for (Tick& tick : axis.ticks) {
    tick.label = std::to_string(columns[std::llround(tick.value)]->name.offset);
  }
  return axis;
}

Axis row_axis(const Gather& gather, const Units& units) {
  const double top = gather.delay_ms().value_or(0) / 1000 - units.interval / 2;
  return time_axis(top, top + gather.rows() * gather.step() * units.interval, units, 12);
}

// A few traces make only stripes, which their curves explain.
bool has_wiggles(const Gather& gather) { return gather.columns().size() <= 8; }

void draw_wiggles(const Gather& gather, const Axis& time, Chart& chart) {
  constexpr double kSwing = 0.47;  // in columns
  const double row = (time.to - time.from) / gather.rows();
  double centre = 0;
  for (const Gather::Placed& placed : gather.placed()) {
    Series curve{time.from + (placed.first + 0.5) * row, row};
    for (const float value : placed.values) curve.values.push_back(centre + kSwing * value);
    chart.wiggle(curve, "wiggle after");
    ++centre;
  }
}

std::string describe_choice(const DrawnShot& shot) {
  const Index drawn = std::ssize(shot.columns);
  const std::string traces = counted(drawn, shot.is_auxiliary ? "auxiliary trace" : "trace");
  if (shot.spans_shots) {
    return fmt::format("The {} with the lowest shot numbers, from {}.", traces,
                       shot.columns[0]->name.shot);
  }
  if (drawn == shot.traces) return traces + ".";
  return fmt::format(varies(shot.columns, &TraceName::offset)
                         ? fmt::runtime("The {} nearest the source, of {}.")
                         : fmt::runtime("The first {} of {}."),
                     traces, grouped(shot.traces));
}

std::string describe_gain(const Gather& gather, const Units& units, Gain gain) {
  if (gather.is_envelope()) {
    const auto [from, to] = gather.range_db(gain);
    return colour_key(with_sign(from, 0), with_sign(to, 0) + " dB") +
           (gain == Gain::none ? fmt::format(" from {:.3g}, with no gain.", gather.typical_rms())
                               : " from each trace’s own level.");
  }
  if (gain == Gain::none) {
    return fmt::format("No gain, clipped at {:.3g}.", Gather::kClip * gather.typical_rms());
  }
  const std::string method =
      gain == Gain::balance
          ? "Each trace scaled to its own rms"
          : fmt::format("AGC over {:g} {}", gather.agc_samples() * units.interval, units.time());
  return fmt::format("{}, clipped at {:g} × rms.", method, Gather::kClip);
}

std::string figure_of(const Gather& gather, bool spans_shots, const Units& units,
                      const std::string& id, const std::string& heading, std::string caption) {
  const Axis across = column_axis(gather.columns(), spans_shots);
  const Axis down = row_axis(gather, units);
  Chart chart(across, down, offset_axis(gather.columns(), across));
  for (const GainChoice& choice : kGains) {
    // An AGC would take from an envelope all that it shows.
    if (gather.is_envelope() && choice.gain == Gain::agc) continue;
    const std::string style =
        gather.is_envelope() && choice.gain == Gain::none ? "unbalanced" : choice.id;
    chart.picture(gather.png(choice.gain), style + (has_wiggles(gather) ? " faint" : ""));
    caption += " " + wrap(fmt::format("span class='{}'", style),
                          describe_gain(gather, units, choice.gain));
  }
  if (!gather.is_envelope()) caption += " Black is positive.";
  if (gather.step() > 1) {
    caption += fmt::format(" A row holds the largest of {} samples.", grouped(gather.step()));
  }
  if (has_wiggles(gather)) {
    draw_wiggles(gather, down, chart);
    caption += " Each curve is scaled to its own peak.";
  }
  if (units.known && !gather.delay_ms()) {
    caption +=
        " The delays differ too much to draw, so time counts from each trace’s first sample.";
  }
  return chart.figure(id, heading, caption);
}

}  // namespace

std::string shot_figures(const DrawnShot& shot, const Side& side, const std::string& suffix) {
  if (shot.columns.empty()) {
    return wrap("figure", element("h3", side.name) + element("figcaption", "No traces."));
  }
  const std::optional<double> interval_us = side.digest->interval_us;
  const Units units(interval_us);
  const std::int32_t number = shot.columns[0]->name.shot;
  const bool is_numbered = (number != 0 || side.digest->highest_shot > 0) && !shot.spans_shots;
  const Gather whole(shot.columns, interval_us, side.is_raw);
  std::string html = figure_of(whole, shot.spans_shots, units, "shot-" + side.style + suffix,
                               side.name + (is_numbered ? fmt::format(": shot {}", number) : ""),
                               describe_choice(shot));
  if (whole.is_envelope() && !shot.openings.empty()) {
    html += figure_of(Gather(shot.openings, interval_us, false), shot.spans_shots, units,
                      "start-" + side.style + suffix,
                      fmt::format("{}: its first {:g} {}", side.name,
                                  Column::kOpeningSamples * units.interval, units.time()),
                      "Every sample.");
  }
  return html;
}

}  // namespace lagwise::qc
