#include "steps/slip_sweep.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <thread>

#include "steps/spot_check.hpp"
#include "survey/continuous/interpolator.hpp"
#include "survey/pilots.hpp"

namespace lagwise::steps {
namespace {

using survey::kInterpolationReach;
using survey::ShotBlocks;

// A transform's rounding follows the whole stretch. A record that is this much quieter is
// correlated by itself.
constexpr double kMostLoudness = 32;
constexpr Index kLanes = 16;

// Beyond what open blocks take, so that no stretch is dropped while a slow thread still needs it.
Index room_for(const ShotBlocks& blocks) {
  return blocks.held_bytes * 5 / 4 + ((Index{std::thread::hardware_concurrency()} + 4) << 20);
}

/// The energy before each multiple of `grain`, which is a multiple of the lanes.
template <class T>
std::vector<double> running_energy(std::span<const T> samples, Index grain) {
  std::vector<double> energies{0};
  for (Index first = 0; first < std::ssize(samples); first += grain) {
    std::array<T, kLanes> sums{};
    for (Index i = first; i < std::min(first + grain, std::ssize(samples)); i += kLanes) {
#pragma GCC unroll 16
      for (Index lane = 0; lane < kLanes; ++lane) {
        sums[lane] += samples[i + lane] * samples[i + lane];
      }
    }
    energies.push_back(std::accumulate(sums.begin(), sums.end(), energies.back()));
  }
  return energies;
}

}  // namespace

template <class T>
struct SlipSweep::Buffers {
  std::vector<T> samples;
  formats::ReadBuffer bytes;
  survey::Interpolator<T> interpolate;
};

std::unique_ptr<SlipSweep> SlipSweep::plan(const Setup& setup,
                                           const CorrelationSettings& settings) {
  const auto* cutter = dynamic_cast<const survey::ShotCutter*>(setup.inputs.only());
  const CorrelatorOptions& options = settings.options;
  if (cutter == nullptr || std::ranges::any_of(setup.steps, &Step::runs) ||
      !setup.grouping.option.empty() || options.circular || options.scale == Scale::coefficient ||
      options.lags.first < 0) {
    return nullptr;
  }
  const survey::ShotCutter::Survey& survey = cutter->survey();
  if (setup.pilots->are_per_shot() && survey.shots[0].pilot == 0) return nullptr;
  ShotBlocks blocks(survey, options.lags.count(),
                    settings.float64 ? sizeof(double) : sizeof(float));
  if (2 * std::ranges::count(blocks.block_of_shot, ShotBlocks::kNone) > std::ssize(survey.shots)) {
    return nullptr;
  }
  cutter->expect_stretches(
      std::ranges::max(blocks.blocks, {}, &ShotBlocks::Block::samples).samples);
  return std::make_unique<SlipSweep>(*cutter, std::move(blocks));
}

SlipSweep::SlipSweep(const survey::ShotCutter& cutter, ShotBlocks blocks)
    : cutter_(cutter),
      blocks_(std::move(blocks)),
      stretches_(room_for(blocks_), room_for(blocks_)) {}

template <class T>
void SlipSweep::make(Stretch<T>& stretch, const ShotBlocks::Block& block, Index receiver,
                     PlannedFilter& filter, const Work<T>& work) const {
  const Index record = cutter_.survey().samples;
  const Index reach = record + 2 * kInterpolationReach;
  stretch.shots.assign(block.shots.size(), {});

  // Shots beyond a gap are left out.
  std::vector<std::optional<survey::Cut>> cuts;
  std::optional<survey::Cut> earliest;
  for (const Index shot : block.shots) {
    const auto& cut = cuts.emplace_back(cutter_.locate(shot, receiver));
    if (cut && (!earliest || cut->first < earliest->first)) earliest = cut;
  }
  if (!earliest) return;
  Index used = 0;
  for (std::optional<survey::Cut>& cut : cuts) {
    const Index end = cut ? cut->first - earliest->first + reach : 0;
    if (cut && cut->unbroken.begin == earliest->unbroken.begin && end <= block.samples) {
      used = std::max(used, end);
    } else {
      cut.reset();
    }
  }

  auto& buffers = work.template state<Buffers<T>>();
  const auto padded = formats::room_for(buffers.samples, detail::round_up(block.samples, kLanes));
  cutter_.survey().receivers[receiver].timeline.read(
      earliest->unbroken, earliest->first - kInterpolationReach, padded.first(used), buffers.bytes);
  std::fill(padded.begin() + used, padded.end(), T{0});
  const Index grain = detail::round_up(record / 16 + 1, kLanes);
  const std::vector<double> energies = running_energy<T>(padded, grain);
  work.times.add(stage::kReading, buffers.bytes.seconds);
  work.times.add(stage::kDecoding, -std::exchange(buffers.bytes.seconds, 0));
  work.times.lap(stage::kDecoding);
  if (!std::isfinite(energies.back())) return;

  for (std::size_t i = 0; i < cuts.size(); ++i) {
    const std::optional<survey::Cut>& cut = cuts[i];
    if (!cut) continue;
    const Index offset = cut->first - earliest->first;
    const Index first = offset + kInterpolationReach;
    const double own =
        energies[(first + record) / grain] - energies[detail::divide_up(first, grain)];
    if (!(own * kMostLoudness * kMostLoudness > energies.back())) continue;
    stretch.shots[i] = {offset, cut->fraction, std::sqrt(energies.back() / own)};
  }
  const Correlator<T> correlator =
      filter.correlator_for<T>(work.device, block.samples, block.samples - record);
  stretch.results.resize(correlator.lags().count());
  correlator(View<const T, 2>(padded.first(block.samples), {1, block.samples}),
             View<T, 2>(stretch.results, {1, correlator.lags().count()}));
  work.times.lap(stage::kCorrelating);
}

template <class T>
std::span<T> SlipSweep::read_record(Index row, const Work<T>& work) const {
  auto& buffers = work.template state<Buffers<T>>();
  const std::span<T> samples = formats::room_for(buffers.samples, cutter_.survey().samples);
  cutter_.cut(work.batch.position(row), 1, samples, buffers.bytes);
  return samples;
}

template <class T>
bool SlipSweep::correlate_row(Index row, bool wait, PlannedFilter& filter, const Work<T>& work,
                              std::span<T> results) {
  const Index record = cutter_.survey().samples;
  const Index position = work.batch.position(row);
  const Index shot = cutter_.shot_of(position);
  const Index number = blocks_.block_of_shot[shot];
  const CorrelatorOptions options = filter.options_for(record);
  // Beyond its record a shot has zeros, where the stretch has the next shots.
  const bool stays_inside = options.lags.last + std::ssize(filter.taps()) <= record;

  double loudness = 0;
  if (number != ShotBlocks::kNone && stays_inside) {
    const ShotBlocks::Block& block = blocks_.blocks[number];
    const Index receiver = cutter_.receiver_of(position);
    const auto stretch =
        std::get<Stretches<T>>(stretches_)
            .get(
                {number, receiver}, (block.samples - record + std::ssize(results)) * sizeof(T),
                [&](Stretch<T>& room) { make(room, block, receiver, filter, work); }, wait);
    if (!stretch) return false;
    const auto& own =
        stretch->shots[std::ranges::lower_bound(block.shots, shot) - block.shots.begin()];
    loudness = own.loudness;
    if (loudness > 0) {
      work.template state<Buffers<T>>().interpolate(std::span(stretch->results).subspan(own.offset),
                                                    own.fraction, results);
    }
  }
  const bool is_checked = is_spot_checked(position);
  if (loudness > 0 && !is_checked) return true;

  work.times.lap(stage::kCorrelating);
  const std::span<T> samples = read_record(row, work);
  work.times.lap(stage::kDecoding);
  if (loudness == 0) {
    if (work.batch.health(row) == Health::live) {
      work.batch.health(row) = survey::health_of(work.batch.info(row), samples);
      if (work.batch.health(row) == Health::not_finite) work.count(survey::kNotFinite, row);
    }
    filter.correlator_for<T>(work.device, record)(View<const T, 2>(samples, {1, record}),
                                                  View<T, 2>(results, {1, std::ssize(results)}));
    work.times.lap(stage::kCorrelating);
  }
  // The interpolator's taps sum to less than 3 in size, and it rounds once more on either side.
  if (is_checked) {
    work.add_checks(check_correlation<T>({work.device, samples, results, position, work.label(row)},
                                         filter.taps(), options,
                                         loudness > 0 ? 3 * loudness + 2 : 1));
  }
  return true;
}

template <class T>
void SlipSweep::correlate(PlannedFilter& filter, const Work<T>& work) {
  const Index lags = filter.options_for(cutter_.survey().samples).lags.count();
  work.batch.transform(lags, [&](View<const T, 2> /*traces*/, View<T, 2> results) {
    const auto is_done = [&](Index row, bool wait) {
      return work.batch.health(row) == Health::dead ||
             correlate_row(row, wait, filter, work, std::span(&results(row, 0), lags));
    };
    // Threads at neighbouring shots need the same stretches. Each makes those that nobody has
    // begun.
    std::vector<Index> put_off;
    for (Index row = 0; row < work.batch.traces(); ++row) {
      if (!is_done(row, false)) put_off.push_back(row);
    }
    for (const Index row : put_off) is_done(row, true);
  });
  work.times.lap(stage::kCorrelating);
}

template void SlipSweep::correlate(PlannedFilter&, const Work<float>&);
template void SlipSweep::correlate(PlannedFilter&, const Work<double>&);

}  // namespace lagwise::steps
