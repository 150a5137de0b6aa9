#include "reference/backend.hpp"

#include "core/network/engine.hpp"
#include "reference/channels.hpp"
#include "reference/cholesky.hpp"
#include "reference/correlation.hpp"
#include "reference/fft.hpp"
#include "reference/image.hpp"
#include "reference/pad.hpp"
#include "reference/pairs.hpp"
#include "reference/prediction.hpp"
#include "reference/rows.hpp"

namespace lagwise::reference {
namespace {

template <class T>
detail::Engines<T> make_engines() {
  return {make_correlation_engine<T>(), make_fft_engine<T>(),
          make_image_engine<T>(),       make_channel_engine<T>(),
          make_cholesky_engine<T>(),    make_cholesky_engine<std::complex<T>>(),
          make_prediction_engine<T>(),  make_row_engine<T>(),
          make_pair_engine<T>(),        std::make_unique<detail::NetworkEngine<T>>()};
}

class ReferenceBackend final : public detail::Backend {
 public:
  ReferenceBackend() : Backend(make_engines<float>(), make_engines<double>()) {}

  std::string name(const Device&) const override { return "reference (float64)"; }
  void pad(const Device&, const detail::Padding& padding) const override {
    reference::pad(padding);
  }
};

}  // namespace

std::shared_ptr<detail::Backend> backend() {
  static const auto instance = std::make_shared<ReferenceBackend>();
  return instance;
}

}  // namespace lagwise::reference
