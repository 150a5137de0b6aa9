#include "cpu/correlation/engine.hpp"

#include <fmt/format.h>

#include "core/correlation/filter_response.hpp"
#include "core/threads/placement.hpp"
#include "cpu/correlation/direct_filter.hpp"
#include "cpu/correlation/kernel.hpp"
#include "cpu/correlation/short_pairs.hpp"
#include "cpu/correlation/transform_filter.hpp"

namespace lagwise::cpu {
namespace {

using namespace detail;

// Larger sets of filters are not repeated for each memory node, to bound a plan's memory.
constexpr Index kMostCopiedTaps = 1 << 20;

template <class T>
RowProgram<T> build_program(const TransformKit<T>& kit, const CorrelationPlan& plan,
                            std::span<const Filter> filters) {
  const RowRoutines<T>& code = kit.code.rows;
  if (plan.method != Method::direct) {
    return {code, plan, std::make_unique<TransformFilter<T>>(kit, plan, filters), filters};
  }
  const CorrelationPlan windows = with_direct_windows(plan, code.lanes);
  return {code, windows, make_direct_filter(code, windows, filters), filters};
}

template <class T>
class ShortKernel final : public CorrelationKernel<T> {
 public:
  ShortKernel(InstructionSet set, const RowPlan& plan, std::span<const Filter> filters)
      : pairs_(set, plan),
        samples_(plan.samples),
        taps_(taps_in_rows<T>(filters)),
        filters_(taps_, {std::ssize(filters), plan.taps}) {
    for (const Filter& each : filters) exponents_.push_back(each.exponent);
  }

  void run(const Device& device, const CorrelationBatch<T>& batch) const override {
    const bool one_filter = exponents_.size() == 1;
    pairs_.run(device,
               {batch.traces, filters_, batch.results, one_filter ? 0 : batch.first_row,
                one_filter ? kEveryRow : batch.rows_per_filter},
               exponents_.data());
  }

  void run(const Device& device, const RaggedCorrelationBatch<T>& batch) const override {
    std::vector<RowExtent> extents;
    for (Index row = 0; row < batch.rows; ++row) {
      const Index *trace = batch.trace_offsets + row, *result = batch.result_offsets + row;
      const RowExtent extent{trace[0], trace[1] - trace[0], result[0], result[1] - result[0]};
      if (extent.samples >= batch.shortest && extent.samples <= samples_) extents.push_back(extent);
    }
    const Shape<2> rows(std::ssize(extents), 0);
    pairs_.run(device,
               {View<const T, 2>::unchecked(batch.traces, rows, {0, 1}), filters_,
                View<T, 2>::unchecked(batch.results, rows, {0, 1}), 0, kEveryRow, extents.data()},
               exponents_.data());
  }

  std::string describe() const override {
    return fmt::format("{}; 1 pass over memory", pairs_.describe());
  }

 private:
  static constexpr Index kEveryRow = std::numeric_limits<Index>::max();

  ShortPairs<T> pairs_;
  Index samples_;
  std::vector<T> taps_;
  View<const T, 2> filters_;
  std::vector<int> exponents_;
};

template <class T>
class Engine final : public CorrelationEngine<T> {
 public:
  explicit Engine(InstructionSet set) : set_(set), kit_(TransformKit<T>::of(set)) {}

  std::span<const Transform> transforms() const override { return kit_.catalogue.transforms(); }

  double direct_nanoseconds(const CorrelationProblem& problem) const override {
    const int lanes = kit_.code.rows.lanes;
    return std::min(short_pair_nanoseconds(problem, lanes),
                    cpu::direct_nanoseconds(problem.taps_met(), problem.lags, lanes));
  }

  double element_nanoseconds() const override { return 0.015 * sizeof(T); }

  std::unique_ptr<CorrelationKernel<T>> compile(const CorrelationPlan& plan,
                                                std::span<const Filter> filters) const override {
    RowPlan pairs{plan};
    pairs.filter_samples = plan.taps;
    if (ShortPairs<T>::suit(pairs)) return std::make_unique<ShortKernel<T>>(set_, pairs, filters);

    std::function<RowProgram<T>()> rebuild;
    if (memory_nodes().size() > 1 && std::ssize(filters) * plan.taps <= kMostCopiedTaps) {
      CorrelationPlan on_one_thread = plan;  // so that every page is that thread's
      on_one_thread.threads = 1;
      rebuild = [&kit = kit_, on_one_thread, kept = std::vector(filters.begin(), filters.end())] {
        return build_program(kit, on_one_thread, kept);
      };
    }
    return make_kernel(build_program(kit_, plan, filters), std::move(rebuild));
  }

 private:
  InstructionSet set_;
  const TransformKit<T>& kit_;
};

}  // namespace

template <class T>
std::unique_ptr<CorrelationEngine<T>> make_correlation_engine(InstructionSet set) {
  return std::make_unique<Engine<T>>(set);
}

template std::unique_ptr<CorrelationEngine<float>> make_correlation_engine(InstructionSet);
template std::unique_ptr<CorrelationEngine<double>> make_correlation_engine(InstructionSet);

}  // namespace lagwise::cpu
