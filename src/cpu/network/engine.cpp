#include "cpu/network/engine.hpp"

#include "cpu/highway.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/network/engine.cpp"
#include <hwy/foreach_target.h>

#include "cpu/fft/interleaved-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lagwise::cpu::HWY_NAMESPACE {
namespace {

template <class T>
void add_scores(const detail::AddScores<T>& stage) {
  const Index lags = stage.sums.shape(1);
  for (Index row = 0; row < stage.sums.shape(0); ++row) {
    const Index shift = stage.offset + stage.alignments[row].moveout;
    const Index begin = std::max<Index>(-shift, 0);
    const Index end = std::min(lags, stage.scores.shape(1) - shift);
    const Vec<T> weight = splat(stage.alignments[row].weight);
    const T* scores = stage.scores[row].data();
    T* sums = stage.sums[row].data();
    if (!stage.adds) std::fill_n(sums, lags, T{0});
    for (Index k = begin; k < end; k += kLanes<T>) {
      const Vec<T> score = load_up_to(end - k, scores + (shift + k));
      const Vec<T> number = hn::IfThenElseZero(hn::Eq(score, score), score);
      store_up_to(end - k, hn::MulAdd(weight, number, load_up_to(end - k, sums + k)), sums + k);
    }
  }
}

}  // namespace
}  // namespace lagwise::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lagwise::cpu {
namespace {

template <class T>
class Engine final : public detail::NetworkEngine<T> {
 public:
  explicit Engine(InstructionSet set) : add_(LAGWISE_FOR_INSTRUCTION_SET(set, add_scores<T>)) {}

  void run(const Device&, const detail::AddScores<T>& stage) const override { add_(stage); }

 private:
  void (*add_)(const detail::AddScores<T>&);
};

}  // namespace

template <class T>
std::unique_ptr<detail::NetworkEngine<T>> make_network_engine(InstructionSet set) {
  return std::make_unique<Engine<T>>(set);
}

template decltype(make_network_engine<float>) make_network_engine<float>;
template decltype(make_network_engine<double>) make_network_engine<double>;

}  // namespace lagwise::cpu
#endif
