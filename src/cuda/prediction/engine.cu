#include "cuda/prediction/engine.hpp"

#include "cuda/prediction/deconvolve.cuh"
#include "cuda/prediction/matching.cuh"
#include "cuda/workspace.hpp"

namespace lagwise::cuda {
namespace {

using namespace detail;
using prediction::kThreads;

constexpr Index kTileBytes = sizeof(prediction::Tile<double>);
// Every card gives a block this much without being asked, less the kernels' own few variables.
constexpr Index kMostSharedBytes = 47 << 10;
// Blocks that have scratch memory are few, so that it stays in the second-level cache.
constexpr Index kScratchBlocksPerMultiprocessor = 8;
constexpr Index kMostScratchBytes = 256 << 20;

template <class T>
class Engine final : public PredictionEngine<T> {
 public:
  explicit Engine(const Card& card) : workspace_(card) {}

  void deconvolve(const Device& device, const Deconvolving<T>& job) const override {
    const CurrentDevice current(card().ordinal);
    const Index arrays = prediction::kLevinsonArrays * job.unknowns();
    const Index array_bytes = arrays * Index{sizeof(double)};
    const bool on_chip = kTileBytes + array_bytes <= kMostSharedBytes;
    const Index spare = job.results.data() == job.traces.data() ? job.traces.shape(1) : 0;
    Grid grid = blocks_for(job.traces.shape(0), (on_chip ? 0 : array_bytes) + spare * sizeof(T));
    if (on_chip) grid.shared_bytes += array_bytes;
    launch(prediction::deconvolve<T>, grid, device.stream(), job,
           for_each_block<double>(device, grid, on_chip ? 0 : arrays).get(),
           for_each_block<T>(device, grid, spare).get());
  }

  void assemble(const Device& device, const Matching<T>& job) const override {
    const CurrentDevice current(card().ordinal);
    launch(prediction::measure<T>, grid_for(card(), job.levels.size(), kThreads, kThreads),
           device.stream(), job);
    launch(prediction::assemble<T>, blocks_for(job.count * job.blocks()), device.stream(), job);
  }

  void collect(const Device& device, const Matching<T>& job) const override {
    const CurrentDevice current(card().ordinal);
    launch(prediction::collect<T>, grid_for(card(), job.count, 1, kWarp), device.stream(), job);
  }

  void filter(const Device& device, const Filtering<T>& job) const override {
    const CurrentDevice current(card().ordinal);
    const Index spare = job.results.data() == job.desired.data() ? job.results.shape(2) : 0;
    const Grid grid = blocks_for(job.results.shape(0) * job.results.shape(1), spare * sizeof(T));
    launch(prediction::filter<T>, grid, device.stream(), job,
           for_each_block<T>(device, grid, spare).get());
  }

 private:
  const Card& card() const { return workspace_.card(); }

  /// For blocks that each have a tile, and `scratch_bytes` of global memory.
  Grid blocks_for(Index tasks, Index scratch_bytes = 0) const {
    if (scratch_bytes > 0) {
      tasks = std::min({tasks, kScratchBlocksPerMultiprocessor * card().multiprocessors,
                        kMostScratchBytes / scratch_bytes});
    }
    Grid grid = grid_for(card(), tasks, kThreads, kThreads);
    grid.shared_bytes = kTileBytes;
    return grid;
  }

  template <class Element>
  Scratch<Element> for_each_block(const Device& device, const Grid& grid, Index count) const {
    if (count == 0) return {};
    return workspace_.scratch<Element>(grid.blocks * count, device.stream());
  }

  Workspace workspace_;
};

}  // namespace

template <class T>
std::unique_ptr<detail::PredictionEngine<T>> make_prediction_engine(const Card& card) {
  return std::make_unique<Engine<T>>(card);
}

template std::unique_ptr<detail::PredictionEngine<float>> make_prediction_engine(const Card&);
template std::unique_ptr<detail::PredictionEngine<double>> make_prediction_engine(const Card&);

}  // namespace lagwise::cuda
