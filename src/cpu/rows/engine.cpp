// Spreads a batch of pairs over threads: by rows and segments, and where those are too few, by
// groups of partitions.
#include "cpu/rows/engine.hpp"

#include "core/rows/delay.hpp"
#include "core/threads/parallel.hpp"
#include "cpu/correlation/kernel.hpp"
#include "cpu/correlation/short_pairs.hpp"
#include "cpu/flush_denormals.hpp"
#include "cpu/rows/pair_worker.hpp"

namespace lagwise::cpu {
namespace {

using namespace detail;

// With fewer than this many pieces of work for each thread, some threads would stand idle.
constexpr Index kFewPieces = 4;

template <class T>
class Kernel final : public RowKernel<T> {
 public:
  Kernel(InstructionSet set, const RowPlan& plan) : program_(set, plan) {}

  void run(const Device& device, const RowBatch<T>& batch) const override {
    const RowPlan& plan = program_.plan;
    const Index few = device.threads() > 1 ? kFewPieces * device.threads() : 0;
    const Index segments = std::max<Index>(1, plan.segments);
    const Index groups = divide_up(plan.most_live_partitions(), kGroupPartitions);
    const Index pieces = batch.rows() * segments;
    const double nanoseconds = plan.nanoseconds / static_cast<double>(segments) + 20;

    std::vector<WideNumber> gains;
    if (plan.filter_norm_power > 0 && batch.rows() < few) gains = measure_gains(device, batch);
    const Team team{program_, device, batch, gains.empty() ? nullptr : gains.data()};
    if (groups == 1 || pieces >= few) {
      return team.share(pieces, nanoseconds, [&](PairWorker<T>& worker, Index piece) {
        segments == 1 ? worker.run(piece, 0) : worker.run(piece / segments, piece % segments);
      });
    }

    const Index plane = round_up(plan.hop, kLine<T>);
    std::vector<T> lags(pieces * groups * plan.parts * plane);
    std::vector<int> exponents(pieces * groups);
    const auto sums_of = [&](Index piece) {
      return GroupSums<T>{&lags[piece * groups * plan.parts * plane], &exponents[piece * groups],
                          plane};
    };
    team.share(pieces * groups, nanoseconds / static_cast<double>(groups),
               [&](PairWorker<T>& worker, Index task) {
                 const Index piece = task / groups;
                 worker.run_group(piece / segments, piece % segments, task % groups,
                                  sums_of(piece));
               });
    team.share(pieces, static_cast<double>(groups * plane),
               [&](PairWorker<T>& worker, Index piece) {
                 const GroupSums<T> sums = sums_of(piece);
                 worker.run(piece / segments, piece % segments, &sums);
               });
  }

  void run(const Device& device, const DelayBatch<T>& batch) const override {
    find_delays_on_host(device, *this, batch);
  }

  std::string describe() const override {
    return program_.transform ? program_.transform->describe() : program_.direct->describe();
  }

 private:
  struct Team {
    const PairProgram<T>& program;
    const Device& device;
    const RowBatch<T>& batch;
    const WideNumber* gains;

    /// Calls work(worker, task) on `count` tasks that take about `nanoseconds` each.
    template <class Work>
    void share(Index count, double nanoseconds, const Work& work) const {
      RangeQueue queue(device.threads(), count,
                       static_cast<Index>(kGrainNanoseconds / nanoseconds));
      const auto take_tasks = [&] {
        const FlushDenormals mode;
        PairWorker<T> worker(program, batch, gains);
        while (const auto range = queue.take()) {
          for (Index task = range->begin; task < range->end; ++task) work(worker, task);
        }
      };
      run_workers(queue.threads(), std::cref(take_tasks));
    }
  };

  // For a few rows, each of which several threads work on.
  std::vector<WideNumber> measure_gains(const Device& device, const RowBatch<T>& batch) const {
    const RowPlan& plan = program_.plan;
    const Index longest = std::max(batch.filters.shape(1), plan.divide_by_norm ? plan.samples : 0);
    const Index blocks = divide_up(longest, PairWorker<T>::kEnergyBlock);
    std::vector<Energy> of_traces(batch.rows() * blocks), of_filters(of_traces.size());
    const Team team{program_, device, batch, nullptr};
    team.share(std::ssize(of_traces), 0.4 * static_cast<double>(divide_up(longest, blocks)),
               [&](PairWorker<T>& worker, Index task) {
                 const RowPair<T> pair = batch.pair(plan, task / blocks);
                 of_filters[task] = worker.block_energy(pair.filter, task % blocks);
                 if (plan.divide_by_norm)
                   of_traces[task] = worker.block_energy(pair.trace, task % blocks);
               });
    const FlushDenormals mode;
    std::vector<WideNumber> gains(batch.rows());
    for (Index row = 0; row < batch.rows(); ++row) {
      Energy trace, filter;
      for (Index task = row * blocks; task < (row + 1) * blocks; ++task) {
        trace.add(of_traces[task]);
        filter.add(of_filters[task]);
      }
      gains[row] = PairWorker<T>::gain_from(plan, trace, filter);
    }
    return gains;
  }

  PairProgram<T> program_;
};

template <class T>
class ShortKernel final : public RowKernel<T> {
 public:
  ShortKernel(InstructionSet set, const RowPlan& plan) : pairs_(set, plan) {}

  void run(const Device& device, const RowBatch<T>& batch) const override {
    pairs_.run(device, batch);
  }
  void run(const Device& device, const DelayBatch<T>& batch) const override {
    find_delays_on_host(device, *this, batch);
  }
  std::string describe() const override { return pairs_.describe(); }

 private:
  ShortPairs<T> pairs_;
};

template <class T>
class Engine final : public RowEngine<T> {
 public:
  explicit Engine(InstructionSet set) : set_(set) {}

  std::span<const Transform> transforms() const override {
    return TransformKit<T>::of(set_).catalogue.transforms();
  }
  double direct_nanoseconds(const CorrelationProblem& problem) const override {
    // Past one partition, each window of taps is measured and scaled again.
    constexpr double kPartitionNanoseconds = 100;
    const int lanes = TransformKit<T>::of(set_).code.rows.lanes;
    const Index taps = problem.taps_met(), lags = problem.lags;
    const CorrelationPlan windows =
        with_direct_windows({{.samples = taps, .taps = taps, .lags = lags}}, lanes);
    const Index prepared = windows.partitions > 1 ? windows.partitions * windows.segments : 0;
    return std::min(short_pair_nanoseconds(problem, lanes),
                    cpu::direct_nanoseconds(taps, lags, lanes) +
                        kPartitionNanoseconds * static_cast<double>(prepared));
  }
  double element_nanoseconds() const override { return 0.03 * sizeof(T); }

  std::unique_ptr<RowKernel<T>> compile(const RowPlan& plan) const override {
    if (ShortPairs<T>::suit(plan)) return std::make_unique<ShortKernel<T>>(set_, plan);
    return std::make_unique<Kernel<T>>(set_, plan);
  }

 private:
  InstructionSet set_;
};

}  // namespace

template <class T>
std::unique_ptr<RowEngine<T>> make_row_engine(InstructionSet set) {
  return std::make_unique<Engine<T>>(set);
}

template std::unique_ptr<RowEngine<float>> make_row_engine(InstructionSet);
template std::unique_ptr<RowEngine<double>> make_row_engine(InstructionSet);

}  // namespace lagwise::cpu
