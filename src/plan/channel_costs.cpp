#include "plan/channel_costs.hpp"

#include "core/backend.hpp"
#include "core/fail.hpp"
#include "plan/cost_model.hpp"

namespace lagwise::detail {

CorrelationPlan choose_channel_plan(const CorrelationProblem& problem, const Tariff& tariff,
                                    ChannelLoad load, const CorrelatorOptions& options) {
  const auto links = static_cast<double>(load.links);
  const double halves = static_cast<double>(load.forward_transforms + load.outputs) / 2;
  const double summed_products = load.links > load.outputs ? links : 0;
  std::vector<Transform> transforms(tariff.transforms.begin(), tariff.transforms.end());
  for (Transform& transform : transforms) {
    transform.nanoseconds = transform.nanoseconds * halves +
                            summed_products * tariff.product_nanoseconds * transform.length;
  }
  const auto direct = [&](Index taps, Index lags) {
    return links * lags * (tariff.lag_nanoseconds + taps * tariff.tap_nanoseconds);
  };
  // The model charges a partition for about twice its points.
  return choose_plan(problem, {transforms, direct, links * tariff.product_nanoseconds / 2},
                     options);
}

template <class T>
const ChannelEngine<T>& channel_engine_of(const Device& device) {
  const ChannelEngine<T>* engine = device.backend().engines<T>().channels.get();
  if (engine == nullptr) {
    fail(ErrorCode::device_unavailable,
         "{} has no kernels for banks, tables or templates; use another device", device.name());
  }
  return *engine;
}

template const ChannelEngine<float>& channel_engine_of(const Device&);
template const ChannelEngine<double>& channel_engine_of(const Device&);

}  // namespace lagwise::detail
