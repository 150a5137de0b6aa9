#include "lagwise/network_matcher.hpp"

#include <algorithm>
#include <deque>

#include "core/memory/host_allocation.hpp"
#include "core/memory/run_batch.hpp"
#include "core/threads/parallel.hpp"
#include "core/views/layout.hpp"
#include "plan/channels/peak_picking.hpp"
#include "plan/correlation/checks.hpp"
#include "plan/devices.hpp"
#include "plan/network/score_summary.hpp"
#include "plan/network/scorer.hpp"

namespace lagwise {
namespace {

using namespace detail;

template <class T, int Rank>
Access<const T, Rank> on_host(const Device& device, const Input<T, Rank>& input) {
  Array<T, Rank> array(input.view.template as<const T, Rank>().shape());
  read_to_host(device, input, array.overwrite());
  return array.read();
}

void check_shape(const char* name, const AnyView& view, const Shape<2>& expected,
                 const char* axes) {
  if (std::ranges::equal(shape_of(view), expected.extents)) return;
  fail(ErrorCode::shape_mismatch, "expected {} of shape {}, which is [{}], but got {}", name,
       describe(expected.extents), axes, describe(view));
}

void check_templates(const AnyView& templates, Index samples) {
  if (templates.shape[0] == 0 || templates.shape[1] == 0) {
    fail(ErrorCode::invalid_argument,
         "expected at least one template and one channel, but got the shape {}",
         describe(templates));
  }
  check_correlation(samples, templates.shape[2], {});
  if (templates.shape[2] > samples) {
    fail(ErrorCode::shape_mismatch,
         "templates of shape {} are longer than a record of {} samples; the samples come last",
         describe(templates), samples);
  }
}

template <class T>
Alignment<T> checked_alignment(Index row, Index channel, const View<const T, 1>& waveform,
                               Alignment<T> given, Index lags) {
  const auto finite = [](T value) { return std::isfinite(value); };
  if (!finite(given.weight) ||
      !std::all_of(waveform.data(), waveform.data() + waveform.size(), finite)) {
    fail(ErrorCode::invalid_argument,
         "the samples or the weight of template {} on channel {} are not finite; give a missing "
         "channel zeros and a weight of 0",
         row, channel);
  }
  if (given.weight == 0) return {0, 0};
  if (given.moveout <= -lags || given.moveout >= lags) {
    fail(ErrorCode::invalid_argument,
         "template {} has a moveout of {} on channel {}, so it misses all {} lags of the record; "
         "count moveouts in samples from the event's own time",
         row, given.moveout, channel, lags);
  }
  return given;
}

/// The peaks of one group of templates at a time.
template <class T>
class Search {
 public:
  Search(const Device& device, const NetworkScorer<T>& scorer, const View<const T, 2>& record,
         double threshold, const PeakOptions& options)
      : device_(device),
        scorer_(scorer),
        record_(record),
        threshold_(threshold),
        options_(options),
        room_(std::min(options.most, kMostElements)) {}

  /// The threshold is known only once every score has passed. The highest few thousand maxima
  /// nearly always reach down to it, and if they do not the group is scored again.
  void run(Index group, std::vector<Detection<T>>& detections) {
    constexpr Index kUsualPeaks = 2048;
    const IndexRange rows = scorer_.templates_in(group);
    std::deque<ScoreSummary<T>> summaries;
    for (Index row = rows.begin; row < rows.end; ++row) {
      summaries.emplace_back(scorer_.bound(row), PeakRule<T>{0, options_.absolute}, kUsualPeaks);
    }
    summarise(group, summaries);

    std::vector<Spread> spreads;
    bool complete = true;
    for (const ScoreSummary<T>& summary : summaries) {
      spreads.push_back(summary.spread().value_or(Spread{}));
      complete &= summary.candidates(rule_for(spreads.back())).has_value();
    }
    if (!complete) {
      // Besides peaks, candidates include the two ends of each block.
      const Index most = room_ + scorer_.result_shape()[1] / 4;
      summaries.clear();
      for (Index row = rows.begin; row < rows.end; ++row) {
        summaries.emplace_back(scorer_.bound(row), rule_for(spreads[row - rows.begin]), most);
      }
      summarise(group, summaries);
    }
    for (Index row = rows.begin; row < rows.end; ++row) {
      pick(row, summaries[row - rows.begin], spreads[row - rows.begin], detections);
    }
  }

 private:
  /// A score of 0, as in a gap, is never a peak.
  PeakRule<T> rule_for(const Spread& spread) const {
    const double level = spread.median + threshold_ * spread.deviation;
    return {static_cast<T>(std::clamp<double>(level, 0, std::numeric_limits<T>::max())),
            options_.absolute};
  }

  void summarise(Index group, std::deque<ScoreSummary<T>>& summaries) const {
    scorer_.score(
        device_, record_, group, [&](const Device& own, Index first_lag, View<const T, 2> scores) {
          std::vector<T> fetched;
          if (!scores.memory().is_host()) {
            fetched.resize(scores.size());
            read_to_host(own, {scores}, View<T, 2>(fetched, scores.shape()));
            scores = View<const T, 2>(fetched, scores.shape());
          }
          parallel_for(own.threads(), scores.shape(0), 1, [&](Index begin, Index end) {
            for (Index row = begin; row < end; ++row) {
              summaries[row].add(first_lag, std::span(scores[row].data(), scores.shape(1)));
            }
          });
        });
  }

  void pick(Index row, const ScoreSummary<T>& summary, const Spread& spread,
            std::vector<Detection<T>>& detections) {
    const PeakRule<T> rule = rule_for(spread);
    auto found = summary.candidates(rule);
    if (found) keep_local_maxima(*found, rule);
    if (!found || std::ssize(*found) > room_) {
      fail(ErrorCode::limit_exceeded,
           "too many scores are above the threshold of {} deviations for the limit of {} peaks; "
           "raise the threshold, or the limit with `most`",
           threshold_, options_.most);
    }
    room_ -= std::ssize(*found);
    keep_apart(*found, rule, options_.separation);
    for (const Candidate<T>& peak : *found) {
      const double deviations = (rule.height(peak.score) - spread.median) / spread.deviation;
      detections.push_back({row, peak.lag, peak.score, static_cast<T>(deviations)});
    }
  }

  const Device& device_;
  const NetworkScorer<T>& scorer_;
  View<const T, 2> record_;
  double threshold_;
  PeakOptions options_;
  Index room_;
};

}  // namespace

template <class T>
NetworkMatcher<T>::NetworkMatcher(const Device& device, const Input<T, 3>& templates,
                                  const Input<Index, 2>& moveouts, Shape<1> record,
                                  const std::optional<Input<T, 2>>& weights)
    : device_(device) {
  check_templates(templates.view, record[0]);
  const Shape<2> shape(templates.view.shape[0], templates.view.shape[1]);
  check_shape("moveouts", moveouts.view, shape, "templates x channels");
  if (weights) check_shape("weights", weights->view, shape, "templates x channels");

  const auto waveforms = on_host(device, templates);
  const auto shifts = on_host(device, moveouts);
  const auto shares = weights ? std::optional(on_host(device, *weights)) : std::nullopt;
  std::vector<Alignment<T>> alignments;
  for (Index row = 0; row < shape[0]; ++row) {
    for (Index c = 0; c < shape[1]; ++c) {
      const T weight = shares ? (*shares)(row, c) : T{1} / static_cast<T>(shape[1]);
      alignments.push_back(checked_alignment<T>(row, c, waveforms[row][c], {shifts(row, c), weight},
                                                record[0] - waveforms.shape(2) + 1));
    }
  }
  plan_ = make_plan<NetworkScorer<T>>(device, waveforms,
                                      View<const Alignment<T>, 2>(alignments, shape), record[0]);
}

template <class T>
Shape<2> NetworkMatcher<T>::result_shape() const {
  return plan_->result_shape();
}

template <class T>
void NetworkMatcher<T>::operator()(const Input<T, 2>& record, const Output<T, 2>& scores) const {
  check_shape("a record", record.view, plan_->record_shape(), "channels x samples");
  check_shape("scores", scores.view, result_shape(), "templates x lags");
  const Operand& input = record;
  const Operand& output = scores;
  run_unstaged(device_, {&input, 1}, {&output, 1}, [&](const Chunk& whole) {
    for (Index group = 0; group < plan_->groups(); ++group) {
      const IndexRange rows = plan_->templates_in(group);
      const View<T, 2> target = whole.outputs[0].as<T, 2>().slice(0, rows.begin, rows.end);
      plan_->score(device_, whole.inputs[0].as<const T, 2>(), group,
                   [&](const Device& own, Index first_lag, const View<const T, 2>& block) {
                     copy_operand(own, {block},
                                  {target.slice(1, first_lag, first_lag + block.shape(1))});
                   });
    }
  });
}

template <class T>
std::vector<Detection<T>> NetworkMatcher<T>::peaks(const Input<T, 2>& record, double threshold,
                                                   const PeakOptions& options) const {
  check_shape("a record", record.view, plan_->record_shape(), "channels x samples");
  if (!(threshold > 1 && std::isfinite(threshold))) {
    fail(ErrorCode::invalid_argument,
         "expected a threshold of more than 1 median absolute deviation, but got {}; it is not a "
         "score, and 8 to 12 is usual",
         threshold);
  }
  check_peak_options(options);
  std::vector<Detection<T>> detections;
  const Operand& input = record;
  run_unstaged(device_, {&input, 1}, {}, [&](const Chunk& whole) {
    Search<T> search(device_, *plan_, whole.inputs[0].as<const T, 2>(), threshold, options);
    for (Index group = 0; group < plan_->groups(); ++group) search.run(group, detections);
  });
  return detections;
}

template <class T>
NetworkMatcher<T> NetworkMatcher<T>::on(const Device& device) const {
  check_can_move("network matcher", device_, device);
  NetworkMatcher moved = *this;
  moved.device_ = device;
  return moved;
}

template <class T>
std::string NetworkMatcher<T>::explain() const {
  return plan_->describe();
}

template class NetworkMatcher<float>;
template class NetworkMatcher<double>;

}  // namespace lagwise
