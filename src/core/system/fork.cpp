#include "core/system/fork.hpp"

#include <pthread.h>

#include <atomic>

namespace lagwise::detail {
namespace {

std::atomic<unsigned> generation{0};

}  // namespace

ForkDetector::ForkDetector() : generation_(generation) {
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { ++generation; });
}

bool ForkDetector::forked() const { return generation_ != generation; }

}  // namespace lagwise::detail
