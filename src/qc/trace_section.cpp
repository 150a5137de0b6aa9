#include <fmt/format.h>

#include <algorithm>

#include "qc/chart.hpp"
#include "qc/markup.hpp"
#include "qc/sections.hpp"

namespace lagwise::qc {
namespace {

const char* name_of(Health fault) {
  if (fault == Health::marked_dead) return "Marked dead";
  return fault == Health::all_zero ? "All zero" : "Not finite";
}

double mean_level(const LevelBin& bin) {
  return static_cast<double>(bin.sum) / std::max<Index>(bin.live, 1);
}

std::string level_figure(const Side& side) {
  const Bins<LevelBin>& levels = side.digest->levels;
  if (levels.bins().empty()) return "";
  const LevelBin total = levels.total();
  const auto in_db = [&](double level) {
    return (level - mean_level(total)) / LevelBin::kUnitsPerDb;
  };
  const Index bins = levels.bins().rbegin()->first + 1;
  const auto width = static_cast<double>(levels.width());
  Series mean{(width + 1) / 2, width, std::vector<double>(bins, NAN)};
  Series lowest = mean;
  Series highest = mean;
  std::vector<double> dead;
  std::vector<double> not_finite;
  for (const auto& [index, bin] : levels.bins()) {
    if (bin.worst != Health::live) {
      (bin.worst == Health::not_finite ? not_finite : dead).push_back(mean.first + index * width);
    }
    if (bin.live == 0) continue;
    mean.values[index] = in_db(mean_level(bin));
    lowest.values[index] = in_db(bin.lowest);
    highest.values[index] = in_db(bin.highest);
  }

  constexpr double kMarginDb = 3;
  const double top = total.live > 0 ? in_db(total.highest) : 0;
  const double bottom = total.live > 0 ? in_db(total.lowest) : 0;
  const double margin = kMarginDb + (top - bottom) / 12;
  Chart chart(Axis::numbered("Trace", 0.5, bins * width + 0.5, 6, 1),
              Axis::numbered("Rms (dB)", top + margin, bottom - margin, 6));
  if (width > 1) chart.band(lowest, highest, "band " + side.style);
  chart.curve(mean, side.style);
  chart.marks(dead, "dead");
  chart.marks(not_finite, "bad");
  std::string caption = "No trace is live.";
  if (total.live > 0) {
    caption = fmt::format("0 dB is {:.4g}, the geometric mean.",
                          std::pow(10, mean_level(total) / LevelBin::kUnitsPerDb / 20));
  }
  if (width > 1) {
    caption +=
        fmt::format(" Each point is the mean and range of {} traces.", grouped(levels.width()));
  }
  if (!dead.empty() || !not_finite.empty()) caption += " Bad traces are marked along the top.";
  return chart.figure("levels-" + side.style, side.name, caption);
}

std::string trace_row(const std::string& what, const TraceName& name) {
  return fmt::format("<tr><td>{}</td><td>{}</td><td>{}</td><td>{}</td><td>{}</td></tr>\n", what,
                     escaped(name.label), name.shot, name.channel, name.offset);
}

std::string trace_table(const Side& side) {
  const Digest& digest = *side.digest;
  std::string counts;
  std::string rows;
  for (const Health fault : kFaults) {
    counts += fmt::format("{}: {}. ", name_of(fault), grouped(digest.count_of(fault)));
    if (digest.count_of(fault) == 0) continue;
    const auto& named = digest.faults.at(fault).first.entries();
    const std::string label = fmt::format(
        "<i class='{}'></i>{}", fault == Health::not_finite ? "bad" : "dead", name_of(fault));
    for (const auto& [number, name] : named) rows += trace_row(label, name);
    if (const Index more = digest.count_of(fault) - std::ssize(named); more > 0) {
      rows += wrap("tr", element("th colspan='5'", fmt::format("and {} more", grouped(more))));
    }
  }
  const double mean = mean_level(digest.levels.total());
  for (const auto& [key, name] : digest.strongest.entries()) {
    rows += trace_row(
        fmt::format("Strongest, {:+.1f} dB", (-key.first - mean) / LevelBin::kUnitsPerDb), name);
  }
  if (!rows.empty()) {
    rows.insert(0, "<tr><th></th><th>Trace</th><th>Shot</th><th>Channel</th><th>Offset</th></tr>");
  }
  return wrap(fmt::format("table id='traces-{}'", side.style), element("caption", counts) + rows);
}

}  // namespace

std::string trace_section(const std::vector<Side>& sides) {
  std::string html;
  for (const Side& side : sides) {
    html += wrap("div", level_figure(side) + trace_table(side));
  }
  return section("traces", "Trace levels and bad traces", wrap("div class='row'", html));
}

}  // namespace lagwise::qc
