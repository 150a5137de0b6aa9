#include "reference/backend.hpp"

#include "reference/correlation.hpp"
#include "reference/fft.hpp"
#include "reference/pad.hpp"

namespace lagwise::reference {
namespace {

template <class T>
detail::Engines<T> make_engines() {
  return {make_correlation_engine<T>(), make_fft_engine<T>()};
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
