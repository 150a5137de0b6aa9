#include "cuda/backend.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "core/fail.hpp"
#include "cuda/channels/engine.hpp"
#include "cuda/cholesky/engine.hpp"
#include "cuda/correlation/engine.hpp"
#include "cuda/fft/engine.hpp"
#include "cuda/image/engine.hpp"
#include "cuda/loaded_code.hpp"
#include "cuda/memory.hpp"
#include "cuda/network/engine.hpp"
#include "cuda/pad.hpp"
#include "cuda/pairs/engine.hpp"
#include "cuda/prediction/engine.hpp"
#include "cuda/rows/engine.hpp"
#include "cuda/runtime.hpp"
#include "cuda/scan.hpp"
#include "cuda/workspace.hpp"

namespace lagwise::cuda {
namespace {

constexpr int kOldestCapability = 75;
constexpr int kOldestSharedBytes = 64 << 10;

template <class T>
detail::Engines<T> make_engines(const Card& card) {
  return {make_correlation_engine<T>(card), make_fft_engine<T>(card),
          make_image_engine<T>(card),       make_channel_engine<T>(card),
          make_cholesky_engine<T>(card),    make_hermitian_engine<T>(card),
          make_prediction_engine<T>(card),  make_row_engine<T>(card),
          make_pair_engine<T>(card),        make_network_engine<T>(card)};
}

class CudaBackend final : public detail::Backend {
 public:
  CudaBackend(std::unique_ptr<const Card> card, std::shared_ptr<detail::Accelerator> accelerator)
      : Backend(make_engines<float>(*card), make_engines<double>(*card), std::move(accelerator)),
        card_(std::move(card)),
        workspace_(*card_) {}

  std::string name(const Device&) const override {
    return fmt::format("cuda:{} ({})", card_->ordinal, card_->name);
  }

  void pad(const Device& device, const detail::Padding& padding) const override {
    const CurrentDevice current(card_->ordinal);
    cuda::pad(padding, device.stream());
  }

  void scan(const Device& device, const detail::Scan& scan) const override {
    const CurrentDevice current(card_->ordinal);
    cuda::scan(scan, device.stream());
  }

  detail::Block scratch(const Device& device, Index bytes) const override {
    if (bytes == 0) return nullptr;
    const CurrentDevice current(card_->ordinal);
    return {workspace_.scratch<std::byte>(bytes, device.stream()).release(),
            [ordinal = card_->ordinal, stream = device.stream()](std::byte* data) {
              release_on(ordinal, [&] { return cudaFreeAsync(data, stream); });
            }};
  }

 private:
  std::unique_ptr<const Card> card_;  // engines may keep a reference to it
  Workspace workspace_;
};

[[noreturn]] void refuse(int ordinal, const std::string& reason) {
  cudaGetLastError();
  fail(ErrorCode::device_unavailable, "cannot use cuda:{}: {}", ordinal, reason);
}

std::string why_cuda_cannot_start(cudaError_t status) {
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (driver == 0 || status == cudaErrorStubLibrary) {
    return "no NVIDIA driver was found; install one, or use the CPU";
  }
  if (status == cudaErrorInsufficientDriver) {
    return fmt::format(
        "the NVIDIA driver supports CUDA {}.{}, but this Lagwise was built with CUDA {}; update "
        "the driver, or build with an older toolkit",
        driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
  }
  if (status == cudaErrorNoDevice) {
    return "the NVIDIA driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES";
  }
  return fmt::format(
      "CUDA did not start ({}); check nvidia-smi, and do not fork once CUDA is in use",
      cudaGetErrorString(status));
}

Card open_card(int ordinal, Kernels kernels) {
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess) {
    refuse(ordinal, why_cuda_cannot_start(status));
  }
  if (ordinal < 0 || ordinal >= count) {
    refuse(ordinal,
           fmt::format("there is no such GPU; expected an ordinal from 0 to {}", count - 1));
  }
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, ordinal), "asking about a GPU");
  Card card{ordinal,
            properties.name,
            properties.major * 10 + properties.minor,
            properties.multiProcessorCount,
            static_cast<int>(properties.sharedMemPerBlockOptin),
            properties.l2CacheSize};
  if (card.capability < kOldestCapability) {
    refuse(ordinal,
           fmt::format("{} is sm_{}, and Lagwise needs sm_{} (Turing) or later; use the CPU",
                       card.name, card.capability, kOldestCapability));
  }
  if (properties.memoryPoolsSupported == 0) {
    refuse(ordinal, fmt::format("{} has no memory pools; if it is a virtual GPU, have unified "
                                "memory turned on for it, or use the CPU",
                                card.name));
  }
  try {
    const CurrentDevice current(ordinal);
    card.capability = loaded_capability();
  } catch (const Error& error) {  // full, reserved by another process, or with no code to run
    refuse(ordinal, error.what());
  }
  // From sm_120 on, the bulk copy of older toolkits is a system call. See async_copy.cuh.
  if (CUDART_VERSION < 12080 && properties.major >= 12) card.capability = kOldestCapability;
  if (kernels == Kernels::portable) {
    card.capability = kOldestCapability;
    card.shared_bytes_per_block = std::min(card.shared_bytes_per_block, kOldestSharedBytes);
  }
  return card;
}

struct OpenCard {
  std::shared_ptr<detail::Accelerator> accelerator;
  std::map<Kernels, std::shared_ptr<detail::Backend>> backends;
};

}  // namespace

int device_count() {
  int count = 0;
  if (is_forked_child()) return 0;
  if (cudaGetDeviceCount(&count) == cudaSuccess) return count;
  cudaGetLastError();
  return 0;
}

std::shared_ptr<detail::Backend> backend(int ordinal, Kernels kernels) {
  check_not_forked(ordinal);
  static std::mutex mutex;
  // Never destroyed: at exit, the CUDA runtime may be gone before this would be.
  static auto& cards = *new std::map<int, OpenCard>;
  const std::scoped_lock lock(mutex);
  OpenCard& open = cards[ordinal];
  std::shared_ptr<detail::Backend>& instance = open.backends[kernels];
  if (instance) return instance;

  auto card = std::make_unique<const Card>(open_card(ordinal, kernels));
  if (!open.accelerator) {
    open.accelerator = make_accelerator(ordinal);
    detail::register_accelerator(open.accelerator);
  }
  const CurrentDevice current(ordinal);
  instance = std::make_shared<CudaBackend>(std::move(card), open.accelerator);
  return instance;
}

}  // namespace lagwise::cuda
