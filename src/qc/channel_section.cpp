#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "qc/figures.hpp"
#include "qc/markup.hpp"

namespace lagwise::qc {
namespace {

constexpr Index kMostRows = 30;

/// "channel 7", by whatever its headers give.
std::string channel_name(const TraceName& name) {
  if (name.line != 0) return fmt::format("receiver {}/{}", name.line, name.point);
  if (name.point != 0) return fmt::format("receiver {}", name.point);
  return name.channel != 0 ? fmt::format("channel {}", name.channel) : "trace " + name.label;
}

const char* name_of(Symptom symptom) {
  constexpr std::array kNames = {"Stuck", "Clipped", "Spiky", "Humming", "Strong", "Weak"};
  return kNames[static_cast<int>(symptom)];
}

/// What follows a channel's name in a sentence.
std::string describe(const Diagnosis& diagnosis) {
  const double severity = diagnosis.severity;
  switch (diagnosis.symptom) {
    case Symptom::stuck:
      return fmt::format("holds one value for {:.0f}% of the record", 100 * severity);
    case Symptom::clipped:
      return fmt::format("is clipped in {:.2g}% of its samples", std::min(100 * severity, 99.0));
    case Symptom::spiky:
      return fmt::format("has a spike of {} times the samples around it",
                         grouped(std::llround(severity)));
    case Symptom::humming:
      return fmt::format("hums at {} Hz, with {:.0f}% of its power", diagnosis.hertz,
                         100 * severity);
    default:
      return fmt::format("is {:.0f} dB {} than its neighbours", severity,
                         diagnosis.symptom == Symptom::strong ? "stronger" : "weaker");
  }
}

std::string example_figure(const Channels& channels, const Units& units) {
  std::vector<std::pair<const Strip*, std::string>> strips;
  for (const auto& [symptom, example] : channels.examples) {
    for (const auto& [key, strip] : example.entries()) {
      strips.emplace_back(&strip,
                          fmt::format("{}: trace {}, shot {}, channel {}", name_of(symptom),
                                      strip.name.label, strip.name.shot, strip.name.channel));
    }
  }
  if (strips.empty()) return "";
  return wrap("div class='row'",
              strip_chart(strips, units)
                  .figure("suspect-traces", "The worst trace of each kind, as read", ""));
}

std::string damage_note(const Damage& damage) {
  std::string text;
  for (const auto& [key, count] : damage.worst()) {
    text += fmt::format("{}{} ({} of {})", text.empty() ? "" : ", ", count.shot, grouped(count.bad),
                        grouped(count.traces));
  }
  if (damage.worst().size() < 2) return "";
  return element(
      "p class='note'",
      "The shots with the most dead, non-finite, stuck, clipped, spiky or humming traces: " + text +
          ".");
}

}  // namespace

Verdict judge_channels(const Channels& channels, const Damage& damage, const Units& units) {
  std::vector<const Suspect*> suspects;
  std::set<Channels::Key> distinct;
  for (const auto& [key, suspect] : channels.suspects().entries()) {
    suspects.push_back(&suspect);
    distinct.insert(key.first);
  }
  if (suspects.empty()) return {tile("0", "Suspect channels", "good")};
  std::ranges::stable_sort(suspects, {}, [](const Suspect* suspect) {
    return std::tuple(-suspect->traces, suspect->diagnosis.symptom, -suspect->diagnosis.severity);
  });

  std::vector<std::vector<std::string>> rows{
      {"", "Symptom", "Traces", "At worst it", "In shot", "Input trace"}};
  const Index listed = std::min(std::ssize(suspects), kMostRows);
  for (const Suspect* suspect : std::span(suspects).first(listed)) {
    const TraceName& worst = suspect->worst;
    rows.push_back({escaped(capitalised(channel_name(worst))), name_of(suspect->diagnosis.symptom),
                    grouped(suspect->traces), describe(suspect->diagnosis),
                    std::to_string(worst.shot), escaped(worst.label)});
  }
  const std::string at_least = channels.suspects().is_full() ? "At least " : "";
  const std::string caption = listed == std::ssize(suspects)
                                  ? ""
                                  : fmt::format("The {} findings with the most traces, of {}",
                                                listed, grouped(std::ssize(suspects)));
  return {tile(at_least + grouped(std::ssize(distinct)),
               fmt::format("{} {} {}",
                           distinct.size() == 1 ? "Suspect channel:" : "Suspect channels. First,",
                           channel_name(suspects[0]->worst), describe(suspects[0]->diagnosis)),
               "warn"),
          section("channels", "Suspect channels",
                  table("suspects", caption, rows) + damage_note(damage) +
                      example_figure(channels, units))};
}

}  // namespace lagwise::qc
