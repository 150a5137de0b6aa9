// What every method shares: tables, margins, levels, and images that serve as their own filters.
#include <bit>

#include "core/connections.hpp"
#include "cuda/image/levels.hpp"
#include "cuda/image/pixel_walk.cuh"
#include "cuda/image/sums.hpp"

namespace lagwise::cuda::image {
namespace {

constexpr Index kOwnFilterBytes = 128 << 20;

/// Zeroes the results outside the first `rows` x `columns` lags.
template <class T>
__global__ void zero_margins(const __grid_constant__ Task<T> task, Index rows, Index columns,
                             Index pieces) {
  Team(kWarp).for_each_item(task.items() * task.outputs * pieces, [&](Index job) {
    const Index channel = job / pieces;
    const View<T, 2> result = task.batch.results[channel / task.outputs][channel % task.outputs];
    walk_piece(job % pieces, task.y.outputs, task.x.outputs, [&](Index row, Index column) {
      const Index r = row - task.y.leading_zeros, c = column - task.x.leading_zeros;
      if (r < 0 || r >= rows || c < 0 || c >= columns) result(row, column) = 0;
    });
  });
}

/// Makes a filter of each image, with taps below 2^-headroom.
template <class T>
__global__ void copy_as_filters(const __grid_constant__ Task<T> task, Index pieces, int headroom,
                                T* taps, int* exponents) {
  const Team warp(kWarp);
  warp.for_each_item(task.items() * pieces, [&](Index job) {
    const Index item = job / pieces;
    const int exponent = task.levels[item].exponent + 2 + headroom;
    const Gain<T> gain = Gain<T>::of({1, -exponent});
    const View<const T, 2> image = task.batch.images[item][0];
    walk_piece(job % pieces, task.y.taps, task.x.taps, [&](Index row, Index column) {
      taps[(item * task.y.taps + row) * task.x.taps + column] = gain(image(row, column));
    });
    if (job % pieces == 0 && warp.lane() == 0) exponents[item] = exponent;
  });
}

template <class T>
class Kernel final : public detail::ImageKernel<T> {
 public:
  Kernel(const Workspace& workspace, const detail::ImagePlan& plan,
         const detail::Connections& table, std::span<const detail::Filter> filters,
         std::unique_ptr<Sums<T>> sums)
      : workspace_(workspace), problem_(plan), sums_(std::move(sums)) {
    task_.y = {plan.axes[0], plan.tiles[0].hop, plan.tiles[0].segments};
    task_.x = {plan.axes[1], plan.tiles[1].hop, plan.tiles[1].segments};
    task_.outputs = static_cast<int>(table.outputs());
    if (!has_sums()) return;
    upload_table(table);
    if (plan.autocorrelation) return;
    upload_filters(filters);
    sums_->remember(task_, std::ssize(filters));
  }

  void run(const Device& device, const detail::ImageBatch<T>& batch) const override {
    const CurrentDevice current(workspace_.card().ordinal);
    const cudaStream_t stream = device.stream();
    Task<T> task = task_;
    task.batch = batch;
    const Index area = task.y.outputs * task.x.outputs;
    const Index rows = has_sums() ? task.y.lags : 0;
    if (rows * task.x.lags < area) {
      const Index pieces = divide_up(area, kPiece);
      launch(zero_margins<T>, grid(task.items() * task.outputs * pieces), stream, task, rows,
             task.x.lags, pieces);
    }
    if (!has_sums()) return;
    if (problem_.autocorrelation) return autocorrelate(task, stream);
    Scratch<Level> levels;
    if (problem_.norm_power > 0 || sums_->needs_levels()) {
      levels = measure_levels(workspace_, task, problem_.norm_power, stream);
    }
    task.levels = levels.get();
    sums_->run(task, stream);
  }

  std::string describe() const override { return has_sums() ? sums_->describe() : "all zeros"; }

 private:
  bool has_sums() const { return task_.y.lags > 0 && task_.x.lags > 0 && problem_.links > 0; }
  Grid grid(Index warps) const { return grid_for(workspace_.card(), warps, kWarp); }

  void upload_table(const detail::Connections& table) {
    const detail::CompactTable compact(table);
    const std::vector<std::int32_t>& channels = compact.inputs;
    task_.inputs = static_cast<int>(channels.size());
    if (channels.back() > 0) task_.channels = (channels_ = workspace_.upload(channels)).data();
    task_.offsets = (offsets_ = workspace_.upload(table.offsets)).data();
    task_.links = (links_ = workspace_.upload(compact.table.links)).data();
  }

  void upload_filters(std::span<const detail::Filter> filters) {
    std::vector<T> taps;
    std::vector<int> exponents;
    for (const detail::Filter& filter : filters) {
      taps.insert(taps.end(), filter.taps.begin(), filter.taps.end());
      exponents.push_back(filter.exponent);
    }
    task_.taps = (taps_ = workspace_.upload(taps)).data();
    task_.exponents = (exponents_ = workspace_.upload(exponents)).data();
  }

  void autocorrelate(const Task<T>& whole, cudaStream_t stream) const {
    const Index area = whole.y.taps * whole.x.taps;
    const Index pieces = divide_up(area, kPiece);
    // As for any filter, the taps' absolute values sum to at most 1/16.
    const int headroom = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(area))) + 4;
    const Index at_once = std::max<Index>(1, kOwnFilterBytes / (area * Index{sizeof(T)}));
    for (Index first = 0; first < whole.items(); first += at_once) {
      const Index end = std::min(whole.items(), first + at_once);
      Task<T> task = whole;
      task.batch = {whole.batch.images.slice(0, first, end),
                    whole.batch.results.slice(0, first, end)};
      const auto levels = measure_levels(workspace_, task, problem_.norm_power, stream);
      const auto taps = workspace_.scratch<T>(task.items() * area, stream);
      const auto exponents = workspace_.scratch<int>(task.items(), stream);
      task.levels = levels.get();
      task.taps = taps.get();
      task.exponents = exponents.get();
      launch(copy_as_filters<T>, grid(task.items() * pieces), stream, task, pieces, headroom,
             taps.get(), exponents.get());
      sums_->run(task, stream);
    }
  }

  const Workspace& workspace_;
  detail::ImageProblem problem_;
  std::unique_ptr<Sums<T>> sums_;
  Task<T> task_;  // all but the batch
  Table<std::int32_t> channels_;
  Table<Index> offsets_;
  Table<Link> links_;
  Table<T> taps_;
  Table<int> exponents_;
};

}  // namespace

template <class T>
std::unique_ptr<detail::ImageKernel<T>> make_kernel(const Workspace& workspace,
                                                    const detail::ImagePlan& plan,
                                                    const detail::Connections& table,
                                                    std::span<const detail::Filter> filters,
                                                    std::unique_ptr<Sums<T>> sums) {
  return std::make_unique<Kernel<T>>(workspace, plan, table, filters, std::move(sums));
}

template std::unique_ptr<detail::ImageKernel<float>> make_kernel(const Workspace&,
                                                                 const detail::ImagePlan&,
                                                                 const detail::Connections&,
                                                                 std::span<const detail::Filter>,
                                                                 std::unique_ptr<Sums<float>>);
template std::unique_ptr<detail::ImageKernel<double>> make_kernel(const Workspace&,
                                                                  const detail::ImagePlan&,
                                                                  const detail::Connections&,
                                                                  std::span<const detail::Filter>,
                                                                  std::unique_ptr<Sums<double>>);

}  // namespace lagwise::cuda::image
