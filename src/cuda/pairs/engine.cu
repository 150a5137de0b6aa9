#include "cuda/pairs/engine.hpp"

#include "core/pairs/tiled_engine.hpp"
#include "cuda/each_item.cuh"

namespace lagwise::cuda {
namespace {

template <class T>
class Engine final : public detail::pairs::TiledEngine<T> {
 public:
  explicit Engine(const Card& card) : card_(card) {}

  detail::pairs::Geometry geometry() const override { return detail::pairs::kWarpGeometry; }

  void run(const Device& device, const detail::pairs::Stage<T>& stage) const override {
    std::visit([&](const auto& each) { launch_items(card_, device, each); }, stage);
  }

 private:
  const Card& card_;
};

}  // namespace

template <class T>
std::unique_ptr<detail::PairEngine<T>> make_pair_engine(const Card& card) {
  return std::make_unique<Engine<T>>(card);
}

template decltype(make_pair_engine<float>) make_pair_engine<float>;
template decltype(make_pair_engine<double>) make_pair_engine<double>;

}  // namespace lagwise::cuda
