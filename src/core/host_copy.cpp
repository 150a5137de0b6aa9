#include "core/host_copy.hpp"

#include <algorithm>
#include <cstring>

#include "core/integers.hpp"
#include "core/layout.hpp"
#include "core/parallel.hpp"

namespace lagwise::detail {
namespace {

// About 10 microseconds of copying: enough to pay for handing it to another thread.
constexpr Index kGrainBytes = Index{64} << 10;

// With the size known, a short run is one load and one store instead of a call.
template <Index KnownBytes>
void copy_runs_of(const CopyLayout& layout, const std::byte* from, std::byte* to, Index count) {
  const Index bytes = KnownBytes > 0 ? KnownBytes : layout.run_bytes;
  const Index from_step = layout.from_steps[0];
  const Index to_step = layout.to_steps[0];
  for (Index i = 0; i < count; ++i) std::memcpy(to + i * to_step, from + i * from_step, bytes);
}

void copy_runs(const CopyLayout& layout, const std::byte* from, std::byte* to, Index count) {
  switch (layout.run_bytes) {
    case 1:
      return copy_runs_of<1>(layout, from, to, count);
    case 2:
      return copy_runs_of<2>(layout, from, to, count);
    case 4:
      return copy_runs_of<4>(layout, from, to, count);
    case 8:
      return copy_runs_of<8>(layout, from, to, count);
    case 16:
      return copy_runs_of<16>(layout, from, to, count);
    default:
      return copy_runs_of<0>(layout, from, to, count);
  }
}

// One side of a copy. `data` holds the byte at `origin` of that side's layout.
struct Side {
  const AnyView& view;
  Index origin = 0;
};

void copy_serially(const CopyLayout& layout, Side from, Side to, Index begin, Index end) {
  while (begin < end) {
    Index run = begin / layout.run_bytes;
    const Index inside = begin % layout.run_bytes;
    const Index runs_left_in_line = layout.extents[0] - run % layout.extents[0];
    Index from_offset = inside - from.origin;
    Index to_offset = inside - to.origin;
    for (int axis = 0; axis < layout.rank; run /= layout.extents[axis++]) {
      from_offset += run % layout.extents[axis] * layout.from_steps[axis];
      to_offset += run % layout.extents[axis] * layout.to_steps[axis];
    }
    const std::byte* source = bytes_of(from.view) + from_offset;
    std::byte* target = bytes_of(to.view) + to_offset;
    const Index runs = std::min(runs_left_in_line, (end - begin) / layout.run_bytes);
    if (inside == 0 && runs > 0) {
      copy_runs(layout, source, target, runs);
      begin += runs * layout.run_bytes;
    } else {
      const Index bytes = std::min(layout.run_bytes - inside, end - begin);
      std::memcpy(target, source, bytes);
      begin += bytes;
    }
  }
}

void copy_range(Side from, Side to, Index begin, Index end, int threads) {
  const CopyLayout layout(from.view, to.view);
  if (end - begin <= 2 * kGrainBytes) return copy_serially(layout, from, to, begin, end);
  parallel_for(threads, divide_up(end - begin, kGrainBytes), 1, [&](Index first, Index last) {
    copy_serially(layout, from, to, begin + first * kGrainBytes,
                  std::min(end, begin + last * kGrainBytes));
  });
}

}  // namespace

CopyLayout::CopyLayout(const AnyView& from, const AnyView& to) : run_bytes(from.element_bytes) {
  for (int axis = from.rank - 1; axis >= 0; --axis) {
    const Index extent = from.shape[axis];
    if (extent == 1) continue;
    const Index from_step = from.strides[axis] * from.element_bytes;
    const Index to_step = to.strides[axis] * to.element_bytes;
    const int inner = rank - 1;
    if (rank == 0 && from_step == run_bytes && to_step == run_bytes) {
      run_bytes *= extent;
    } else if (rank > 0 && from_step == from_steps[inner] * extents[inner] &&
               to_step == to_steps[inner] * extents[inner]) {
      extents[inner] *= extent;
    } else {
      extents[rank] = extent;
      from_steps[rank] = from_step;
      to_steps[rank++] = to_step;
    }
  }
}

void gather(const AnyView& from, Index begin, Index end, std::byte* packed, int threads) {
  copy_range({from}, {packed_like(from, packed, {}), begin}, begin, end, threads);
}

void scatter(const std::byte* packed, const AnyView& to, Index begin, Index end, int threads) {
  copy_range({packed_like(to, const_cast<std::byte*>(packed), {}), begin}, {to}, begin, end,
             threads);
}

void copy_on_host(const AnyView& from, const AnyView& to, int threads) {
  copy_range({from}, {to}, 0, byte_count(from), threads);
}

}  // namespace lagwise::detail
