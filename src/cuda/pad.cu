// One kernel pads, crops and rearranges. Threads follow the target's order, so stores are always
// whole and aligned, and each thread has several loads in flight before its first store.
#include "cuda/pad.hpp"

#include <cstring>
#include <memory>

#include "core/integers.hpp"
#include "core/layout.hpp"
#include "cuda/pad_grid.hpp"
#include "cuda/runtime.hpp"

namespace lagwise::cuda {
namespace {

using namespace detail;

constexpr int kThreads = 256;

template <class Word, class Integer>
constexpr int kWordsPerThread = sizeof(Word) <= 4 && sizeof(Integer) == 4 ? 8 : 4;

// An element of one word travels with the launch. A longer one is in the GPU's memory.
template <class Word>
struct Filler {
  Word word{};
  const Word* words = nullptr;
  Index count = 1;
};

template <class Word, class Integer, bool Repeats>
__global__ void __launch_bounds__(kThreads)
    pad_words(const __grid_constant__ PadGrid<Integer> grid, const Word* __restrict__ from,
              Word* __restrict__ to, const Filler<Word> filler) {
  constexpr int kCount = kWordsPerThread<Word, Integer>;
  const Integer first = static_cast<Integer>(blockIdx.x) * (kThreads * kCount) + threadIdx.x;
  typename PadGrid<Integer>::Place places[kCount];
  grid.template locate<Repeats>(first, kThreads, places);

  Word words[kCount];
#pragma unroll
  for (int i = 0; i < kCount; ++i) words[i] = places[i].inside ? from[places[i].from] : filler.word;
  if (!Repeats && filler.words != nullptr) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      if (!places[i].inside) words[i] = filler.words[(first + i * kThreads) % filler.count];
    }
  }
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    if (first + i * kThreads < grid.words) to[places[i].to] = words[i];
  }
}

template <class Word, class Integer>
void launch(const Padding& padding, const CopyLayout& layout, const Filler<Word>& filler,
            Stream stream) {
  const PadGrid<Integer> grid(layout, sizeof(Word), padding.fill);
  const auto blocks =
      static_cast<unsigned>(divide_up(grid.words, kThreads * kWordsPerThread<Word, Integer>));
  const auto kernel = repeats_source(padding.fill) ? pad_words<Word, Integer, true>
                                                   : pad_words<Word, Integer, false>;
  kernel<<<blocks, kThreads, 0, stream>>>(grid, static_cast<const Word*>(padding.source.data),
                                          static_cast<Word*>(padding.target.data), filler);
  check(cudaGetLastError(), "padding");
}

// Freed once the stream has passed the work that was queued while it was held.
std::shared_ptr<void> upload_constant(const Padding& padding, Stream stream) {
  const Index bytes = padding.target.element_bytes;
  void* data = nullptr;
  check(cudaMallocAsync(&data, bytes, stream), "allocating a constant");
  std::shared_ptr<void> owner(data, [stream](void* held) { cudaFreeAsync(held, stream); });
  check(cudaMemcpyAsync(data, padding.constant, bytes, cudaMemcpyHostToDevice, stream),
        "sending a constant");
  return owner;
}

template <class Word>
void pad_as(const Padding& padding, const CopyLayout& layout, Stream stream) {
  Filler<Word> filler;
  std::shared_ptr<void> long_constant;
  if (padding.fill == Fill::constant) {
    std::memcpy(&filler.word, padding.constant, sizeof(Word));
    filler.count = padding.target.element_bytes / Index{sizeof(Word)};
    if (filler.count > 1) long_constant = upload_constant(padding, stream);
    filler.words = static_cast<const Word*>(long_constant.get());
  }
  if (fits_32_bits(layout, sizeof(Word))) {
    launch<Word, std::int32_t>(padding, layout, filler, stream);
  } else {
    launch<Word, Index>(padding, layout, filler, stream);
  }
}

}  // namespace

void pad(const Padding& padding, Stream stream) {
  const CopyLayout layout(padding.source, padding.target, padding.before);
  if (layout.rank == 0) {
    return check(cudaMemcpyAsync(padding.target.data, padding.source.data, layout.run_bytes,
                                 cudaMemcpyDeviceToDevice, stream),
                 "copying");
  }
  const Index word_bytes = word_bytes_of(padding, layout);
  // 64-bit division is several times slower than memory, so a huge batch goes in halves.
  const Index items = padding.target.shape[0];
  if (items > 1 && !fits_32_bits(layout, word_bytes) &&
      byte_count(padding.target) / word_bytes > Index{1} << 24) {
    Padding half = padding;
    for (const Index first : {Index{0}, divide_up(items, 2)}) {
      half.source = items_of(padding.source, first, divide_up(items, 2));
      half.target = items_of(padding.target, first, divide_up(items, 2));
      pad(half, stream);
    }
    return;
  }
  switch (word_bytes) {
    case 1:
      return pad_as<std::uint8_t>(padding, layout, stream);
    case 2:
      return pad_as<std::uint16_t>(padding, layout, stream);
    case 4:
      return pad_as<std::uint32_t>(padding, layout, stream);
    case 8:
      return pad_as<std::uint64_t>(padding, layout, stream);
    default:
      return pad_as<uint4>(padding, layout, stream);
  }
}

}  // namespace lagwise::cuda
