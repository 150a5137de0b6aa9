#include "survey/copies.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <string_view>

#include "survey/pilot_file.hpp"
#include "survey/shot_scanner.hpp"

namespace lagwise::survey {
namespace {

// Each on its own, so that a copy shows even if some of its traces have changed places.
std::set<std::size_t> hash_some_traces(const Shot& shot, Inputs& inputs) {
  std::set<std::size_t> hashes;
  for (const Index position : {shot.lead.run.first, shot.first + shot.traces / 2, shot.end() - 1}) {
    const Pilot trace = read_pilot(inputs, inputs.find(position, 1), "", Pilot::Origin::recorded);
    const std::vector<double>& samples = trace.samples;
    // Auxiliary traces, and synthetic ones without noise, may well come twice.
    if (position == shot.own_pilot || trace.role() != formats::Role::seismic || samples.empty() ||
        samples.front() == 0 || samples.back() == 0 || samples.front() == samples.back())
      continue;
    hashes.insert(std::hash<std::string_view>()(
        {reinterpret_cast<const char*>(samples.data()), samples.size() * sizeof(double)}));
  }
  return hashes;
}

}  // namespace

void doubt_copies(const Shots& shots, Inputs& inputs) {
  std::set<std::int32_t> numbers;
  for (const std::shared_ptr<Shot>& shot : shots) numbers.insert(shot->number);
  if (shots.size() < 3 || (numbers.size() == shots.size() && !numbers.contains(0))) return;
  std::map<std::size_t, Shots> alike;
  for (const std::shared_ptr<Shot>& shot : shots) {
    for (const std::size_t hash : hash_some_traces(*shot, inputs)) alike[hash].push_back(shot);
  }
  for (const auto& [hash, copies] : alike) {
    for (std::size_t i = 1; i < copies.size() && copies.size() < shots.size(); ++i) {
      doubt(*copies[i],
            fmt::format("{} is a copy of {}, and would count twice in a stack; remove it, or pass "
                        "`skip-bad-shots`",
                        copies[i]->name, copies[0]->name));
    }
  }
}

}  // namespace lagwise::survey
