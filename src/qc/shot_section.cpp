#include <fmt/format.h>

#include <algorithm>

#include "qc/figures.hpp"
#include "qc/markup.hpp"
#include "qc/shot_figure.hpp"

namespace lagwise::qc {
namespace {

constexpr Index kFewestInShot = 12;
constexpr const char* kLegend =
    "<i class='dead'></i>Dead or all zero<i class='bad'></i>Not finite<i class='absent'></i>No "
    "sample";

/// One shot at each stage.
struct ShotView {
  std::int32_t number = 0;
  std::vector<DrawnShot> stages;
  /// The measures by which it is the worst, such as "phase, force".
  std::string worst;
};

DrawnShot first_shot(const Digest& digest) {
  const ShotRank& first = digest.drawn_shot;
  DrawnShot shot{.traces = digest.traces_in_drawn_shot, .is_auxiliary = first.auxiliary};
  for (const auto& [key, column] : digest.columns.entries()) {
    const ShotRank& rank = std::get<ShotRank>(key);
    if (rank.auxiliary != first.auxiliary || rank.unwanted != first.unwanted) break;
    if (rank != first && shot.traces >= kFewestInShot) break;
    shot.spans_shots = rank != first;
    shot.columns.push_back(&column);
    const auto& openings = digest.openings.entries();
    if (const auto found = openings.find(key); found != openings.end())
      shot.openings.push_back(&found->second);
  }
  for (const auto& [key, strip] : digest.strips.entries()) {
    if (key.first.shot == first.shot) shot.auxiliary.push_back(&strip);
  }
  return shot;
}

DrawnShot further_shot(const Digest& digest, Reason reason, const Digest::Claim& claim) {
  DrawnShot shot;
  if (!digest.further.contains(reason) || !digest.further.at(reason).entries().contains(claim))
    return shot;
  const FurtherShot& kept = digest.further.at(reason).entries().at(claim);
  shot.traces = kept.traces;
  for (const auto& [key, column] : kept.columns.entries()) shot.columns.push_back(&column);
  for (const auto& [key, strip] : kept.auxiliary.entries()) shot.auxiliary.push_back(&strip);
  return shot;
}

/// Adds the view, unless its shot has one.
void add_view(std::vector<ShotView>& views, std::vector<DrawnShot> stages, std::string_view worst) {
  const std::int32_t number = stages[0].columns[0]->name.shot;
  auto view = std::ranges::find(views, number, &ShotView::number);
  if (view == views.end()) view = views.insert(view, {number, std::move(stages)});
  if (!view->worst.empty() && !worst.empty()) view->worst += ", ";
  view->worst += worst;
}

// The first, and the worst by five measures. The style sheet has a rule for each.
std::vector<ShotView> choose_views(const std::vector<Side>& sides, const Damage& damage) {
  constexpr std::array kMeasures = {"pilot", "phase", "distortion", "force"};
  constexpr std::size_t kEnoughViews = 4;
  const Digest& input = *sides[0].digest;
  std::vector<ShotView> views{{input.drawn_shot.shot}};
  for (const Side& side : sides) views[0].stages.push_back(first_shot(*side.digest));
  for (const auto& [reason, best] : input.further) {
    if (best.entries().empty()) continue;
    std::vector<DrawnShot> stages;
    stages.reserve(sides.size());
    for (const Side& side : sides) {
      stages.push_back(further_shot(*side.digest, reason, best.entries().begin()->first));
    }
    if (reason < Reason::chance && !stages[0].columns.empty()) {
      add_view(views, std::move(stages), kMeasures[static_cast<int>(reason)]);
    } else if (stages[0].traces >= kFewestInShot && views.size() < kEnoughViews) {
      add_view(views, std::move(stages), "");
    }
  }
  for (const auto& [key, piece] : damage.drawn()) {
    DrawnShot shot{.traces = piece.count.traces};
    for (const auto& [place, sketch] : piece.sketches.entries()) shot.columns.push_back(&sketch);
    if (shot.traces >= kFewestInShot) add_view(views, {shot}, "channels");
  }
  std::ranges::sort(views.begin() + 1, views.end(), {}, &ShotView::number);
  return views;
}

const char* name_of(formats::Role role) {
  using enum formats::Role;
  switch (role) {
    case time_break:
      return "time break";
    case uphole:
      return "uphole";
    case sweep:
      return "sweep";
    case timing:
      return "timing";
    case water_break:
      return "water break";
    case reaction_mass:
      return "reaction mass";
    case baseplate:
      return "baseplate";
    case ground_force:
      return "ground force";
    case reference:
      return "reference";
    default:
      return "other";
  }
}

std::string auxiliary_figure(const DrawnShot& shot, const Side& side, const std::string& suffix) {
  if (shot.auxiliary.empty()) return "";
  std::vector<std::pair<const Strip*, std::string>> strips;
  for (const Strip* strip : shot.auxiliary) {
    const TraceName& name = strip->name;
    strips.emplace_back(
        strip, fmt::format("Trace {}, channel {}: {} (code {})", name.label, name.channel,
                           name_of(formats::TraceInfo{.code = name.code}.role()), name.code));
  }
  const std::string count =
      strips.size() == kMostStrips ? fmt::format("Up to {} are drawn. ", kMostStrips) : "";
  return wrap("div class='row'", strip_chart(strips, Units(side.digest->interval_us))
                                     .figure("auxiliary" + suffix, "Auxiliary traces, as read",
                                             count + "Each is scaled to its own peak."));
}

std::string button(std::string_view group, std::string_view id, bool is_checked,
                   std::string_view text) {
  return fmt::format("<input type='radio' name='{0}' id='{1}'{2}><label for='{1}'>{3}</label>",
                     group, id, is_checked ? " checked" : "", escaped(text));
}

}  // namespace

// The style sheet shows the pictures whose buttons are checked, which needs no script.
std::string shot_section(const std::vector<Side>& sides, const Damage& damage) {
  const std::vector<ShotView> views = choose_views(sides, damage);
  std::string html = views.size() > 1 ? element("span class='choice'", "Shot") : "";
  std::string pictures;
  for (std::size_t i = 0; i < views.size(); ++i) {
    const ShotView& view = views[i];
    const std::string id = fmt::format("view{}", i + 1);
    const std::string suffix = i == 0 ? "" : fmt::format("-{}", i + 1);
    if (views.size() > 1) {
      html += button(
          "view", id, i == 0,
          std::to_string(view.number) + (view.worst.empty() ? "" : " (worst " + view.worst + ")"));
    }
    std::string figures;
    for (std::size_t stage = 0; stage < view.stages.size(); ++stage) {
      figures += shot_figures(view.stages[stage], sides[stage], suffix);
    }
    pictures += wrap(fmt::format("div class='{}'", id),
                     wrap("div class='row shots'", figures) + wrap("p class='note'", kLegend) +
                         auxiliary_figure(view.stages[0], sides[0], suffix));
  }
  html += (views.size() > 1 ? "<br>" : "") + element("span class='choice'", "Display gain");
  for (const GainChoice& choice : kGains)
    html += button("gain", choice.id, choice.gain == Gain::agc, choice.label);
  html += "<input type='checkbox' id='large'><label for='large'>Enlarge</label>\n" + pictures;
  return section("shot", "Shot records", html);
}

}  // namespace lagwise::qc
