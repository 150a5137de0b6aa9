#include "cuda/network/engine.hpp"

#include "cuda/stage.cuh"

namespace lagwise::cuda {
namespace {

template <class T>
class Engine final : public detail::NetworkEngine<T> {
 public:
  explicit Engine(const Card& card) : card_(card) {}

  Index block_lags() const override { return Index{1} << 20; }

  void run(const Device& device, const detail::AddScores<T>& stage) const override {
    const CurrentDevice current(card_.ordinal);
    launch_stage(card_, device.stream(), stage);
  }

 private:
  const Card& card_;
};

}  // namespace

template <class T>
std::unique_ptr<detail::NetworkEngine<T>> make_network_engine(const Card& card) {
  return std::make_unique<Engine<T>>(card);
}

template decltype(make_network_engine<float>) make_network_engine<float>;
template decltype(make_network_engine<double>) make_network_engine<double>;

}  // namespace lagwise::cuda
