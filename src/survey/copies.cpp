#include "survey/copies.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <string_view>

#include "survey/pilot_file.hpp"
#include "survey/shot_scanner.hpp"

namespace lagwise::survey {
namespace {

using Hashes = std::set<std::size_t>;

// Auxiliary traces, and synthetic ones without noise, may well come twice.
void add_hash(const Shot& shot, Index position, Inputs& inputs, Hashes& hashes) {
  const Pilot trace = read_pilot(inputs, inputs.find(position, 1), "", Pilot::Origin::recorded);
  const std::vector<double>& x = trace.samples;
  if (position == shot.own_pilot || trace.role() != formats::Role::seismic || x.size() < 2 ||
      (x[0] == x[1] && x.end()[-1] == x.end()[-2] && x.back() == x[0])) {
    return;
  }
  hashes.insert(std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(x.data()), x.size() * sizeof(double)}));
}

// In any order, and with a few traces lost.
bool share_most(const Hashes& one, const Hashes& other) {
  const auto shared = std::ranges::count_if(one, [&](auto hash) { return other.contains(hash); });
  return 2 * shared > std::max(std::ssize(one), std::ssize(other));
}

}  // namespace

void doubt_copies(const Shots& shots, Inputs& inputs, bool numbers_each) {
  std::map<std::int32_t, const Shot*> numbered;
  for (const std::shared_ptr<Shot>& shot : shots) {
    const Shot& first = *numbered.emplace(shot->number, shot.get()).first->second;
    if (!numbers_each || !is_fragment(*shot, first.traces)) continue;
    doubt(*shot, fmt::format("{} is a fragment with the number of {}; sort the traces by shot",
                             shot->name, first.name));
  }
  const std::size_t most_copies = shots.size() - (numbers_each ? 0 : 1);
  if (most_copies < 2 || (numbered.size() == shots.size() && !numbered.contains(0))) return;

  // A few traces find the suspects, and only those are read whole.
  std::map<std::size_t, Shots> suspects;
  for (const std::shared_ptr<Shot>& shot : shots) {
    Hashes some;
    for (const Index at : {shot->lead.run.first, shot->first + shot->traces / 2, shot->end() - 1}) {
      add_hash(*shot, at, inputs, some);
    }
    for (const std::size_t hash : some) suspects[hash].push_back(shot);
  }
  std::map<const Shot*, Hashes> read;
  const auto all_of = [&](const Shot& shot) -> const Hashes& {
    const auto [found, is_new] = read.try_emplace(&shot);
    for (Index at = shot.first; is_new && at < shot.end(); ++at) {
      add_hash(shot, at, inputs, found->second);
    }
    return found->second;
  };
  for (const auto& [hash, alike] : suspects) {
    for (std::size_t i = 1; i < alike.size() && alike.size() <= most_copies; ++i) {
      if (!share_most(all_of(*alike[0]), all_of(*alike[i]))) continue;
      doubt(*alike[i],
            fmt::format("{} is a copy of {}, and would count twice in a stack; remove it, or pass "
                        "`skip-bad-shots`",
                        alike[i]->name, alike[0]->name));
    }
  }
}

}  // namespace lagwise::survey
