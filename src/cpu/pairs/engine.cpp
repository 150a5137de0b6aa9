#include "cpu/pairs/engine.hpp"

#include "core/pairs/tiled_engine.hpp"
#include "cpu/fft/share.hpp"
#include "cpu/pairs/vector_code.hpp"

namespace lagwise::cpu {
namespace {

using namespace detail::pairs;

// A wider tile reads memory less often, but its sums would leave the second cache.
constexpr Index kBlocksAcross = 16;
constexpr Index kBatchBytes = Index{512} << 10;

template <class T>
class Engine final : public TiledEngine<T> {
 public:
  explicit Engine(InstructionSet set) : code_(pair_routines<T>(set)) {}

  Geometry geometry() const override {
    return {.lanes = code_.lanes,
            .deepest_chunk = kDeepestChunk,
            .depth_multiple = 1,
            .block_a = code_.block_a,
            .block_b = code_.block_b,
            .most_channels = kBlocksAcross * code_.block_a,
            .batch_bytes = kBatchBytes};
  }

  void run(const Device& device, const Stage<T>& stage) const override {
    const FlushDenormals flush;
    std::visit([&](const auto& each) { this->run_stage(each, device.threads()); }, stage);
  }

 private:
  void run_stage(const Measure<T>& stage, int threads) const {
    fft::share(threads, stage.rows.count(), stage.rows.samples(),
               [&](Index begin, Index end) { code_.measure(stage, {begin, end}); });
  }
  void run_stage(const Multiply<T>& stage, int threads) const {
    fft::share(threads, stage.a.vectors.count, stage.blocks.size() * stage.a.windows * code_.lanes,
               [&](Index begin, Index end) { code_.multiply(stage, {begin, end}); });
  }
  void run_stage(const ChooseScales<T>& stage, int) const { detail::run_on_host(stage); }
  void run_stage(const Prepare<T>& stage, int) const { code_.prepare(stage); }
  void run_stage(const FindAmplitudes<T>& stage, int) const { code_.find_amplitudes(stage); }
  void run_stage(const Pack<T>& stage, int) const { code_.pack(stage); }
  void run_stage(const Store<T>& stage, int) const { code_.store(stage); }

  PairRoutines<T> code_;
};

}  // namespace

template <class T>
std::unique_ptr<detail::PairEngine<T>> make_pair_engine(InstructionSet set) {
  return std::make_unique<Engine<T>>(set);
}

template decltype(make_pair_engine<float>) make_pair_engine<float>;
template decltype(make_pair_engine<double>) make_pair_engine<double>;

}  // namespace lagwise::cpu
