#include "lagwise/template_matcher.hpp"

#include <algorithm>

#include "core/backend.hpp"
#include "core/fail.hpp"
#include "core/memory/host_allocation.hpp"
#include "core/memory/run_batch.hpp"
#include "core/views/layout.hpp"
#include "plan/channels/cost_model.hpp"
#include "plan/channels/peak_picking.hpp"
#include "plan/correlation/checks.hpp"
#include "plan/correlation/cost_model.hpp"
#include "plan/correlation/filter_rows.hpp"
#include "plan/devices.hpp"

namespace lagwise {
namespace detail {
namespace {

template <class T>
Filter checked_template(std::span<const T> samples, Index number) {
  for (const T& sample : samples) {
    if (std::isfinite(sample)) continue;
    fail(ErrorCode::invalid_argument,
         "expected finite templates, but sample {} of template {} is {}; repair it or leave the "
         "template out",
         &sample - samples.data(), number, sample);
  }
  Filter filter{{samples.begin(), samples.end()}};
  standardise(filter.taps);
  return filter;
}

// The largest T that does not exceed the threshold, so that the same scores exceed both.
template <class T>
PeakRule<T> checked_rule(double threshold, const PeakOptions& options) {
  if (!(threshold >= 0 && threshold <= 1)) {
    fail(ErrorCode::invalid_argument,
         "expected a threshold from 0 to 1, but got {}; for negative scores set `absolute`",
         threshold);
  }
  check_peak_options(options);
  const T nearest = static_cast<T>(threshold);
  return {nearest > threshold ? std::nextafter(nearest, T{0}) : nearest, options.absolute};
}

}  // namespace

template <class T>
struct MatcherPlan {
  MatcherPlan(const Device& device, const Operand& filters, Index samples,
              const MatcherOptions& matching) {
    const Index taps = filters.view.shape[filters.view.rank - 1];
    if (taps > samples && samples > 0) {
      fail(ErrorCode::shape_mismatch,
           "templates of shape {} are longer than a record of shape [{}]; the two are never "
           "swapped, and each template is a row",
           describe(filters.view), samples);
    }
    const CorrelatorOptions options{.lags = Lags::valid(),
                                    .method = matching.method,
                                    .longest_transform = matching.longest_transform};
    check_correlation(samples, taps, options);
    const FilterRows<T> rows(device, filters);
    templates = rows.count();
    std::vector<Filter> shapes(templates);
    for (Index row = 0; row < templates; ++row) shapes[row] = checked_template(rows[row], row);

    const ChannelEngine<T>& engine = *device.backend().engines<T>().channels;
    PriceList price_list = engine.matching_price_list();
    if (options.method == Method::automatic) {
      // In longer transforms, too many windows of ordinary noise would hold less than their share.
      const Index longest = std::max<Index>(64 * taps, 512);
      price_list.transforms = {
          price_list.transforms.begin(),
          std::ranges::upper_bound(price_list.transforms, longest, {}, &Transform::length)};
    }
    plan = choose_channel_plan(reduce(samples, taps, options).problem, price_list,
                               {1, templates, templates}, options);
    plan.threads = device.threads();
    kernel = engine.compile_matcher(plan, shapes);
  }

  void check(const AnyView& records) const {
    if (records.shape[1] == plan.samples) return;
    fail(ErrorCode::shape_mismatch,
         "this matcher takes records of shape [{} x {}], but got {}; axis 0 is the batch",
         records.shape[0], plan.samples, describe(records));
  }

  Index templates;
  CorrelationPlan plan;
  std::unique_ptr<TemplateKernel<T>> kernel;
};

}  // namespace detail

template <class T>
TemplateMatcher<T>::TemplateMatcher(const Device& device, const Input<T, 2>& templates,
                                    Shape<1> record, const MatcherOptions& options)
    : device_(device),
      plan_(detail::make_plan<detail::MatcherPlan<T>>(device, templates, record[0], options)) {}

template <class T>
TemplateMatcher<T>::TemplateMatcher(const Device& device, const Input<T, 1>& only_template,
                                    Shape<1> record, const MatcherOptions& options)
    : device_(device),
      plan_(detail::make_plan<detail::MatcherPlan<T>>(device, only_template, record[0], options)) {}

template <class T>
Shape<3> TemplateMatcher<T>::result_shape(Index records) const {
  return {records, plan_->templates, plan_->plan.lags};
}

template <class T>
void TemplateMatcher<T>::operator()(const Input<T, 2>& records, const Output<T, 3>& scores) const {
  using namespace detail;
  plan_->check(records.view);
  const Shape<3> expected = result_shape(records.view.shape[0]);
  if (expected != scores.view.template as<T, 3>().shape()) {
    fail(ErrorCode::shape_mismatch,
         "records of shape {} give scores of shape {}, but the output has shape {}",
         describe(records.view), describe(expected.extents), describe(scores.view));
  }
  const Operand& input = records;
  const Operand& output = scores;
  run_batch(device_, {&input, 1}, {&output, 1}, [&](const Chunk& chunk) {
    plan_->kernel->score(chunk.device, chunk.inputs[0].as<const T, 2>(),
                         chunk.outputs[0].as<T, 3>());
  });
}

template <class T>
std::vector<Peak<T>> TemplateMatcher<T>::peaks(const Input<T, 2>& records, double threshold,
                                               const PeakOptions& options) const {
  using namespace detail;
  plan_->check(records.view);
  const PeakRule<T> rule = checked_rule<T>(threshold, options);
  std::vector<Peak<T>> peaks;
  Index room = options.most;
  const Operand& input = records;
  run_batch(device_, {&input, 1}, {}, [&](const Chunk& chunk) {
    // Back ends also list some scores at their seams that prove not to be peaks.
    constexpr Index kSlack = 1 << 20;
    const Index most_candidates = 2 * std::min(room, kMostElements) + kSlack;
    auto found = plan_->kernel->search(chunk.device, chunk.inputs[0].as<const T, 2>(), rule,
                                       most_candidates);
    if (found) keep_local_maxima(*found, rule);
    if (!found || std::ssize(*found) > room) {
      fail(ErrorCode::limit_exceeded,
           "too many scores are above the threshold of {} for the limit of {} peaks; raise the "
           "threshold, or the limit with `most`",
           threshold, options.most);
    }
    room -= std::ssize(*found);
    keep_apart(*found, rule, options.separation);
    for (const Candidate<T>& peak : *found) {
      peaks.push_back({chunk.first_item + peak.row / plan_->templates, peak.row % plan_->templates,
                       peak.lag, peak.score});
    }
  });
  return peaks;
}

template <class T>
TemplateMatcher<T> TemplateMatcher<T>::on(const Device& device) const {
  detail::check_can_move("matcher", device_, device);
  TemplateMatcher moved = *this;
  moved.device_ = device;
  return moved;
}

template <class T>
Method TemplateMatcher<T>::method() const {
  return plan_->plan.method;
}

template <class T>
std::string TemplateMatcher<T>::explain() const {
  return fmt::format("{}: {} templates; {}; {}", device_.name(), plan_->templates,
                     detail::describe(plan_->plan), plan_->kernel->describe());
}

template class TemplateMatcher<float>;
template class TemplateMatcher<double>;

}  // namespace lagwise
