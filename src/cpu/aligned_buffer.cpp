#include "cpu/aligned_buffer.hpp"

#include <utility>

namespace lagwise::cpu {
namespace {

constexpr Index kMostKeptBytes = Index{8} << 20;

thread_local AlignedBuffer<std::byte> kept;

}  // namespace

Scratch::Scratch(Index bytes)
    : block_(kept.size() >= bytes ? std::exchange(kept, {}) : AlignedBuffer<std::byte>(bytes)) {}

Scratch::~Scratch() {
  if (block_.size() > kept.size() && block_.size() <= kMostKeptBytes) kept = std::move(block_);
}

}  // namespace lagwise::cpu
