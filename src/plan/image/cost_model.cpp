#include "plan/image/cost_model.hpp"

#include <limits>
#include <optional>

#include "core/fail.hpp"
#include "plan/correlation/cost_model.hpp"

namespace lagwise::detail {
namespace {

// The 1-D planner with one transform on offer, and no way to afford a direct sum or a partition.
std::optional<CorrelationPlan> tile_axis(const CorrelationProblem& problem, Index length,
                                         bool cyclic) {
  static constexpr double kNever = std::numeric_limits<double>::infinity();
  const Transform only{length, cyclic, 1};
  const CorrelationPlan plan =
      choose_plan(problem, {{&only, 1}, [](const auto&) { return kNever; }, kNever}, {});
  if (plan.method == Method::direct) return std::nullopt;
  return plan;
}

std::optional<ImagePlan> tile(const ImageProblem& problem, const TileTransform& transform,
                              Index longest) {
  ImagePlan plan{problem, Method::one_transform, transform};
  plan.nanoseconds = transform.nanoseconds;
  for (const int axis : {0, 1}) {
    const Index length = transform.lengths[axis];
    if (longest > 0 && length > longest) return std::nullopt;
    const auto windows = tile_axis(problem.axes[axis], length, transform.cyclic[axis]);
    if (!windows) return std::nullopt;
    CorrelationPlan& tiles = plan.tiles[axis] = *windows;
    if (tiles.method == Method::overlap_save) {
      plan.method = Method::overlap_save;
      // A hop that was shortened to whole cache lines is not worth another row or column of tiles.
      const Index longest_hop = length - tiles.taps + 1;
      if (divide_up(tiles.lags, longest_hop) < tiles.segments) tiles.hop = longest_hop;
      tiles.segments = divide_up(tiles.lags, tiles.hop);
    }
    plan.nanoseconds *= static_cast<double>(tiles.segments);
  }
  return plan;
}

}  // namespace

ImagePlan choose_image_plan(const ImageProblem& problem, double direct_nanoseconds,
                            std::span<const TileTransform> transforms,
                            const ImageOptions& options) {
  std::optional<ImagePlan> best;
  const auto offer = [&](const ImagePlan& plan) {
    if (options.method != Method::automatic && options.method != plan.method) return;
    if (!best || plan.nanoseconds < best->nanoseconds) best = plan;
  };
  ImagePlan direct{problem};
  direct.nanoseconds = direct_nanoseconds;
  offer(direct);
  for (const TileTransform& transform : transforms) {
    if (best && transform.nanoseconds >= best->nanoseconds) continue;
    if (const auto plan = tile(problem, transform, options.longest_transform)) offer(*plan);
  }
  if (!best) {
    const auto& [y, x] = problem.axes;
    fail(ErrorCode::invalid_argument,
         "the method that was asked for has no transform on this device that suits an image of "
         "[{} x {}], [{} x {}] taps and [{} x {}] lags; leave the method automatic",
         y.samples, x.samples, y.taps, x.taps, y.lags, x.lags);
  }
  return *best;
}

std::string describe(const ImagePlan& plan) {
  const auto& [y, x] = plan.axes;
  const TileTransform& transform = plan.transform;
  const std::string points =
      fmt::format("{} x {} points{}", transform.lengths[0], transform.lengths[1],
                  transform.cyclic[0] || transform.cyclic[1] ? ", cyclic" : "");
  switch (plan.method) {
    case Method::one_transform:
      return "one transform of " + points;
    case Method::overlap_save:
      return fmt::format("overlap-save, {} x {} tiles of {}", plan.tiles[0].segments,
                         plan.tiles[1].segments, points);
    default:
      return fmt::format("direct, {} x {} taps for each of {} x {} lags", y.taps, x.taps, y.lags,
                         x.lags);
  }
}

}  // namespace lagwise::detail
