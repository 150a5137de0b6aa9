#include "lagwise/device.hpp"

#include <algorithm>

#include "core/backend.hpp"
#include "core/fail.hpp"
#include "core/system/cores.hpp"

namespace lagwise {

Device::Device(std::shared_ptr<detail::Backend> backend, Stream stream, int threads)
    : backend_(std::move(backend)), stream_(stream), threads_(threads) {
  if (threads < 0) {
    fail(ErrorCode::invalid_argument, "expected a number of threads, or 0 for all, but got {}",
         threads);
  }
  if (threads != 1) {
    const int available = detail::available_cores();
    threads_ = threads == 0 ? available : std::min(threads, available);
  }
}

std::string Device::name() const { return backend_->name(*this); }

Memory Device::memory() const { return backend_->memory(); }

Device Device::on(Stream stream) const {
  Device other = *this;
  other.stream_ = stream;
  return other;
}

void Device::synchronize() const {
  if (detail::Accelerator* gpu = backend_->accelerator()) gpu->synchronize(stream_);
}

Traffic Device::bytes_moved() const {
  const detail::Accelerator* gpu = backend_->accelerator();
  return gpu ? gpu->bytes_moved() : Traffic{};
}

}  // namespace lagwise
