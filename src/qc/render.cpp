#include "qc/render.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "formats/format.hpp"
#include "qc/markup.hpp"
#include "qc/sections.hpp"
#include "qc/templates.hpp"

namespace lagwise::qc {
namespace {

constexpr std::size_t kMostWarnings = 20;

/// Such as "Stacked, correlated and deconvolved".
std::string list_steps(const JobSummary& summary, std::string StepSummary::* word,
                       const char* if_none) {
  std::string text;
  for (const StepSummary& step : summary.steps) {
    if (!text.empty()) text += &step == &summary.steps.back() ? " and " : ", ";
    text += step.*word;
  }
  return text.empty() ? if_none : capitalised(text);
}

std::string name_inputs(const Account& account, bool with_folders) {
  if (account.inputs.empty()) return "arrays";
  std::string name = account.inputs[0];
  if (name == formats::kStandardStream) name = "standard input";
  if (!with_folders) name = std::filesystem::path(name).filename().string();
  const Index more = std::ssize(account.inputs) - 1;
  return more == 0 ? name : name + " and " + counted(more, "more file");
}

std::string lengths_of(const Digest& digest) {
  if (digest.traces == 0) return "0";
  return (digest.shortest < digest.longest ? grouped(digest.shortest) + "–" : "") +
         grouped(digest.longest);
}

std::string trace_tiles(const Evidence& evidence, bool has_output) {
  const Digest& before = evidence.before;
  const Digest& after = evidence.after;
  const auto change = [&](const std::string& from, const std::string& to) {
    return has_output && from != to ? from + " → " + to : from;
  };
  std::string shots;
  if (before.lowest_shot < before.highest_shot) {
    shots = fmt::format(", shots {} to {}", before.lowest_shot, before.highest_shot);
  }
  if (before.auxiliary > 0) shots += fmt::format(", {} auxiliary", grouped(before.auxiliary));
  std::string interval = "an unknown interval";
  if (before.interval_us) {
    const auto in_ms = [](double us) { return fmt::format("{:g}", us / 1000); };
    interval =
        change(in_ms(*before.interval_us), in_ms(after.interval_us.value_or(*before.interval_us))) +
        " ms";
  }
  const Index dead = before.count_of(Health::marked_dead) + before.count_of(Health::all_zero);
  const Index spoilt = before.count_of(Health::not_finite);
  const Index spoilt_after = after.count_of(Health::not_finite);
  return tile(change(grouped(before.traces), grouped(after.traces)),
              (before.traces == 1 ? "Trace" : "Traces") + shots) +
         tile(change(lengths_of(before), lengths_of(after)), "Samples, at " + interval) +
         tile(grouped(dead),
              has_output ? "Dead or all-zero input traces" : "Dead or all-zero traces",
              dead > 0 ? "warn" : "good") +
         tile(change(grouped(spoilt), grouped(spoilt_after)), "Traces with NaN or infinity",
              spoilt + spoilt_after > 0 ? "bad" : "good");
}

// A run whose spot check fails ends there, and has no page.
std::string spot_check_tile(const JobSummary& summary) {
  if (summary.steps.empty()) return "";
  if (summary.checked_outputs() == 0) return tile("Not made", "Spot check: no output to recompute");
  return tile(
      "Passed",
      fmt::format("Spot check of {} in float64: worst error {:.2g}% of its bound",
                  counted(summary.checked_outputs(), "output"), 100 * summary.worst_error()),
      "good");
}

std::string warning_section(const JobSummary& summary) {
  std::string html;
  for (const JobCount& count : summary.counts) {
    if (count.is_warning) html += element("li", count.message);
  }
  for (std::size_t i = 0; i < std::min(summary.warnings.size(), kMostWarnings); ++i) {
    html += element("li", summary.warnings[i]);
  }
  if (summary.warnings.size() > kMostWarnings) html += element("li", "and more");
  return html.empty() ? "" : section("warnings", "Warnings", wrap("ul", html));
}

Facts parameters_of(const Evidence& evidence, const Account& account, const JobSummary& summary) {
  Facts facts{{"Input", name_inputs(account, true)},
              {"Input format", evidence.format},
              {"Output", summary.output}};
  for (const StepSummary& step : summary.steps) {
    facts.insert(facts.end(), step.settings.begin(), step.settings.end());
  }
  for (const JobCount& count : summary.counts) {
    if (!count.is_warning) facts.emplace_back(capitalised(count.name), capitalised(count.message));
  }
  facts.insert(facts.end(), account.parameters.begin(), account.parameters.end());
  return facts;
}

// All that may differ between two runs of one job.
Facts run_of(const Account& account, const JobSummary& summary) {
  Facts facts;
  if (!summary.device.empty()) {
    facts = {{"Device", summary.device}, {"Time", fmt::format("{:.2f} s", summary.seconds)}};
  }
  facts.emplace_back("Version", "lagwise " LAGWISE_VERSION);
  if (!account.command_line.empty()) facts.emplace_back("Command", account.command_line);
  return facts;
}

}  // namespace

std::string render(const Evidence& evidence, const Account& account, const JobSummary& summary) {
  const bool has_output = account.command != "info";
  std::string title = name_inputs(account, false);
  std::vector<Side> sides{{"after", "As read", &evidence.before}};
  if (has_output) {
    title = list_steps(summary, &StepSummary::name, "Conversion") + " of " + title;
    sides = {{"before", "Input", &evidence.before, evidence.pilot.has_value()},
             {"after", list_steps(summary, &StepSummary::done, "Output"), &evidence.after}};
  }
  std::string sections = warning_section(summary);
  std::string tiles = trace_tiles(evidence, has_output);
  if (evidence.before.traces > 0) {
    const Units units(evidence.before.interval_us);
    sections += shot_section(sides, evidence.damage);
    for (const Verdict& verdict :
         {judge_channels(evidence.channels, evidence.damage, units), judge_pilots(evidence.sources),
          judge_vibrators(evidence.sources, units)}) {
      tiles += verdict.tile;
      sections += verdict.section;
    }
    sections += spectrum_sections(evidence, sides) + trace_section(sides);
  }
  const Facts parameters =
      has_output ? parameters_of(evidence, account, summary) : account.parameters;
  const std::string text_header =
      evidence.text_header.empty()
          ? ""
          : section("text-header", "The input’s text header", element("pre", evidence.text_header));
  return fmt::format(fmt::runtime(kPageTemplate), fmt::arg("style", kStyleSheet),
                     fmt::arg("title", escaped(account.title.empty() ? title : account.title)),
                     fmt::arg("tiles", tiles + spot_check_tile(summary)),
                     fmt::arg("sections", sections),
                     fmt::arg("parameters", fact_table("Parameters", parameters)),
                     fmt::arg("run", fact_table("This run", run_of(account, summary))),
                     fmt::arg("text_header", text_header));
}

}  // namespace lagwise::qc
