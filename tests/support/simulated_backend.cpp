// The reference back end's kernels, queued on the streams of a simulated GPU.
#include <stdexcept>
#include <vector>

#include "core/backend.hpp"
#include "core/network/engine.hpp"
#include "core/pairs/tiled_engine.hpp"
#include "core/rows/engine.hpp"
#include "core/views/layout.hpp"
#include "reference/backend.hpp"
#include "reference/pad.hpp"
#include "support/simulated_gpu.hpp"

namespace lagwise::test {
namespace {

using namespace detail;

void defer(const Device& device, std::function<void()> kernel) {
  simulated(device)->launch(device.stream(), std::move(kernel));
}

template <class T>
class DeferredKernel final : public CorrelationKernel<T> {
 public:
  explicit DeferredKernel(std::shared_ptr<CorrelationKernel<T>> kernel)
      : kernel_(std::move(kernel)) {}

  void run(const Device& device, const CorrelationBatch<T>& batch) const override {
    queue(device, batch);
  }
  void run(const Device& device, const RaggedCorrelationBatch<T>& batch) const override {
    queue(device, batch);
  }
  std::string describe() const override { return kernel_->describe(); }

 private:
  template <class Batch>
  void queue(const Device& device, const Batch& batch) const {
    defer(device, [kernel = kernel_, batch] { kernel->run(Device::reference(), batch); });
  }

  std::shared_ptr<CorrelationKernel<T>> kernel_;
};

template <class T>
class DeferredCorrelation final : public CorrelationEngine<T> {
 public:
  std::span<const Transform> transforms() const override { return engine_.transforms(); }
  double direct_nanoseconds(const CorrelationProblem& problem) const override {
    return engine_.direct_nanoseconds(problem);
  }
  double element_nanoseconds() const override { return engine_.element_nanoseconds(); }

  std::unique_ptr<CorrelationKernel<T>> compile(const CorrelationPlan& plan,
                                                std::span<const Filter> filters) const override {
    return std::make_unique<DeferredKernel<T>>(engine_.compile(plan, filters));
  }

 private:
  const CorrelationEngine<T>& engine_ = *reference::backend()->engines<T>().correlation;
};

template <class T>
class DeferredRowKernel final : public RowKernel<T> {
 public:
  explicit DeferredRowKernel(std::shared_ptr<RowKernel<T>> kernel) : kernel_(std::move(kernel)) {}

  void run(const Device& device, const RowBatch<T>& batch) const override {
    defer(device, [kernel = kernel_, batch] { kernel->run(Device::reference(), batch); });
  }
  void run(const Device& device, const DelayBatch<T>& batch) const override {
    defer(device, [kernel = kernel_, batch] { kernel->run(Device::reference(), batch); });
  }
  std::string describe() const override { return kernel_->describe(); }

 private:
  std::shared_ptr<RowKernel<T>> kernel_;
};

template <class T>
class DeferredRows final : public RowEngine<T> {
 public:
  std::span<const Transform> transforms() const override { return engine_.transforms(); }
  double direct_nanoseconds(const CorrelationProblem& problem) const override {
    return engine_.direct_nanoseconds(problem);
  }
  double element_nanoseconds() const override { return engine_.element_nanoseconds(); }

  std::unique_ptr<RowKernel<T>> compile(const RowPlan& plan) const override {
    return std::make_unique<DeferredRowKernel<T>>(engine_.compile(plan));
  }

 private:
  const RowEngine<T>& engine_ = *reference::backend()->engines<T>().rows;
};

template <class T>
class DeferredFftPlan final : public FftPlan<T> {
 public:
  explicit DeferredFftPlan(std::shared_ptr<FftPlan<T>> plan) : plan_(std::move(plan)) {}

  void run(const Device& device, FftDirection direction, T scale, const AnyView& input,
           const AnyView& output) const override {
    defer(device,
          [=, plan = plan_] { plan->run(Device::reference(), direction, scale, input, output); });
  }
  std::string explain() const override { return plan_->explain(); }

 private:
  std::shared_ptr<FftPlan<T>> plan_;
};

template <class T>
class DeferredFft final : public FftEngine<T> {
 public:
  std::unique_ptr<FftPlan<T>> plan(const FftProblem& problem) const override {
    return std::make_unique<DeferredFftPlan<T>>(engine().plan(problem));
  }
  void multiply(const Device& device, const Product<T>& product) const override {
    defer(device, [product] { engine().multiply(Device::reference(), product); });
  }

 private:
  static const FftEngine<T>& engine() { return *reference::backend()->engines<T>().fft; }
};

template <class T>
class DeferredMatcher final : public TemplateKernel<T> {
 public:
  explicit DeferredMatcher(std::shared_ptr<TemplateKernel<T>> kernel)
      : kernel_(std::move(kernel)) {}

  void score(const Device& device, const View<const T, 2>& records,
             const View<T, 3>& scores) const override {
    defer(device, [=, kernel = kernel_] { kernel->score(Device::reference(), records, scores); });
  }
  std::optional<std::vector<Candidate<T>>> search(const Device& device,
                                                  const View<const T, 2>& records, PeakRule<T> rule,
                                                  Index most) const override {
    std::optional<std::vector<Candidate<T>>> found;
    defer(device, [&] { found = kernel_->search(Device::reference(), records, rule, most); });
    device.synchronize();
    return found;
  }
  std::string describe() const override { return kernel_->describe(); }

 private:
  std::shared_ptr<TemplateKernel<T>> kernel_;
};

template <class T>
class DeferredChannels final : public ChannelEngine<T> {
 public:
  PriceList price_list() const override { return engine_.price_list(); }
  std::unique_ptr<ChannelKernel<T>> compile(const ChannelPlan&, const CompactTable&,
                                            std::span<const Filter>) const override {
    throw std::logic_error("the simulated GPU has no banks or tables");
  }
  PriceList matching_price_list() const override { return engine_.matching_price_list(); }
  std::unique_ptr<TemplateKernel<T>> compile_matcher(
      const CorrelationPlan& plan, std::span<const Filter> templates) const override {
    return std::make_unique<DeferredMatcher<T>>(engine_.compile_matcher(plan, templates));
  }

 private:
  const ChannelEngine<T>& engine_ = *reference::backend()->engines<T>().channels;
};

/// The code that a card runs.
template <class Stage>
void defer_stage(const Device& device, const Stage& stage) {
  defer(device, [stage] { run_on_host(stage); });
}

template <class T>
class DeferredPairs final : public pairs::TiledEngine<T> {
 public:
  /// As on Hopper, but with the blocks and chunks of the plain products.
  pairs::Geometry geometry() const override {
    pairs::Geometry chosen = sizeof(T) == 4 ? pairs::kMatrixGeometry : pairs::kWarpGeometry;
    chosen.block_a = chosen.block_b = pairs::kBlockSide;
    chosen.deepest_chunk = pairs::kDeepestChunk;
    return chosen;
  }
  void run(const Device& device, const pairs::Stage<T>& stage) const override {
    std::visit([&](const auto& each) { defer_stage(device, each); }, stage);
  }
};

template <class T>
class DeferredNetwork final : public NetworkEngine<T> {
 public:
  Index block_lags() const override { return 1; }  // as short as they can be, for many seams
  void run(const Device& device, const AddScores<T>& stage) const override {
    defer_stage(device, stage);
  }
};

// Pairs and networks stage their own operands. The other operations reach memory through run_batch,
// so correlation and transforms stand for them.
template <class T>
Engines<T> make_engines() {
  return {.correlation = std::make_unique<DeferredCorrelation<T>>(),
          .fft = std::make_unique<DeferredFft<T>>(),
          .channels = std::make_unique<DeferredChannels<T>>(),
          .rows = std::make_unique<DeferredRows<T>>(),
          .pairs = std::make_unique<DeferredPairs<T>>(),
          .network = std::make_unique<DeferredNetwork<T>>()};
}

class SimulatedBackend final : public Backend {
 public:
  explicit SimulatedBackend(std::shared_ptr<SimulatedGpu> gpu)
      : Backend(make_engines<float>(), make_engines<double>(), std::move(gpu)) {}

  std::string name(const Device&) const override { return "simulated"; }

  void pad(const Device& device, const Padding& padding) const override {
    const auto* start = static_cast<const std::byte*>(padding.constant);
    std::vector constant(start, start + (start ? padding.target.element_bytes : 0));
    defer(device, [later = padding, constant]() mutable {
      later.constant = constant.data();
      reference::pad(later);
    });
  }

  Block scratch(const Device& device, Index bytes) const override {
    return simulated(device)->scratch(std::max<Index>(bytes, 1), device.stream());
  }

  void scan(const Device& device, const Scan& scan) const override {
    defer(device, [scan] { scan_on_host(scan); });
  }
};

}  // namespace

Device make_simulated_device(int threads) {
  const auto gpu = std::make_shared<SimulatedGpu>();
  register_accelerator(gpu);
  return {std::make_shared<SimulatedBackend>(gpu), nullptr, threads};
}

SimulatedGpu* simulated(const Device& device) {
  return dynamic_cast<SimulatedGpu*>(device.backend().accelerator());
}

}  // namespace lagwise::test
