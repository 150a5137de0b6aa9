#include "plan/channels/cost_model.hpp"

#include "plan/correlation/cost_model.hpp"

namespace lagwise::detail {

CorrelationPlan choose_channel_plan(const CorrelationProblem& problem, const PriceList& price_list,
                                    ChannelLoad load, const CorrelatorOptions& options) {
  const auto links = static_cast<double>(load.links);
  const double halves = static_cast<double>(load.forward_transforms + load.outputs) / 2;
  const double summed_products = load.links > load.outputs ? links : 0;
  std::vector<Transform> transforms(price_list.transforms.begin(), price_list.transforms.end());
  for (Transform& transform : transforms) {
    transform.nanoseconds = transform.nanoseconds * halves +
                            summed_products * price_list.product_nanoseconds * transform.length;
  }
  const auto direct = [&](const CorrelationProblem& sum) {
    return links * sum.lags *
           (price_list.lag_nanoseconds + sum.taps_met() * price_list.tap_nanoseconds);
  };
  // The model charges a partition for about twice its points.
  return choose_plan(problem, {transforms, direct, links * price_list.product_nanoseconds / 2},
                     options);
}

}  // namespace lagwise::detail
