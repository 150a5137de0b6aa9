// The only place that names every back end.
#include "cpu/backend.hpp"
#include "cuda/backend.hpp"
#include "lagwise/device.hpp"
#include "reference/backend.hpp"

namespace lagwise {

Device Device::cpu(int threads) { return {cpu::backend(), nullptr, threads}; }

Device Device::cuda(int ordinal, Stream stream, int threads) {
  return {cuda::backend(ordinal), stream, threads};
}

int Device::cuda_count() { return cuda::device_count(); }

Device Device::reference() { return {reference::backend(), nullptr, 1}; }

}  // namespace lagwise
