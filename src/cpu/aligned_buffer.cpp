#include "cpu/aligned_buffer.hpp"

#include <utility>

namespace lagwise::cpu {
namespace {

constexpr Index kMostKeptBytes = Index{8} << 20;

// A thread's objects die before static ones, whose destructors may still make calls.
thread_local bool thread_is_ending = false;

struct KeptBlock : AlignedBuffer<std::byte> {
  ~KeptBlock() { thread_is_ending = true; }
};

AlignedBuffer<std::byte>* kept_block() {
  if (thread_is_ending) return nullptr;
  thread_local KeptBlock block;
  return &block;
}

}  // namespace

Scratch::Scratch(Index bytes) {
  AlignedBuffer<std::byte>* kept = kept_block();
  block_ =
      kept && kept->size() >= bytes ? std::exchange(*kept, {}) : AlignedBuffer<std::byte>(bytes);
}

Scratch::~Scratch() {
  AlignedBuffer<std::byte>* kept = kept_block();
  if (kept && block_.size() > kept->size() && block_.size() <= kMostKeptBytes)
    *kept = std::move(block_);
}

}  // namespace lagwise::cpu
