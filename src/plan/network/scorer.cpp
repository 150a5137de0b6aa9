#include "plan/network/scorer.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/backend.hpp"
#include "core/memory/device_scratch.hpp"
#include "core/threads/parallel.hpp"

namespace lagwise::detail {
namespace {

// More would share the record's transforms better, but their scores would leave the caches.
constexpr Index kMostTemplates = 32;
// Neighbouring blocks repeat the lags over which moveouts spread, so a block is this much longer.
constexpr Index kBlockToOverlap = 8;

/// Of the templates that give the channel any weight.
template <class T>
IndexRange moveouts_of(const View<const Alignment<T>, 1>& channel) {
  std::optional<IndexRange> range;
  for (Index row = 0; row < channel.size(); ++row) {
    const auto [moveout, weight] = channel[row];
    if (weight == 0) continue;
    range = {range ? std::min(range->begin, moveout) : moveout,
             range ? std::max(range->end, moveout + 1) : moveout + 1};
  }
  return range.value_or(IndexRange{0, 1});
}

}  // namespace

template <class T>
NetworkScorer<T>::NetworkScorer(const Device& device, const View<const T, 3>& templates,
                                const View<const Alignment<T>, 2>& alignments, Index samples)
    : engine_(*device.backend().engines<T>().network),
      record_shape_(templates.shape(1), samples),
      result_shape_(templates.shape(0), samples - templates.shape(2) + 1),
      bounds_(templates.shape(0)) {
  const Index count = templates.shape(0);
  const Index groups = divide_up(count, kMostTemplates);
  for (Index group = 0; group < groups; ++group) {
    groups_.push_back(make_group(device, {count * group / groups, count * (group + 1) / groups},
                                 templates, alignments));
  }
  for (Index row = 0; row < count; ++row) {
    for (Index c = 0; c < templates.shape(1); ++c)
      bounds_[row] += std::abs(alignments(row, c).weight);
  }
}

template <class T>
auto NetworkScorer<T>::make_group(const Device& device, IndexRange rows,
                                  const View<const T, 3>& templates,
                                  const View<const Alignment<T>, 2>& alignments) const -> Group {
  const auto by_channel = alignments.slice(0, rows.begin, rows.end).transposed();
  const auto waveforms = templates.slice(0, rows.begin, rows.end).transposed(0, 1);
  const Index taps = templates.shape(2);
  const Index lags = result_shape_[1];
  std::vector<IndexRange> moveouts;
  Index longest = engine_.block_lags();
  for (Index c = 0; c < by_channel.shape(0); ++c) {
    const IndexRange range = moveouts.emplace_back(moveouts_of(by_channel[c]));
    longest = std::max(longest, kBlockToOverlap * (range.end - range.begin + taps));
  }
  Group group{rows, divide_up(lags, divide_up(lags, longest)), 0, {}, {device, by_channel}};
  for (Index c = 0; c < by_channel.shape(0); ++c) {
    const Index scores = std::min(lags, group.block_lags + moveouts[c].end - 1 - moveouts[c].begin);
    const Index samples = scores + taps - 1;
    group.channels.push_back(
        {{device, Input<T, 2>(waveforms[c]), {samples}}, moveouts[c].begin, samples});
    group.most_scores = std::max(group.most_scores, scores);
  }
  return group;
}

template <class T>
void NetworkScorer<T>::score(const Device& device, const View<const T, 2>& record, Index number,
                             Take take) const {
  const Group& group = groups_[number];
  const Index rows = group.templates.end - group.templates.begin;
  const Index lags = result_shape_[1];
  const auto alignments = group.alignments.read(device);
  RangeQueue queue(workers_for(device), divide_up(lags, group.block_lags), 1);
  const Device own = with_threads(device, device.threads() / queue.threads());
  const auto rows_of = [&](const View<T, 1>& scratch, Index size) {
    return View<T, 2>::unchecked(scratch.data(), {rows, size}, {size, 1}, scratch.memory());
  };
  run_workers(queue.threads(), [&] {
    const auto of_channel = device_scratch<T>(own, rows * group.most_scores);
    const auto of_network = device_scratch<T>(own, rows * group.block_lags);
    while (const auto range = queue.take()) {
      for (Index block = range->begin; block < range->end; ++block) {
        const Index first = block * group.block_lags;
        const View<T, 2> sums = rows_of(of_network, std::min(group.block_lags, lags - first));
        for (Index c = 0; c < std::ssize(group.channels); ++c) {
          // At the ends of the record the samples move inwards, so that their number is fixed.
          const auto& [matcher, least_moveout, samples] = group.channels[c];
          const Index start =
              std::clamp<Index>(first + least_moveout, 0, record.shape(1) - samples);
          const View<T, 2> scores = rows_of(of_channel, matcher.result_shape(1)[2]);
          matcher.on(own)(record[c].slice(0, start, start + samples).as_batch(), scores.as_batch());
          engine_.run(own, {scores, alignments[c].data(), first - start, c > 0, sums});
        }
        take(own, first, sums);
      }
    }
  });
}

template <class T>
std::string NetworkScorer<T>::describe() const {
  return fmt::format("{}; {} channels, in blocks of {} lags and {} group{} of templates",
                     groups_[0].channels[0].matcher.explain(), record_shape_[0],
                     groups_[0].block_lags, groups(), groups() == 1 ? "" : "s");
}

template class NetworkScorer<float>;
template class NetworkScorer<double>;

}  // namespace lagwise::detail
