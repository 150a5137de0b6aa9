#include "cpu/backend.hpp"

#include <fmt/format.h>

#include <array>
#include <complex>

#include "cpu/channels/engine.hpp"
#include "cpu/cholesky/engine.hpp"
#include "cpu/correlation/engine.hpp"
#include "cpu/fft/engine.hpp"
#include "cpu/image/engine.hpp"
#include "cpu/network/engine.hpp"
#include "cpu/pad.hpp"
#include "cpu/pairs/engine.hpp"
#include "cpu/prediction/engine.hpp"
#include "cpu/rows/engine.hpp"

namespace lagwise::cpu {
namespace {

template <class T>
detail::Engines<T> make_engines(InstructionSet set) {
  return {make_correlation_engine<T>(set), make_fft_engine<T>(set),
          make_image_engine<T>(set),       make_channel_engine<T>(set),
          make_cholesky_engine<T>(set),    make_cholesky_engine<std::complex<T>>(set),
          make_prediction_engine<T>(set),  make_row_engine<T>(set),
          make_pair_engine<T>(set),        make_network_engine<T>(set)};
}

class CpuBackend final : public detail::Backend {
 public:
  explicit CpuBackend(InstructionSet set)
      : Backend(make_engines<float>(set), make_engines<double>(set)), set_(set) {}

  std::string name(const Device& device) const override {
    return fmt::format("cpu ({}, {} thread{})", name_of(set_), device.threads(),
                       device.threads() == 1 ? "" : "s");
  }

  void pad(const Device& device, const detail::Padding& padding) const override {
    cpu::pad(padding, device.threads());
  }

 private:
  InstructionSet set_;
};

// Made on first use, since an engine may run code of its instruction set.
template <InstructionSet Set>
std::shared_ptr<detail::Backend> instance() {
  static const auto backend = std::make_shared<CpuBackend>(Set);
  return backend;
}

}  // namespace

std::shared_ptr<detail::Backend> backend(InstructionSet set) {
  using enum InstructionSet;
  constexpr std::array kInstances{instance<avx512>, instance<avx2>, instance<sse4>, instance<neon>};
  return kInstances[static_cast<int>(set)]();
}

}  // namespace lagwise::cpu
