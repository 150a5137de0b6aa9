#include "cuda/pairs/engine.hpp"

#include "core/pairs/tiled_engine.hpp"
#include "cuda/pairs/matrix_products.hpp"
#include "cuda/stage.cuh"

namespace lagwise::cuda {
namespace {

using namespace detail::pairs;

template <class T>
class Engine final : public TiledEngine<T> {
 public:
  explicit Engine(const Card& card)
      : card_(card), as_matrices_(kSingle && has_matrix_products(card)) {}

  Geometry geometry() const override { return as_matrices_ ? kMatrixGeometry : kWarpGeometry; }

  void run(const Device& device, const Stage<T>& stage) const override {
    const CurrentDevice current(card_.ordinal);
    const cudaStream_t stream = device.stream();
    if constexpr (kSingle) {
      const auto* const pack = std::get_if<Pack<T>>(&stage);
      const auto* const multiply = std::get_if<Multiply<T>>(&stage);
      // Packing for matrices transposes, so a warp writes a whole line of 16 rows.
      if (as_matrices_ && pack != nullptr) return launch_stage<2>(card_, stream, *pack);
      if (as_matrices_ && multiply != nullptr)
        return multiply_as_matrices(card_, *multiply, stream);
    }
    std::visit([&](const auto& each) { launch_stage(card_, stream, each); }, stage);
  }

 private:
  static constexpr bool kSingle = std::is_same_v<T, float>;

  const Card& card_;
  bool as_matrices_;
};

}  // namespace

template <class T>
std::unique_ptr<detail::PairEngine<T>> make_pair_engine(const Card& card) {
  return std::make_unique<Engine<T>>(card);
}

template decltype(make_pair_engine<float>) make_pair_engine<float>;
template decltype(make_pair_engine<double>) make_pair_engine<double>;

}  // namespace lagwise::cuda
