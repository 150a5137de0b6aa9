#include <fmt/format.h>

#include <algorithm>

#include "qc/figures.hpp"
#include "qc/markup.hpp"

namespace lagwise::qc {
namespace {

using survey::MeanAndPeak;
using survey::VibratorQuality;
using survey::VibratorWindow;

/// How a measure is drawn.
struct Plot {
  std::string id;
  std::string heading;
  std::string axis_title;
  /// Multiplies the measure. The rest is in the axis's unit.
  double factor = 1;
  double ideal = 0;
  /// The axis covers at least this, so that a sound survey looks flat.
  double lowest = 0;
  double highest = 0;
  std::vector<double> limits;
};

std::string vibrator_style(int vibrator) { return fmt::format("vibrator{}", vibrator + 1); }

std::string draw(const Plot& plot, const Axis& across, const std::map<int, Series>& curves,
                 const std::string& caption) {
  double lowest = plot.lowest;
  double highest = plot.highest;
  for (const auto& [vibrator, curve] : curves) {
    for (const double value : curve.values) {
      if (!std::isfinite(value)) continue;
      lowest = std::min(lowest, value);
      highest = std::max(highest, value);
    }
  }
  const double margin = (highest - lowest) / 12;
  Chart chart(across, Axis::numbered(plot.axis_title, highest + margin, lowest - margin, 6));
  for (const double limit : plot.limits) chart.limit(limit);
  for (const auto& [vibrator, curve] : curves) {
    chart.curve(curve, vibrator_style(vibrator));
    constexpr std::size_t kMostDots = 80;
    if (curve.values.size() <= kMostDots) chart.dots(curve, "dots " + vibrator_style(vibrator));
  }
  return chart.figure(plot.id, plot.heading, caption);
}

// Shots stand at even distances in the input's order, whatever their numbers.
std::string trend_figure(const Sources& sources, Measure measure, const Plot& plot) {
  const Index count = std::ssize(sources.trend.bins());
  const Index tick_step = std::llround(round_step(std::max(count / 6.0, 1.0)));
  Axis across{"Shot", -0.5, count - 0.5};
  std::map<int, Series> curves;
  Index most_shots = 0;
  Index place = 0;
  for (const auto& [index, bin] : sources.trend.bins()) {
    if (place % tick_step == 0)
      across.ticks.push_back({static_cast<double>(place), std::to_string(bin.first.second)});
    most_shots = std::max(most_shots, bin.shots);
    for (const auto& [key, range] : bin.ranges) {
      if (key.first != measure) continue;
      const double low = range.first * plot.factor;
      const double high = range.second * plot.factor;
      curves[key.second].values.resize(count, NAN);
      curves[key.second].values[place] = plot.ideal - low > high - plot.ideal ? low : high;
    }
    ++place;
  }
  if (curves.empty()) return "";
  return draw(plot, across, curves,
              most_shots > 1
                  ? fmt::format("Each point is the worst of up to {} shots.", grouped(most_shots))
                  : "");
}

std::string marked(const std::string& html, bool is_faulty) {
  return is_faulty ? wrap("mark", html) : html;
}

std::string pair_cell(const MeanAndPeak& value, const MeanAndPeak& limit, double factor,
                      const char* unit) {
  const auto part = [&](double MeanAndPeak::* which) {
    return marked(fmt::format("{:.1f}{}", factor * value.*which, unit),
                  value.*which > limit.*which);
  };
  return part(&MeanAndPeak::mean) + " / " + part(&MeanAndPeak::peak);
}

/// The worst sweeps by any measure, and what they are worst at.
class Ranking {
 public:
  struct Entry {
    const VibratorRow* row;
    /// Null unless it is the very worst by some measure.
    const std::vector<double>* force;
  };

  explicit Ranking(const Sources& sources) : sources_(sources), median_(sources.median_force()) {
    std::map<std::pair<Index, int>, Entry> distinct;
    for (const auto& [reason, rows] : sources.worst_sweeps) {
      const auto& forces = sources.worst_forces.at(reason).entries();
      for (const auto& [key, row] : rows.entries()) {
        Entry& entry = distinct.try_emplace({key.first.second, key.second}, Entry{&row, nullptr})
                           .first->second;
        if (forces.contains(key)) entry.force = &forces.at(key);
      }
    }
    for (const auto& [key, entry] : distinct) entries_.push_back(entry);
    std::ranges::stable_sort(entries_, std::greater(),
                             [&](const Entry& entry) { return excess(entry.row->quality); });
  }

  const std::vector<Entry>& entries() const { return entries_; }
  /// Turns a force into per cent of the median.
  double force_factor() const { return median_ > 0 ? 100 / median_ : 0; }

  /// Empty if it is within the limits.
  std::string faults(const VibratorQuality& quality) const {
    if (quality.force.mean == 0) return "no force";
    std::string text;
    for (const auto& [is_faulty, words] :
         {std::pair(phase_excess(quality) > 1, "out of phase"),
          std::pair(sources_.is_weak(quality.force.mean), "weak"),
          std::pair(distortion_excess(quality) > 1, "distorted")}) {
      if (is_faulty) text += std::string(text.empty() ? "" : ", ") + words;
    }
    return text;
  }

 private:
  double excess(const VibratorQuality& quality) const {
    if (quality.force.mean == 0) return INFINITY;
    const double lack = (1 - quality.force.mean / median_) / (1 - kLeastForce);
    return std::max({phase_excess(quality), distortion_excess(quality), lack});
  }

  const Sources& sources_;
  double median_;
  std::vector<Entry> entries_;
};

std::string name_of(const VibratorRow& row) {
  return fmt::format("shot {}, vibrator {}", row.shot, row.vibrator + 1);
}

std::string vibrator_table(const Sources& sources, const Ranking& ranking) {
  constexpr std::size_t kFewestRows = 3;
  std::vector<std::vector<std::string>> rows{{"Shot", "Vibrator", "Channel", "Phase, mean / peak",
                                              "Mean force", "Distortion, mean / peak", ""}};
  for (const auto& [row, force] : ranking.entries()) {
    const VibratorQuality& quality = row->quality;
    const std::string faults = ranking.faults(quality);
    if (faults.empty() && rows.size() > kFewestRows) continue;
    rows.push_back(
        {std::to_string(row->shot), std::to_string(row->vibrator + 1), std::to_string(row->channel),
         quality.force.mean > 0 ? pair_cell(quality.phase_degrees, kPhaseLimit, 1, "°") : "–",
         marked(fmt::format("{:.0f}%", quality.force.mean * ranking.force_factor()),
                sources.is_weak(quality.force.mean)),
         quality.distortion ? pair_cell(*quality.distortion, kDistortionLimit, 100, "%") : "–",
         faults.empty() ? "Within limits" : capitalised(faults)});
  }
  return table("worst-vibrators", "The worst sweeps", rows);
}

std::string sweep_figures(const Ranking& ranking, const Ranking::Entry& entry, const Units& units,
                          const std::string& suffix) {
  const VibratorRow& row = *entry.row;
  const std::vector<VibratorWindow>& windows = row.quality.windows;
  const double step = survey::VibratorMeter::kWindowSeconds;
  const auto figure = [&](const Plot& plot, const auto& measure) {
    Series curve{windows[0].seconds, step};
    for (const VibratorWindow& window : windows) {
      curve.values.resize(std::llround((window.seconds - curve.first) / step), NAN);
      curve.values.push_back(plot.factor * std::optional<double>(window.*measure).value_or(NAN));
    }
    return draw(plot, time_axis(0, windows.back().seconds + step / 2, units, 6),
                {{std::min(row.vibrator, ShotBin::kMostVibrators - 1), curve}}, "");
  };
  const double phase = kPhaseLimit.peak;
  std::string html =
      figure({"sweep-phase" + suffix, "Phase", "Lead (°)", 1, 0, -phase, phase, {-phase, phase}},
             &VibratorWindow::phase_degrees) +
      figure({"sweep-force" + suffix, "Force", "% of median", ranking.force_factor(), 100, 0, 100},
             &VibratorWindow::force);
  if (row.quality.distortion) {
    const double limit = 100 * kDistortionLimit.peak;
    html += figure({"sweep-distortion" + suffix, "Distortion", "%", 100, 0, 0, limit, {limit}},
                   &VibratorWindow::distortion);
  }
  const std::string faults = ranking.faults(row.quality);
  return element("h3 class='part'",
                 fmt::format("{}, for each half second{}", capitalised(name_of(row)),
                             faults.empty() ? "" : ": " + faults)) +
         wrap("div class='row thirds'", html) +
         wrap("div class='row'",
              frequency_time_figure("sweep-frequency-time" + suffix,
                                    "Its ground force in frequency and time", *entry.force, units));
}

std::string vibrator_note(const Sources& sources) {
  std::string html;
  int vibrators = 0;
  bool has_distortion = false;
  for (const auto& [key, range] : sources.trend.total().ranges) {
    vibrators = std::max(vibrators, key.second + 1);
    has_distortion |= key.first == Measure::distortion;
  }
  for (int i = 0; i < vibrators; ++i) {
    html += fmt::format("<i class='{}'></i>Vibrator {}{}", vibrator_style(i), i + 1,
                        i + 1 == ShotBin::kMostVibrators ? " and later ones" : "");
  }
  html += fmt::format(
      "<br>The fundamental of each ground force against its reference. Dashed lines are the "
      "limits. "
      "The median force is {:.4g}.",
      sources.median_force());
  if (sources.has_coded_phases)
    html += " The phases are coded, so each sweep’s mean rotation is left out.";
  if (!has_distortion && sources.median_force() > 0) {
    html +=
        " Distortion cannot be measured: the reference is pseudo-random, or its harmonics lie "
        "beyond the Nyquist frequency.";
  }
  return wrap("p class='note'", html);
}

}  // namespace

Verdict judge_pilots(const Sources& sources) {
  if (sources.pilots == 0) return {};
  std::vector<std::vector<std::string>> rows{{"Shot", "Likeness", "Lag", "Phase", ""}};
  for (const auto& [claim, row] : sources.worst_pilots.entries()) {
    rows.push_back({std::to_string(row.shot), fmt::format("{:.3f}", row.likeness.likeness),
                    with_sign(row.likeness.lag_ms, 2) + " ms",
                    with_sign(row.likeness.phase_degrees, 1) + "°",
                    marked(row.is_refused ? "Not the sweep" : "The sweep", row.is_refused)});
  }
  const std::string html =
      element(
          "p class='note'",
          "Each shot’s pilot against its recorded reference, or else against the usual pilot.") +
      wrap("div class='row thirds'",
           trend_figure(sources, Measure::likeness,
                        {"pilot-likeness", "Likeness", "Coefficient", 1, 1, 0.9, 1}) +
               trend_figure(sources, Measure::lag, {"pilot-lag", "Lag", "ms", 1, 0, -2, 2}) +
               trend_figure(sources, Measure::pilot_phase,
                            {"pilot-phase", "Phase", "Degrees", 1, 0, -10, 10})) +
      table("worst-pilots", "The least alike", rows);
  const PilotRow& worst = sources.worst_pilots.entries().begin()->second;
  return {
      sources.refused_pilots > 0
          ? tile(grouped(sources.refused_pilots) + " of " + grouped(sources.pilots),
                 fmt::format("Pilots are not the sweep. The worst is shot {}", worst.shot), "bad")
          : tile(fmt::format("{:.3f}", worst.likeness.likeness),
                 fmt::format("Lowest likeness of pilot and sweep, in {}",
                             counted(sources.pilots, "shot")),
                 "good"),
      section("pilots", "Is each pilot the sweep?", html)};
}

Verdict judge_vibrators(const Sources& sources, const Units& units) {
  if (sources.sweeps == 0) return {};
  const Ranking ranking(sources);
  const double distortion = 100 * kDistortionLimit.mean;
  std::string html = vibrator_note(sources) +
                     wrap("div class='row thirds'", trend_figure(sources, Measure::phase,
                                                                 {"vibrator-phase",
                                                                  "Mean phase error",
                                                                  "Degrees",
                                                                  1,
                                                                  0,
                                                                  0,
                                                                  kPhaseLimit.mean,
                                                                  {kPhaseLimit.mean}}) +
                                                        trend_figure(sources, Measure::force,
                                                                     {"vibrator-force",
                                                                      "Mean force",
                                                                      "% of median",
                                                                      ranking.force_factor(),
                                                                      100,
                                                                      100 * kLeastForce,
                                                                      100,
                                                                      {100 * kLeastForce}}) +
                                                        trend_figure(sources, Measure::distortion,
                                                                     {"vibrator-distortion",
                                                                      "Mean distortion",
                                                                      "%",
                                                                      100,
                                                                      0,
                                                                      0,
                                                                      distortion,
                                                                      {distortion}})) +
                     vibrator_table(sources, ranking);
  int drawn = 0;
  for (const Ranking::Entry& entry : ranking.entries()) {
    if (entry.force == nullptr || (drawn > 0 && ranking.faults(entry.row->quality).empty()))
      continue;
    ++drawn;
    html += sweep_figures(ranking, entry, units, drawn == 1 ? "" : fmt::format("-{}", drawn));
  }
  const Index faulty = sources.faulty_sweeps();
  const VibratorRow& worst = *ranking.entries()[0].row;
  return {
      tile(grouped(faulty) + " of " + grouped(sources.sweeps),
           faulty == 0 ? "Vibrator sweeps out of limits"
                       : fmt::format("Vibrator sweeps out of limits. {}: {}",
                                     capitalised(name_of(worst)), ranking.faults(worst.quality)),
           faulty == 0 ? "good" : "warn"),
      section("vibrators", "Vibrators", html)};
}

}  // namespace lagwise::qc
