// The tiles on offer and their prices. Times were measured on Hopper. Other cards are taken to
// differ by their multiprocessors alone, which is enough to rank the methods.
#include "cuda/image/engine.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "cuda/image/outer_passes.hpp"
#include "cuda/image/sums.hpp"

namespace lagwise::cuda {
namespace {

using detail::ImageProblem;
using detail::TileTransform;
using image::TileSize;

constexpr double kMeasuredMultiprocessors = 132;
constexpr double kCyclesPerNanosecond = 1.75 * kMeasuredMultiprocessors;
constexpr double kNanosecondsPerByte = 1 / 3000.0;
constexpr Index kMostPoints = Index{1} << 30;

template <class T>
std::vector<TileSize<T>> tile_sizes(const Card& card) {
  std::vector<TileSize<T>> sizes;
  if constexpr (std::is_same_v<T, float>) {
    sizes = image::short_tiles();
    std::ranges::copy(image::tall_tiles(), std::back_inserter(sizes));
  } else {
    sizes = image::double_tiles();
  }
  std::erase_if(sizes, [&](const TileSize<T>& size) {
    return size.shared_bytes() > card.shared_bytes_per_block;
  });
  return sizes;
}

/// From pixels to lags through one link. The constants are a fit to times on Hopper.
template <class T>
double trip_nanoseconds(const TileSize<T>& size, const Card& card) {
  const auto warps = [](int threads) {
    return static_cast<double>(detail::divide_up(threads, kWarp));
  };
  const auto butterfly = [](int radix) { return radix * (3 * std::log2(radix) + 3); };
  const int rows = image::Cell<T>::kPoints;
  const double work =
      warps(size.columns()) * (2 * butterfly(size.height) + 60 * size.height) +
      warps(size.inner * size.column_cells) * 2 * rows * butterfly(size.outer) +
      warps(size.outer * size.column_cells) * 2 * rows * (butterfly(size.inner) + 23 * size.inner) +
      warps(size.threads()) * 1350;
  const int blocks = std::min(size.most_threads / size.threads(),
                              card.shared_bytes_per_block / size.shared_bytes());
  // Few warps hide little waiting, and narrow rows waste parts of cache lines.
  const double pace =
      0.44 + 3.7 / (blocks * warps(size.threads())) + 0.08 / blocks + 2.0 / size.columns();
  return work * pace * sizeof(T) / sizeof(float) / (4 * kCyclesPerNanosecond);
}

Index longer_side(const ImageProblem& problem) {
  return std::max(problem.axes[0].taps, problem.axes[1].taps);
}

bool may_be_stencil(const ImageProblem& problem) {
  return longer_side(problem) <= image::kLargestStencil && problem.links == problem.outputs;
}

bool has_one_link_each(const detail::Connections& table) {
  return std::ranges::equal(table.offsets, std::views::iota(Index{0}, table.outputs() + 1));
}

double stencil_cycles(const ImageProblem& problem) {
  constexpr double kCyclesToSetUp = 150;
  const auto& [y, x] = problem.axes;
  const double per_row = (longer_side(problem) <= 3 ? 11 : 20) * (x.periodic ? 2 : 1);
  const auto columns = static_cast<double>(problem.outputs * x.lags);
  return columns / kWarp * (kCyclesToSetUp + per_row * static_cast<double>(y.lags + y.taps));
}

/// The numbers of planes, 2^a and 3 x 2^a, that give a useful length along one axis.
std::vector<Index> plane_counts(const detail::CorrelationProblem& axis, Index plane, Index least) {
  std::vector<Index> counts;
  for (Index count = least;; count += count % 3 == 0 ? count / 3 : (count + 1) / 2) {
    if (count * plane >= axis.taps) counts.push_back(count);
    if (count * plane >= axis.lags + axis.taps - 1) return counts;
  }
}

template <class T>
class Engine final : public detail::ImageEngine<T> {
 public:
  explicit Engine(const Card& card)
      : workspace_(card),
        slowness_(kMeasuredMultiprocessors / card.multiprocessors),
        sizes_(tile_sizes<T>(card)) {
    for (const TileSize<T>& size : sizes_) trips_.push_back(trip_nanoseconds(size, card));
    choose_planes();
  }

  double direct_nanoseconds(const ImageProblem& problem) const override {
    const double cycles =
        may_be_stencil(problem) ? stencil_cycles(problem) : image::strip_cycles<T>(problem);
    return cycles / kCyclesPerNanosecond * (sizeof(T) > sizeof(float) ? 1.5 : 1) * slowness_;
  }

  std::vector<TileTransform> transforms(const ImageProblem& problem) const override {
    std::vector<TileTransform> offers;
    for (int kind = 0; kind < std::ssize(sizes_); ++kind) offer(problem, kind, {1, 1}, offers);
    for (const int kind : plane_kinds_) {
      for (const Index down : plane_counts(problem.axes[0], sizes_[kind].rows(), 2)) {
        for (const Index across : plane_counts(problem.axes[1], sizes_[kind].columns(), 1)) {
          offer(problem, kind, {down, across}, offers);
        }
      }
    }
    return offers;
  }

  std::unique_ptr<detail::ImageKernel<T>> compile(
      const detail::ImagePlan& plan, const detail::Connections& table,
      std::span<const detail::Filter> filters) const override {
    const CurrentDevice current(workspace_.card().ordinal);
    return image::make_kernel<T>(workspace_, plan, table, filters, sums_for(plan, table));
  }

 private:
  std::unique_ptr<image::Sums<T>> sums_for(const detail::ImagePlan& plan,
                                           const detail::Connections& table) const {
    if (plan.method != Method::direct) {
      return image::make_transform_sums(workspace_, plan, sizes_[plan.transform.kind]);
    }
    return may_be_stencil(plan) && has_one_link_each(table)
               ? image::make_stencil_sums<T>(workspace_.card(), longer_side(plan))
               : image::make_strip_sums<T>(plan);
  }

  /// Only the sizes that are nearly the cheapest for each point are worth using as planes.
  void choose_planes() {
    const auto price = [&](int kind) { return trips_[kind] / sizes_[kind].cells(); };
    double least = price(0);
    for (int kind = 0; kind < std::ssize(sizes_); ++kind) least = std::min(least, price(kind));
    for (int kind = 0; kind < std::ssize(sizes_); ++kind) {
      if (price(kind) <= 1.25 * least) plane_kinds_.push_back(kind);
    }
  }

  void offer(const ImageProblem& problem, int kind, Shape<2> planes,
             std::vector<TileTransform>& offers) const {
    const auto& [y, x] = problem.axes;
    const Shape<2> lengths(planes[0] * sizes_[kind].rows(), planes[1] * sizes_[kind].columns());
    if (lengths[0] < y.taps || lengths[1] < x.taps || lengths[0] > kMostPoints / lengths[1]) return;

    const double read = static_cast<double>(lengths.size()) * sizeof(T) * kNanosecondsPerByte;
    const auto passes = static_cast<double>(image::outer_radices(planes[0]).size() +
                                            image::outer_radices(planes[1]).size());
    const double on_chip = trips_[kind] * static_cast<double>(planes.size());
    const double one_way =
        (passes > 0 ? std::max(on_chip, 2.5 * read) : on_chip) / 2 + 2.3 * read * passes;
    double nanoseconds = one_way * static_cast<double>(problem.inputs + problem.outputs);
    if (problem.autocorrelation) nanoseconds += one_way + 2 * read;
    if (problem.links > 1)
      nanoseconds += read * static_cast<double>(problem.inputs + problem.links);

    offers.push_back({lengths, {false, false}, kind, nanoseconds * slowness_});
    if (x.periodic && x.samples == lengths[1]) {
      offers.push_back({lengths, {false, true}, kind, nanoseconds * slowness_});
    }
  }

  Workspace workspace_;
  double slowness_;
  std::vector<TileSize<T>> sizes_;
  std::vector<double> trips_;
  std::vector<int> plane_kinds_;
};

}  // namespace

template <class T>
std::unique_ptr<detail::ImageEngine<T>> make_image_engine(const Card& card) {
  return std::make_unique<Engine<T>>(card);
}

template std::unique_ptr<detail::ImageEngine<float>> make_image_engine(const Card&);
template std::unique_ptr<detail::ImageEngine<double>> make_image_engine(const Card&);

}  // namespace lagwise::cuda
