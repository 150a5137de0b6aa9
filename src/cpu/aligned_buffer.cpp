#include "cpu/aligned_buffer.hpp"

#include <utility>
#include <vector>

#include "core/threads/placement.hpp"

namespace lagwise::cpu {
namespace {

constexpr Index kMostKeptBytes = Index{8} << 20;

// A thread's objects die before static ones, whose destructors may still make calls.
thread_local bool thread_is_ending = false;

struct KeptBlocks : std::vector<AlignedBuffer<std::byte>> {
  ~KeptBlocks() { thread_is_ending = true; }
};

// A pool's thread may serve another node in its next call, and memory does not follow it.
AlignedBuffer<std::byte>* kept_block() {
  if (thread_is_ending) return nullptr;
  thread_local KeptBlocks by_node;
  const int node = detail::current_node();
  if (node >= std::ssize(by_node)) by_node.resize(node + 1);
  return &by_node[node];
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
