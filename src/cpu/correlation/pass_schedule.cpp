#include "cpu/correlation/pass_schedule.hpp"

#include <algorithm>

#include "cpu/correlation/residues.hpp"

namespace lagwise::cpu {
namespace {

using namespace detail;

// Blocks are finished depth first in groups, so that they stay in L1 while twice as many bytes of
// spectrum and twiddles pass through it. Narrow vectors lose more by short loops than by misses.
constexpr Index group_bytes(Index vector_bytes) { return vector_bytes == 64 ? 16384 : 32768; }
constexpr Index kShortTransformBytes = 16384;
constexpr int kMostLanes = 16;

template <class T>
class Scheduler {
 public:
  Scheduler(const VectorCode<T>& code, const ScheduleRequest& request)
      : code_(code),
        lanes_(code.rows.lanes),
        length_(request.transform.length),
        cyclic_(request.transform.cyclic),
        with_impulse_(request.with_impulse),
        roots_(2 * length_) {}

  PassSchedule<T> right_angle(const Radices& radices, bool first_half_only) && {
    const int radix = radices.outer;
    const Index row = length_ / (2 * radix);
    reserve_blocks(length_);
    schedule_.work = length_ + 2 * lanes_;
    T* zeros = new_table(row);
    std::fill_n(zeros, row, T{0});

    const PassPair<T>& outer = code_.outer.right_angle[radix];
    std::vector<Residue> blocks;
    append_right_angle(blocks, radix, row, 1);
    add_forward(radix, {.run = outer.forward, .length = row, .spare = length_, .table = zeros});
    filter_blocks(blocks, 0, radices.middle);
    add_inverse(radix, {.run = first_half_only ? code_.outer.first_half[radix] : outer.inverse,
                        .length = row});
    return std::move(schedule_);
  }

  // The work area holds the outer fold's blocks, the inner fold's, and the two rows between them.
  PassSchedule<T> cyclic(const Radices& radices) && {
    const int rows = radices.outer;
    const Index row = length_ / rows;
    const std::vector<Residue> blocks = fold(rows, row, 1, !radices.folds_again);
    const std::vector<Residue> small_blocks =
        radices.folds_again ? fold(8, row / 4, rows / 2.0, true) : std::vector<Residue>();
    const Index small_data = 2 * row * std::ssize(blocks);
    const Index rest = small_data + row / 2 * std::ssize(small_blocks);
    reserve_blocks(rest);
    schedule_.work = rest + 2 * row;

    const OuterPasses<T>& code = code_.outer;
    const PassPair<T>& outer = radices.folds_again ? code.fold_16
                               : rows == 16        ? code.fold_16_to_the_end
                                                   : code.fold_8_to_the_end;
    add_forward(rows / 2, {.run = outer.forward, .length = row, .spare = rest});
    if (radices.folds_again) {
      Pass<T> inner{code.fold_the_rest.forward, small_data, row / 4, 1, rest};
      add_forward(4, inner);
      filter_blocks(small_blocks, small_data, radices.small_middle);
      inner.run = code.fold_the_rest.inverse;
      add_inverse(4, inner);
    }
    filter_blocks(blocks, 0, radices.middle);
    add_inverse(rows / 2, {.run = outer.inverse, .length = row, .spare = rest});
    return std::move(schedule_);
  }

 private:
  /// The blocks in a leaf's four vectors: one for each run of lanes that has not been split yet.
  using LeafBlocks = Residue[4][kMostLanes];

  static T* write_twiddles(const Split& parts, T* table) {
    parts.twiddles([&](int, double value) { *table++ = static_cast<T>(value); });
    return table;
  }

  void reserve_blocks(Index elements) {
    const Index points = elements / 2;
    schedule_.order = {AlignedBuffer<std::uint32_t>(points), AlignedBuffer<double>(points),
                       AlignedBuffer<Complex>(with_impulse_ ? points : 0)};
  }

  T* new_table(Index elements) { return schedule_.tables.emplace_back(elements).data(); }

  void add(int radix, const Pass<T>& pass) {
    schedule_.passes.push_back(pass);
    schedule_.prefetches +=
        pass.blocks * pass.length / lanes_ * butterfly_prefetches(radix, lanes_ * sizeof(T));
  }

  void add_forward(int radix, const Pass<T>& pass) {
    add(radix, pass);
    schedule_.forward.push_back(pass);
  }

  void add_inverse(int radix, const Pass<T>& pass) {
    add(radix, pass);
    schedule_.inverse.push_back(pass);
  }

  Split split(const Residue& block, int radix) const { return {roots_, length_, block, radix}; }

  void append_right_angle(std::vector<Residue>& blocks, int radix, Index size, double gain) const {
    const Index unit = length_ / (2 * radix * size);
    for (int k = 0; k < radix; ++k) {
      blocks.push_back({(right_angle_root(radix) + 4 * k) * unit, size, 1 / (gain * radix)});
    }
  }

  std::vector<Residue> fold(int rows, Index size, double gain, bool last) const {
    std::vector<Residue> blocks;
    for (int radix = rows / 4; radix >= 1; radix /= 2) {
      gain *= 2;
      append_right_angle(blocks, radix, size, gain);
    }
    if (last) {
      blocks.push_back({0, size, 0.5 / gain});
      blocks.push_back({length_ / size, size, 0.5 / gain});
    }
    return blocks;
  }

  // A forward pass, everything below it and its inverse, for equal blocks from offset `data` on.
  void filter_blocks(std::span<const Residue> blocks, Index data, std::span<const int> radices) {
    if (radices.empty()) return filter_leaves(blocks, data);
    const Index size = blocks[0].size;
    const Index count = std::ssize(blocks);
    const Index group =
        std::max<Index>(1, group_bytes(lanes_ * sizeof(T)) / (2 * size * sizeof(T)));
    if (count > group) {
      for (Index first = 0; first < count; first += group) {
        filter_blocks(blocks.subspan(first, std::min(group, count - first)),
                      data + 2 * size * first, radices);
      }
      return;
    }

    const int radix = radices[0];
    T* table = new_table(count * Split::table_size(radix));
    Pass<T> pass{code_.inner.middle[radix].forward, data, size / radix, count, 0, table};
    std::vector<Residue> children;
    children.reserve(count * radix);
    for (const Residue& block : blocks) {
      const Split parts = split(block, radix);
      table = write_twiddles(parts, table);
      for (int k = 0; k < radix; ++k) children.push_back(parts.child(k));
    }
    add_forward(radix, pass);
    filter_blocks(children, data, radices.subspan(1));
    pass.run = code_.inner.middle[radix].inverse;
    add_inverse(radix, pass);
  }

  // The table has the twiddles that differ between lanes for every leaf, then those that do not.
  void filter_leaves(std::span<const Residue> blocks, Index data) {
    constexpr int kLanesPerBlock = 16 / sizeof(T);
    const int blocks_per_vector = lanes_ / kLanesPerBlock;
    const Index count = std::ssize(blocks);
    const Index lane_twiddles = count * (blocks_per_vector > 1 ? 8 : 4) * lanes_;
    T* table = new_table(lane_twiddles + 4 * count);
    T* shared = table + lane_twiddles;
    const bool is_short = length_ * Index{sizeof(T)} <= kShortTransformBytes;
    const Pass<T> pass{.run = is_short ? code_.inner.short_leaves : code_.inner.leaves,
                       .data = data,
                       .blocks = count,
                       .table = table};
    schedule_.passes.push_back(pass);
    schedule_.forward.emplace_back(pass).run = code_.inner.half_leaves.forward;
    schedule_.inverse.emplace_back(pass).run = code_.inner.half_leaves.inverse;
    schedule_.prefetches += count * leaf_prefetches(lanes_ * sizeof(T));
    schedule_.leaves += count;

    Index point = data / 2;
    LeafBlocks coarse, middle, fine;
    for (const Residue& block : blocks) {
      const Split quarters = split(block, 4);
      shared = write_twiddles(quarters, shared);
      for (int k = 0; k < 4; ++k) coarse[k][0] = middle[k][0] = quarters.child(k);
      if (blocks_per_vector > 1) table = split_lanes(coarse, 1, blocks_per_vector, middle, table);
      table = split_lanes(middle, blocks_per_vector, kLanesPerBlock, fine, table);
      for (const auto& vector : fine) {
        for (int lane = 0; lane < lanes_; ++lane) record(vector[lane], point++);
      }
    }
  }

  // Each vector holds `runs` blocks. A transpose brings together those that `radix` vectors held in
  // one place, so that each run of lanes becomes `radix` shorter ones.
  T* split_lanes(const LeafBlocks& from, int runs, int radix, LeafBlocks& to, T* table) const {
    const int width = lanes_ / (runs * radix);
    for (int first = 0; first < 4; first += radix, table += radix * lanes_) {
      for (int run = 0, part = 0; run < runs; ++run) {
        for (int vector = first; vector < first + radix; ++vector, ++part) {
          const Split parts = split(from[vector][run], radix);
          parts.twiddles([&](int k, double value) {
            std::fill_n(table + k * lanes_ + part * width, width, static_cast<T>(value));
          });
          for (int k = 0; k < radix; ++k) to[first + k][part] = parts.child(k);
        }
      }
    }
    return table;
  }

  void record(const Residue& value, Index point) {
    const Index root = value.root + (value.root < 0 ? 2 * length_ : 0);
    schedule_.order.entries[point] = static_cast<std::uint32_t>(root >> (cyclic_ ? 1 : 2));
    schedule_.order.scales[point] = value.scale;
    if (with_impulse_) schedule_.order.impulse[point] = value.forward_gain;
  }

  const VectorCode<T>& code_;
  int lanes_;
  Index length_;
  bool cyclic_;
  bool with_impulse_;
  UnitRoots roots_;
  PassSchedule<T> schedule_;
};

}  // namespace

template <class T>
PassSchedule<T> schedule_passes(const VectorCode<T>& code, const ScheduleRequest& request,
                                const Radices& radices) {
  Scheduler<T> scheduler(code, request);
  if (request.transform.cyclic) return std::move(scheduler).cyclic(radices);
  return std::move(scheduler).right_angle(radices, request.first_half_only);
}

template PassSchedule<float> schedule_passes(const VectorCode<float>&, const ScheduleRequest&,
                                             const Radices&);
template PassSchedule<double> schedule_passes(const VectorCode<double>&, const ScheduleRequest&,
                                              const Radices&);

}  // namespace lagwise::cpu
