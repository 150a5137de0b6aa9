#include <fmt/core.h>

#include <algorithm>

#include "qc/chart.hpp"
#include "qc/gather.hpp"
#include "qc/markup.hpp"
#include "qc/sections.hpp"

namespace lagwise::qc {
namespace {

using Columns = std::vector<const Column*>;

struct GainChoice {
  Gain gain;
  const char* id;
  const char* label;
};
constexpr std::array<GainChoice, 3> kGains{{{Gain::agc, "agc", "AGC"},
                                            {Gain::balance, "balance", "Trace balance"},
                                            {Gain::none, "none", "None"}}};

template <class Field>
bool varies(const Columns& columns, Field TraceName::* field) {
  return std::ranges::any_of(columns, [&](const Column* column) {
    return column->name.*field != columns[0]->name.*field;
  });
}

// Ticks stand at round labels if those count up one by one, and otherwise at even distances.
Axis column_axis(const Gather& gather) {
  const Columns& columns = gather.columns();
  const bool by_channel = !gather.spans_shots() && varies(columns, &TraceName::channel);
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

Axis time_axis(const Gather& gather, const Units& units) {
  const double top = gather.delay_ms().value_or(0) / 1000 - units.interval / 2;
  return Axis::numbered(fmt::format("Time ({})", units.time()), top,
                        top + gather.rows() * gather.step() * units.interval, 12,
                        units.least_tick());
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

std::string describe_choice(const Gather& gather, const Digest& digest) {
  const Index drawn = std::ssize(gather.columns());
  const std::string kind = digest.drawn_shot.auxiliary ? "auxiliary trace" : "trace";
  if (gather.spans_shots()) {
    return fmt::format("The {} with the lowest shot numbers, from {}.", counted(drawn, kind),
                       digest.drawn_shot.shot);
  }
  if (drawn == digest.traces_in_drawn_shot) return counted(drawn, kind) + ".";
  return fmt::format(varies(gather.columns(), &TraceName::offset)
                         ? fmt::runtime("The {} nearest the source, of {}.")
                         : fmt::runtime("The first {} of {}."),
                     counted(drawn, kind), grouped(digest.traces_in_drawn_shot));
}

std::string describe_gain(const Gather& gather, const Units& units, Gain gain) {
  if (gain == Gain::none) return fmt::format("No gain, clipped at {:.3g}.", gather.full_scale());
  const std::string method =
      gain == Gain::balance
          ? "Each trace scaled to its own rms"
          : fmt::format("AGC over {:g} {}", gather.agc_samples() * units.interval, units.time());
  return fmt::format("{}, clipped at {:g} × rms.", method, Gather::kClip);
}

std::string caption_of(const Gather& gather, const Digest& digest, const Units& units) {
  std::string html = describe_choice(gather, digest) + " ";
  for (const GainChoice& choice : kGains) {
    html += element(fmt::format("span class='{}'", choice.id),
                    describe_gain(gather, units, choice.gain));
  }
  html += gather.shows_size_only() ? " White is zero, and black is large in either sign."
                                   : " Black is positive.";
  if (gather.step() > 1) {
    html += fmt::format(" A row holds the largest of {} samples.", grouped(gather.step()));
  }
  if (has_wiggles(gather)) html += " Each curve is scaled to its own peak.";
  if (units.known && !gather.delay_ms()) {
    html += " The delays differ too much to draw, so time counts from each trace’s first sample.";
  }
  return html;
}

std::string shot_figure(const Side& side) {
  const Digest& digest = *side.digest;
  if (digest.traces == 0) {
    return wrap("figure", element("h3", side.name) + element("figcaption", "No traces."));
  }
  const Units units(digest.interval_us);
  const Gather gather(digest);
  const Axis across = column_axis(gather);
  const Axis down = time_axis(gather, units);
  Chart chart(across, down, offset_axis(gather.columns(), across));
  for (const GainChoice& choice : kGains) {
    chart.picture(gather.png(choice.gain),
                  choice.id + std::string(has_wiggles(gather) ? " faint" : ""));
  }
  if (has_wiggles(gather)) draw_wiggles(gather, down, chart);
  const bool is_numbered = digest.drawn_shot.shot != 0 || digest.highest_shot > 0;
  const std::string shot =
      is_numbered && !gather.spans_shots() ? fmt::format(": shot {}", digest.drawn_shot.shot) : "";
  return chart.figure("shot-" + side.style, side.name + shot, caption_of(gather, digest, units));
}

}  // namespace

// The style sheet shows the picture whose button is checked, which needs no script.
std::string shot_section(const std::vector<Side>& sides) {
  std::string html = "Display gain";
  for (const GainChoice& choice : kGains) {
    html += fmt::format("<input type='radio' name='gain' id='{0}'{1}><label for='{0}'>{2}</label>",
                        choice.id, choice.gain == Gain::agc ? " checked" : "", choice.label);
  }
  html += "<input type='checkbox' id='large'><label for='large'>Enlarge</label>\n";
  std::string figures;
  for (const Side& side : sides) figures += shot_figure(side);
  html += wrap("div class='row'", figures);
  html += wrap("p class='note'",
               "<i class='dead'></i>Dead or all zero<i class='bad'></i>Not finite"
               "<i class='absent'></i>No sample");
  return section("shot", "Shot record", html);
}

}  // namespace lagwise::qc
