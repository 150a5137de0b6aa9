#include "survey/shot_queue.hpp"

#include <algorithm>
#include <cstdint>

namespace lagwise::survey {
namespace {

using options::Option;
using options::Type;

// "7,12-20" or "7,12:20". A range may lack an end.
std::vector<detail::IndexRange> parse_ranges(std::string_view text) {
  std::vector<detail::IndexRange> ranges;
  for (std::string_view part : options::split(text, ',')) {
    while (part.starts_with(' ')) part.remove_prefix(1);
    const std::size_t mark = std::min(part.find(':'), part.find('-', 1));
    const auto number = [](std::string_view digits, Index otherwise) {
      return digits.empty() ? otherwise : options::to_integer(digits, INT32_MIN, INT32_MAX);
    };
    const Index first = number(part.substr(0, mark), INT32_MIN);
    const Index last =
        mark == std::string_view::npos ? first : number(part.substr(mark + 1), INT32_MAX);
    if (part.empty() || last < first) options::refuse_value("ranges such as 7,12-20", text);
    ranges.push_back({first, last + 1});
  }
  return ranges;
}

constexpr Option kRecords{.name = "records",
                          .value = "RANGES",
                          .help = "Take only these field records (FFIDs), such as 7,12-20",
                          .type = Type::text,
                          .check = [](std::string_view text) { parse_ranges(text); }};
constexpr Option kOmitRecords{.name = "omit-records",
                              .value = "RANGES",
                              .help = "Leave out these field records",
                              .type = Type::text,
                              .check = kRecords.check};

bool holds(const std::vector<detail::IndexRange>& ranges, Index number) {
  return std::ranges::any_of(ranges, [&](detail::IndexRange range) {
    return number >= range.begin && number < range.end;
  });
}

}  // namespace

options::OptionGroup shot_options() {
  return {"Shots", {&kRecords, &kOmitRecords, &kSkipBadShots, &kShotTraces}};
}

ShotQueue::ShotQueue(Inputs& inputs, const options::Settings& settings, Hooks hooks)
    : inputs_(inputs),
      on_scan_(std::move(hooks.on_scan)),
      scanner_(inputs, {settings.integer(kShotTraces), std::move(hooks.may_be_cut)}),
      taken_(parse_ranges(settings.text(kRecords))),
      omitted_(parse_ranges(settings.text(kOmitRecords))) {}

std::shared_ptr<Shot> ShotQueue::peek(Index ahead) {
  while (std::ssize(waiting_) <= ahead) {
    std::shared_ptr<Shot> shot = scanner_.next();
    if (!shot) return nullptr;
    shot->is_omitted =
        holds(omitted_, shot->number) || (!taken_.empty() && !holds(taken_, shot->number));
    if (shot->is_omitted && has_kept_last_ && shot->number == 0 && !holds(omitted_, 0)) {
      shot->is_omitted = false;
      doubt(*shot, shot->name +
                       " has no number, and may be part of the chosen record before it; "
                       "number its traces, or pass `omit-records 0`");
    }
    has_kept_last_ = !shot->is_omitted && shot->number != 0;
    if (on_scan_) on_scan_(*shot);
    has_kept_one_ |= !shot->is_omitted;
    // A pipe need not hold what comes before the first record that is wanted.
    if (!has_kept_one_) inputs_.release(shot->end());
    waiting_.push_back(std::move(shot));
  }
  return waiting_[ahead];
}

std::shared_ptr<Shot> ShotQueue::take() {
  std::shared_ptr<Shot> shot = peek(0);
  if (shot) waiting_.pop_front();
  return shot;
}

}  // namespace lagwise::survey
