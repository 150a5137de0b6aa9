// One kernel pads, crops and rearranges. Threads follow the target's order, so stores are always
// whole and aligned, and each thread has several loads in flight before its first store. Only a
// plain transposition, which would read a word of each line, has a kernel of its own.
#include "cuda/pad.hpp"

#include <cstring>
#include <memory>

#include "core/integers.hpp"
#include "core/views/layout.hpp"
#include "cuda/launch.hpp"
#include "cuda/pad_grid.hpp"

namespace lagwise::cuda {
namespace {

using namespace detail;

constexpr int kThreads = 256;

// An element of one word travels with the launch. A longer one is in the GPU's memory.
template <class Word>
struct Filler {
  Word word{};
  const Word* words = nullptr;
  int count = 1;
};

// A thread takes `Places` words of the grid, and the same words of every fold.
template <class Word, class Integer, bool Repeats, int Places, int Folds>
__global__ void __launch_bounds__(kThreads)
    pad_words(const __grid_constant__ PadGrid<Integer> grid, const Word* __restrict__ from,
              Word* __restrict__ to, const Filler<Word> filler) {
  const Integer first = static_cast<Integer>(blockIdx.x) * (kThreads * Places) + threadIdx.x;
  typename PadGrid<Integer>::Offsets places[Places];
  grid.template locate<Repeats>(first, kThreads, places);

  Word words[Places][Folds];
#pragma unroll
  for (int i = 0; i < Places; ++i) {
    const Integer word = first + i * kThreads;
    Word fill = filler.word;
    if (!Repeats && filler.words != nullptr) fill = filler.words[word % filler.count];
#pragma unroll
    for (int fold = 0; fold < Folds; ++fold) {
      const bool loaded = places[i].inside && grid.has(word, fold);
      words[i][fold] = loaded ? from[places[i].from + fold * grid.fold_from_step] : fill;
    }
  }
#pragma unroll
  for (int i = 0; i < Places; ++i) {
#pragma unroll
    for (int fold = 0; fold < Folds; ++fold) {
      if (grid.has(first + i * kThreads, fold)) {
        to[places[i].to + fold * grid.fold_to_step] = words[i][fold];
      }
    }
  }
}

template <class Word, class Integer, int Places, int Folds>
void launch_padding(const Padding& padding, const CopyLayout& layout, const Filler<Word>& filler,
                    Stream stream) {
  const PadGrid<Integer> grid(layout, sizeof(Word), padding.fill, Folds);
  const auto blocks = static_cast<int>(divide_up(grid.words, kThreads * Places));
  const auto kernel = repeats_source(padding.fill) ? pad_words<Word, Integer, true, Places, Folds>
                                                   : pad_words<Word, Integer, false, Places, Folds>;
  launch(kernel, {blocks, kThreads}, stream, grid, static_cast<const Word*>(padding.source.data),
         static_cast<Word*>(padding.target.data), filler);
}

/// to[row, column] = from[column, row]. Pitches are in words.
struct Transposition {
  Index rows;
  Index columns;
  Index from_pitch;
  Index to_pitch;
};

template <class Word>
constexpr int kTileSide = sizeof(Word) <= 4 ? 64 : 32;

// Neighbouring blocks go along the shorter side, so lines that two tiles share are still in L2.
template <class Word>
__global__ void __launch_bounds__(kThreads)
    transpose_words(Transposition job, const Word* __restrict__ from, Word* __restrict__ to) {
  constexpr int kSide = kTileSide<Word>, kStep = kThreads / kSide;
  __shared__ Word tile[kSide][kSide + 1];
  const unsigned tiles = divide_up(std::min(job.rows, job.columns), kSide);
  const Index near = Index{blockIdx.x % tiles} * kSide, far = Index{blockIdx.x / tiles} * kSide;
  const Index row = job.rows < job.columns ? near : far, column = near + far - row;
  const int rows = std::min<Index>(job.rows - row, kSide);
  const int columns = std::min<Index>(job.columns - column, kSide);
  const int x = threadIdx.x % kSide, y = threadIdx.x / kSide;
  from += (column + y) * job.from_pitch + row + x;
  to += (row + y) * job.to_pitch + column + x;
  Word words[kSide / kStep] = {};
#pragma unroll
  for (int i = 0; i < kSide; i += kStep) {
    if (x < rows && y + i < columns) words[i / kStep] = from[i * job.from_pitch];
  }
#pragma unroll
  for (int i = 0; i < kSide; i += kStep) tile[y + i][x] = words[i / kStep];
  __syncthreads();
#pragma unroll
  for (int i = 0; i < kSide; i += kStep) {
    if (x < columns && y + i < rows) to[i * job.to_pitch] = tile[x][y + i];
  }
}

template <class Word>
bool transpose(const Padding& padding, const CopyLayout& layout, Stream stream) {
  constexpr Index kWord = sizeof(Word), kFewestWords = 4;
  CopyLayout::Axis columns = layout.axes[0], rows = layout.axes[1];
  if (columns.to_step != kWord) std::swap(columns, rows);
  if (layout.rank != 2 || layout.run_bytes != kWord || rows.padded() || columns.padded() ||
      columns.to_step != kWord || rows.from_step != kWord ||
      std::min(rows.extent, columns.extent) < kFewestWords) {
    return false;
  }
  const Index blocks =
      divide_up(rows.extent, kTileSide<Word>) * divide_up(columns.extent, kTileSide<Word>);
  launch(transpose_words<Word>, {static_cast<int>(blocks), kThreads}, stream,
         {rows.extent, columns.extent, columns.from_step / kWord, rows.to_step / kWord},
         static_cast<const Word*>(padding.source.data), static_cast<Word*>(padding.target.data));
  return true;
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
  if constexpr (sizeof(Word) >= 4) {
    if (transpose<Word>(padding, layout, stream)) return;
  }
  Filler<Word> filler;
  std::shared_ptr<void> long_constant;
  if (padding.fill == Fill::constant) {
    std::memcpy(&filler.word, padding.constant, sizeof(Word));
    filler.count = static_cast<int>(padding.target.element_bytes / sizeof(Word));
    if (filler.count > 1) long_constant = upload_constant(padding, stream);
    filler.words = static_cast<const Word*>(long_constant.get());
  }
  constexpr int kWords = sizeof(Word) <= 4 ? 8 : 4;  // for each thread
  if (!fits_32_bits(layout, sizeof(Word))) {
    launch_padding<Word, Index, 2, 1>(padding, layout, filler, stream);
  } else if (can_fold(layout, kWords)) {
    launch_padding<Word, std::int32_t, sizeof(Word) < 4 ? 2 : 1, kWords>(padding, layout, filler,
                                                                         stream);
  } else {
    launch_padding<Word, std::int32_t, kWords, 1>(padding, layout, filler, stream);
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
