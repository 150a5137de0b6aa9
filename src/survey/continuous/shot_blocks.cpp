#include "survey/continuous/shot_blocks.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include "survey/continuous/interpolator.hpp"

namespace lagwise::survey {
namespace {

constexpr Index kMostHeldBytes = 192 << 20;
// Longer blocks are hardly cheaper for each shot.
constexpr Index kMostRecordsLong = 5;
// Clocks that drift may place shots a few samples further apart than their times do.
constexpr Index kMargin = 2 * kInterpolationReach + 8;

// Lengths are 4, 5 or 6 times a power of two.
Index step_of(Index samples) {
  return std::max<Index>(std::bit_floor(static_cast<std::size_t>(samples)) / 4, 1);
}
Index length_from(Index samples) {
  const Index steps = detail::divide_up(samples, step_of(samples));
  return (steps == 7 ? 8 : steps) * step_of(samples);
}
Index length_up_to(Index samples) {
  return std::min<Index>(samples / step_of(samples), 6) * step_of(samples);
}

struct OpenBlock {
  std::vector<Index> shots;
  formats::Time first;
  formats::Time last;
};

}  // namespace

ShotBlocks::ShotBlocks(const ShotCutter::Survey& survey, Index lags, Index value_bytes)
    : block_of_shot(survey.shots.size(), kNone) {
  const auto samples_for = [&](formats::Time first, formats::Time last) {
    const double spread = static_cast<double>((last - first).count()) / (1000 * survey.interval_us);
    return static_cast<Index>(std::min(spread, 1e15)) + survey.samples + kMargin;
  };

  // Each pilot has one block open, unless all its shots are past.
  std::map<int, Index> last_shot_of;
  for (Index shot = 0; shot < std::ssize(survey.shots); ++shot) {
    last_shot_of[survey.shots[shot].pilot] = shot;
  }
  std::map<int, OpenBlock> open;
  Index most_open = 1;
  for (Index shot = 0; shot < std::ssize(survey.shots); ++shot) {
    const int pilot = survey.shots[shot].pilot;
    open.try_emplace(pilot);
    most_open = std::max(most_open, std::ssize(open));
    if (last_shot_of[pilot] == shot) open.erase(pilot);
  }

  const Index held_traces =
      most_open * (survey.gather == Gather::shot ? std::ssize(survey.receivers) : 1);
  const Index spent = survey.samples - lags;
  const Index longest = length_up_to(std::min(kMostRecordsLong * (survey.samples + kMargin),
                                              kMostHeldBytes / value_bytes / held_traces + spent));

  const auto close = [&](OpenBlock& block) {
    const Index samples = length_from(samples_for(block.first, block.last));
    if (samples < std::ssize(block.shots) * survey.samples) {
      for (const Index shot : block.shots) block_of_shot[shot] = std::ssize(blocks);
      blocks.push_back({std::move(block.shots), samples});
      held_bytes = std::max(held_bytes, held_traces * (samples - spent) * value_bytes);
    }
    block.shots.clear();
  };
  for (Index shot = 0; shot < std::ssize(survey.shots); ++shot) {
    const formats::Time time = survey.shots[shot].time;
    OpenBlock& block = open[survey.shots[shot].pilot];
    if (!block.shots.empty() &&
        samples_for(std::min(block.first, time), std::max(block.last, time)) > longest) {
      close(block);
    }
    block.first = block.shots.empty() ? time : std::min(block.first, time);
    block.last = block.shots.empty() ? time : std::max(block.last, time);
    block.shots.push_back(shot);
  }
  for (auto& [pilot, block] : open) close(block);
}

}  // namespace lagwise::survey
