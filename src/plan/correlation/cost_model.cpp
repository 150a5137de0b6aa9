#include "plan/correlation/cost_model.hpp"

#include <algorithm>
#include <optional>

#include "core/fail.hpp"

namespace lagwise::detail {
namespace {

// Segments that start on a cache line of their row are cheaper to store.
constexpr Index kHopMultiple = 16;

Index aligned_hop(Index longest) {
  return longest < 4 * kHopMultiple ? longest : longest / kHopMultiple * kHopMultiple;
}

const char* name_of(Method method) {
  constexpr const char* kNames[] = {"automatic", "direct", "one transform", "overlap-save",
                                    "partitioned filter"};
  return kNames[static_cast<int>(method)];
}

class Search {
 public:
  Search(const CorrelationProblem& problem, const Prices& prices, Method wanted)
      : problem_(problem), prices_(prices), wanted_(wanted) {}

  const std::optional<CorrelationPlan>& best() const { return best_; }

  void try_direct() {
    CorrelationPlan plan{problem_};
    plan.nanoseconds = prices_.direct(problem_);
    offer(plan);
  }

  void try_cyclic(const Transform& transform) {
    if (problem_.periodic && transform.length == problem_.samples &&
        problem_.lags <= transform.length) {
      offer_lone_window(transform, problem_.first_lag);
    }
  }

  // What wraps round may land on padding or on lags that nobody asked for. So lags lo..hi of N
  // samples and M taps need only max(N - lo, hi + M) points, not N + M - 1.
  void try_one_transform(const Transform& transform) {
    const CorrelationProblem& p = problem_;
    const Index response_lag = p.periodic ? 0 : std::min<Index>(p.first_lag, 0);
    const Index needed = p.periodic ? p.lags + p.taps - 1
                                    : std::max(std::min(p.samples, p.sample_end()) - p.first_lag,
                                               response_lag + p.lags + p.taps - 1);
    if (transform.length >= needed) offer_lone_window(transform, response_lag);
  }

  void try_overlap_save(const Transform& transform) {
    const Index longest_hop = transform.length - problem_.taps + 1;
    if (longest_hop >= 1 && longest_hop < problem_.lags) {
      offer_windows(Method::overlap_save, transform, aligned_hop(longest_hop), problem_.taps);
    }
  }

  // A window yields hop x partition_taps products, which is most when each takes half of it.
  void try_partitioned(const Transform& transform) {
    const Index even_split = divide_up(problem_.lags, transform.length / 2);
    for (Index segments = std::max<Index>(even_split - 1, 1); segments <= even_split; ++segments) {
      const Index hop =
          round_up(divide_up(problem_.lags, segments), segments > 1 ? kHopMultiple : 1);
      const Index partition_taps = transform.length - hop + 1;
      if (partition_taps >= 1 && partition_taps < problem_.taps) {
        offer_windows(Method::partitioned, transform, hop, partition_taps);
      }
    }
  }

 private:
  void offer_lone_window(const Transform& transform, Index response_lag) {
    CorrelationPlan plan{problem_, Method::one_transform, transform};
    plan.hop = plan.lags;
    plan.partition_taps = plan.taps;
    plan.response_lag = response_lag;
    plan.nanoseconds = transform.nanoseconds;
    offer(plan);
  }

  void offer_windows(Method method, const Transform& transform, Index hop, Index partition_taps) {
    CorrelationPlan plan{problem_, method, transform};
    plan.hop = hop;
    plan.segments = divide_up(plan.lags, hop);
    plan.partition_taps = partition_taps;
    plan.partitions = divide_up(plan.taps, partition_taps);

    double window = transform.nanoseconds;
    Index live = plan.partitions;
    if (method == Method::partitioned) {
      // Each partition fetches its own spectrum, and adds to the sum so far.
      window += prices_.element * static_cast<double>(transform.length + 2 * hop);
      if (!plan.periodic) {
        live = std::min(live, divide_up(plan.samples + transform.length, partition_taps));
      }
    }
    plan.nanoseconds = window * static_cast<double>(live) * static_cast<double>(plan.segments);
    offer(plan);
  }

  void offer(CorrelationPlan plan) {
    plan.nanoseconds += prices_.filter_share * plan.transform.nanoseconds;
    if (wanted_ != Method::automatic && wanted_ != plan.method) return;
    if (!best_ || plan.nanoseconds < best_->nanoseconds) best_ = plan;
  }

  const CorrelationProblem& problem_;
  const Prices& prices_;
  Method wanted_;
  std::optional<CorrelationPlan> best_;
};

}  // namespace

CorrelationPlan choose_plan(const CorrelationProblem& problem, const Prices& prices,
                            const CorrelatorOptions& options, bool shorter_traces) {
  if (problem.lags == 0) return {problem};
  Search search(problem, prices, options.method);
  search.try_direct();
  for (const Transform& transform : prices.transforms) {
    if (options.longest_transform > 0 && transform.length > options.longest_transform) break;
    // No plan costs less than one window.
    if (search.best() && transform.nanoseconds >= search.best()->nanoseconds) continue;
    if (!transform.cyclic) {
      search.try_one_transform(transform);
      search.try_overlap_save(transform);
      search.try_partitioned(transform);
    } else if (!shorter_traces) {
      search.try_cyclic(transform);
    }
  }
  if (!search.best()) {
    fail(ErrorCode::invalid_argument,
         "the method \"{}\" has no transform on this device that suits {} samples, {} taps and {} "
         "lags; leave the method automatic",
         name_of(options.method), problem.samples, problem.taps, problem.lags);
  }
  return *search.best();
}

std::string describe(const CorrelationPlan& plan) {
  const char* name = name_of(plan.method);
  const Index length = plan.transform.length;
  switch (plan.method) {
    case Method::one_transform:
      return fmt::format("{} of {} points{}", name, length,
                         plan.transform.cyclic ? ", cyclic" : "");
    case Method::overlap_save:
      return fmt::format("{}, {} segments of {} points", name, plan.segments, length);
    case Method::partitioned:
      return fmt::format("{}, {} parts of {} taps, each on {} x {} points", name, plan.partitions,
                         plan.partition_taps, plan.segments, length);
    default:
      return fmt::format("{}, {} taps for each of {} lags", name, plan.taps, plan.lags);
  }
}

}  // namespace lagwise::detail
