#include "cpu/image/engine.hpp"

#include "core/threads/parallel.hpp"
#include "cpu/correlation/kernel.hpp"
#include "cpu/flush_denormals.hpp"
#include "cpu/image/direct_tiles.hpp"
#include "cpu/image/tile_catalogue.hpp"
#include "cpu/image/tile_worker.hpp"
#include "cpu/image/transform_tiles.hpp"

namespace lagwise::cpu {
namespace {

using namespace detail;

constexpr Index kCachedTileBytes = 8 << 20;

template <class T>
class Kernel final : public ImageKernel<T> {
 public:
  explicit Kernel(TileProgram<T> program) : program_(std::move(program)) {}

  void run(const Device& device, const ImageBatch<T>& batch) const override {
    const Index tiles = program_.tiles.size();
    const Index all_tiles = batch.images.shape(0) * tiles;
    const Index outputs = program_.compact.table.outputs();
    // Threads that would have no tile share out the output channels, and each loads its own inputs.
    const Index group = divide_up(outputs, divide_up(device.threads(), all_tiles));
    const Index groups = divide_up(outputs, group);
    const auto job_at = [&](Index index) -> TileJob {
      const Index first = index % groups * group;
      return {index / groups / tiles,
              index / groups % tiles,
              {first, std::min(first + group, outputs)}};
    };

    const double grain = kGrainNanoseconds * tiles * groups / (program_.plan.nanoseconds + 100);
    RangeQueue queue(device.threads(), all_tiles * groups, static_cast<Index>(grain));
    const auto work = [&] {
      const FlushDenormals mode;
      TileWorker<T> worker(program_, batch);
      while (const auto range = queue.take()) {
        TileJob next = job_at(range->begin);
        for (Index index = range->begin + 1; index <= range->end; ++index) {
          const TileJob job = next;
          if (index < range->end) next = job_at(index);
          worker.run(job, next);
        }
      }
    };
    run_workers(queue.threads(), std::cref(work));
  }

  std::string describe() const override {
    const bool in_cache = program_.needs.work * static_cast<Index>(sizeof(T)) <= kCachedTileBytes;
    return program_.method->describe() +
           (in_cache ? "; 1 pass over memory" : "; 5 passes over memory");
  }

 private:
  TileProgram<T> program_;
};

template <class T>
class Engine final : public ImageEngine<T> {
 public:
  explicit Engine(InstructionSet set)
      : code_{row_routines<T>(set), tile_routines<T>(set), line_routines<T>(set),
              fft::pass_kernels<T>(set)} {}

  double direct_nanoseconds(const ImageProblem& problem) const override {
    return cpu::direct_nanoseconds(code_, problem);
  }

  std::vector<TileTransform> transforms(const ImageProblem& problem) const override {
    return tile_catalogue(problem, tile_factoriser(code_.lines), code_.rows.lanes, sizeof(T));
  }

  std::unique_ptr<ImageKernel<T>> compile(const ImagePlan& plan, const Connections& table,
                                          std::span<const Filter> filters) const override {
    auto method = plan.method == Method::direct ? make_direct_tiles(code_, plan)
                                                : make_transform_tiles(code_, plan);
    return std::make_unique<Kernel<T>>(
        TileProgram<T>(code_, plan, table, std::move(method), filters));
  }

 private:
  ImageCode<T> code_;
};

}  // namespace

template <class T>
std::unique_ptr<ImageEngine<T>> make_image_engine(InstructionSet set) {
  return std::make_unique<Engine<T>>(set);
}

template std::unique_ptr<ImageEngine<float>> make_image_engine(InstructionSet);
template std::unique_ptr<ImageEngine<double>> make_image_engine(InstructionSet);

}  // namespace lagwise::cpu
