#include "survey/findings.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace lagwise::survey {
namespace {

constexpr Index kMostNamed = 20;

}  // namespace

std::string grouped(Index number) {
  std::string digits = std::to_string(number);
  const Index sign = number < 0 ? 1 : 0;
  for (Index at = std::ssize(digits) - 3; at > sign; at -= 3) digits.insert(at, 1, ',');
  return digits;
}

void Tally::add(const std::string& label) {
  if (++count_ <= kMostNamed) first_labels_.push_back(label);
}

void Tally::merge(const Tally& later) {
  if (count_ == 0) {
    *this = later;
    return;
  }
  for (const std::string& label : later.first_labels_) add(label);
  count_ += later.count_ - std::ssize(later.first_labels_);
}

std::string Tally::describe() const {
  std::string names;
  for (const std::string& label : first_labels_)
    names.append(names.empty() ? "" : ", ").append(label);
  if (count_ > kMostNamed) names += fmt::format(" and {} more", count_ - kMostNamed);
  return fmt::format("{0} {1}{2} ({1}{2} {3})", count_, noun_, count_ == 1 ? "" : "s", names);
}

JobCount Tally::summarise(const std::string& name) const {
  return {name, count_, fmt::format(fmt::runtime(message_), describe(), grouped(count_)),
          is_warning_};
}

void SpotChecks::merge(const SpotChecks& other) {
  outputs += other.outputs;
  worst = std::max(worst, other.worst);
}

void Findings::add(const CountKind& kind, const std::string& label) {
  auto found = counts.find(kind.name);
  if (found == counts.end()) found = counts.emplace(kind.name, Tally(kind)).first;
  found->second.add(label);
}

Tally Findings::of(const CountKind& kind) const {
  const auto found = counts.find(kind.name);
  return found == counts.end() ? Tally(kind) : found->second;
}

void Findings::merge(const Findings& later) {
  for (const auto& [name, tally] : later.counts) counts[name].merge(tally);
  for (const auto& [step, more] : later.checks) checks[step].merge(more);
  log.insert(later.log.begin(), later.log.end());
}

}  // namespace lagwise::survey
