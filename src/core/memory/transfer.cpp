#include "core/memory/transfer.hpp"

#include <algorithm>

#include "core/memory/stager.hpp"
#include "core/views/host_copy.hpp"
#include "core/views/layout.hpp"

namespace lagwise::detail {
namespace {

// The items that go through an intermediate buffer at a time, and that buffer's size.
struct Step {
  explicit Step(const AnyView& view) {
    constexpr Index kBytes = Index{16} << 20;
    const Index item_bytes = byte_count(view) / view.shape[0];
    items = std::clamp<Index>(kBytes / item_bytes, 1, view.shape[0]);
    bytes = items * item_bytes;
  }

  Index items;
  Index bytes;
};

void upload(Accelerator& gpu, const AnyView& from, const AnyView& to, int threads) {
  const BorrowedStager stager(gpu);
  if (is_packed(to)) {
    stager->upload(from, bytes_of(to), threads);
  } else {
    const Step step(to);
    std::byte* packed = stager->workspace(step.bytes);
    for (Index first = 0; first < to.shape[0]; first += step.items) {
      const AnyView part = items_of(to, first, step.items);
      stager->upload(items_of(from, first, step.items), packed, threads);
      gpu.rearrange(packed_like(part, packed, part.memory), part, stager->upload_stream());
    }
  }
  stager->finish(threads);
}

void download(Accelerator& gpu, const AnyView& from, const AnyView& to, int threads) {
  const BorrowedStager stager(gpu);
  if (is_packed(from)) {
    stager->download(bytes_of(from), to, threads);
  } else {
    const Step step(from);
    std::byte* packed = stager->workspace(step.bytes);
    for (Index first = 0; first < from.shape[0]; first += step.items) {
      const AnyView part = items_of(from, first, step.items);
      gpu.rearrange(part, packed_like(part, packed, part.memory), stager->download_stream());
      stager->download(packed, items_of(to, first, step.items), threads);
    }
  }
  stager->finish(threads);
}

}  // namespace

void transfer(const AnyView& from, const AnyView& to, int threads) {
  if (byte_count(from) == 0) return;
  const std::shared_ptr<Accelerator> source = accelerator_of(from.memory);
  const std::shared_ptr<Accelerator> target = accelerator_of(to.memory);
  if (!source && !target) return copy_on_host(from, to, threads);
  if (!source) return upload(*target, from, to, threads);
  if (!target) return download(*source, from, to, threads);

  // Not every pair of GPUs can reach each other, and all can reach the host.
  const Step step(from);
  const Block between = source->allocate_pinned(step.bytes);
  for (Index first = 0; first < from.shape[0]; first += step.items) {
    const AnyView part = items_of(from, first, step.items);
    const AnyView on_host = packed_like(part, between.get(), Memory::host());
    download(*source, part, on_host, threads);
    upload(*target, on_host, items_of(to, first, step.items), threads);
  }
}

}  // namespace lagwise::detail
