// The passes inside the work area. Each splits residues modulo z^n - c into smaller ones, in
// place, or joins them again; `residues.hpp` follows which is where.
#include "cpu/highway.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/correlation/inner_passes.cpp"
#include <hwy/foreach_target.h>

#include "cpu/butterflies-inl.hpp"
#include "cpu/correlation/streaming-inl.hpp"
#include "cpu/transpose-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lagwise::cpu::HWY_NAMESPACE {
namespace {

// x0 + t x1 and x0 - t x1.
template <bool Inverse, class T>
HWY_INLINE void radix_2(Cx<T>& x0, Cx<T>& x1, Cx<T> t) {
  const Cx<T> a = x0;
  const Cx<T> b = x1;
  if constexpr (Inverse) {
    x0 = a + b;
    x1 = times<true>(a - b, t);
  } else {
    x0 = plus_ik(plus_k(a, t.re, b), t.im, b);
    x1 = {hn::MulSub(splat<T>(2), a.re, x0.re), hn::MulSub(splat<T>(2), a.im, x0.im)};
  }
}

// Radix 4 takes (1/t, 1, t, t^2) / cos(arg t) for twiddles, not (1, t, t^2, t^3), which needs only
// 24 operations. The phase cancels on the way back, and the scale is taken out of the spectrum.
template <class T>
struct Twiddle4 {
  Vec<T> tan, sec;
  Cx<T> square;  // t^2 sec
};

template <class T>
HWY_INLINE Twiddle4<T> broadcast_twiddle(const T* table) {
  return {splat(table[0]), splat(table[1]), {splat(table[2]), splat(table[3])}};
}

template <bool Inverse, class T>
HWY_INLINE void radix_4(Cx<T>* x, const Twiddle4<T>& t) {
  if constexpr (Inverse) {
    dft<T, 4, -1>([&](int j) LAGWISE_INLINE_LAMBDA { return x[j]; },
                  [&](int j, Cx<T> value) LAGWISE_INLINE_LAMBDA { x[j] = value; });
    x[0] = plus_ik(x[0], t.tan, x[0]);
    x[1] = scaled(x[1], t.sec);
    x[2] = minus_ik(x[2], t.tan, x[2]);
    x[3] = times<true>(x[3], t.square);
  } else {
    const Cx<T> x3 = times(x[3], t.square);
    const Cx<T> x0 = minus_ik(x[0], t.tan, x[0]);
    const Cx<T> x2 = plus_ik(x[2], t.tan, x[2]);
    const Cx<T> odd_sum = plus_k(x3, t.sec, x[1]);
    const Cx<T> odd_difference = minus_k(x3, t.sec, x[1]);
    const Cx<T> even_sum = x0 + x2;
    const Cx<T> even_difference = x0 - x2;
    x[0] = even_sum + odd_sum;
    x[1] = minus_i(even_difference, odd_difference);
    x[2] = even_sum - odd_sum;
    x[3] = plus_i(even_difference, odd_difference);
  }
}

// One butterfly, with the same twiddles in every lane. They are centred, t^-h ... t^(R/2), so the
// table holds just t ... t^(R/2).
template <class T, int R, bool Inverse>
HWY_INLINE void twiddled_butterfly(const Cx<T>* twiddles, T* data, Index leg) {
  const auto get = [&](int j) LAGWISE_INLINE_LAMBDA { return load_cx(data + j * leg); };
  const auto put = [&](int j, Cx<T> value)
                       LAGWISE_INLINE_LAMBDA { store_cx(value, data + j * leg); };
  const auto twiddled = [&]<int J>(Int<J>, Cx<T> value) LAGWISE_INLINE_LAMBDA {
    constexpr int kPower = J - (R - 1) / 2;
    constexpr int kAt = (kPower < 0 ? -kPower : kPower) - 1;
    if constexpr (kPower == 0) {
      return value;
    } else {
      return times<(kPower < 0) != Inverse>(value, twiddles[kAt]);
    }
  };
  if constexpr (R == 4) {
    Cx<T> x[4] = {get(0), get(1), get(2), get(3)};
    radix_4<Inverse>(x, {twiddles[0].re, twiddles[0].im, twiddles[1]});
    unroll<4>([&](int j) LAGWISE_INLINE_LAMBDA { put(j, x[j]); });
  } else if constexpr (Inverse) {
    dft<T, R, -1>(get,
                  [&](auto j, Cx<T> value) LAGWISE_INLINE_LAMBDA { put(j, twiddled(j, value)); });
  } else {
    dft<T, R, 1>([&](auto j) LAGWISE_INLINE_LAMBDA { return twiddled(j, get(j)); }, put);
  }
}

template <class T, int R, bool Inverse>
void middle_pass(const Pass<T>& pass, const PassOperands<T>& operands) {
  Prefetcher prefetcher = operands.background.prefetcher;
  const Index leg = 2 * pass.length;
  const T* table = pass.table;
  T* data = operands.work + pass.data;
  for (Index left = pass.blocks; left > 0; --left, table += R / 2 * 2, data += (R - 1) * leg) {
    Cx<T> twiddles[R / 2];
    unroll<R / 2>([&](int j) LAGWISE_INLINE_LAMBDA {
      twiddles[j] = {splat(table[2 * j]), splat(table[2 * j + 1])};
    });
    for (const T* end = data + leg; data < end; data += kCx<T>) {
      twiddled_butterfly<T, R, Inverse>(twiddles, data, leg);
      prefetch<butterfly_prefetches(R, HWY_MAX_BYTES)>(prefetcher);
    }
  }
  operands.background.prefetcher = prefetcher;
}

// A leaf is four complex vectors. It is split between them, then across their 128-bit blocks, and
// then within those. The last two levels have four vectors of twiddles each.
template <class T>
constexpr int kLeaf = 4 * kCx<T>;
template <class T>
constexpr int kAcrossTwiddles = kBlocksPerVector > 1 ? 4 * kLanes<T> : 0;
template <class T>
constexpr int kLaneTwiddles = kAcrossTwiddles<T> + 4 * kLanes<T>;

template <int Radix, bool Inverse, class T>
HWY_INLINE void split_lanes(Cx<T>* x, const T* table) {
  if constexpr (Radix == 4) {
    const Cx<T> tan_sec = load_cx(table);
    radix_4<Inverse>(x, {tan_sec.re, tan_sec.im, load_cx(table + kCx<T>)});
  } else if constexpr (Radix == 2) {
    radix_2<Inverse>(x[0], x[1], load_cx(table));
    radix_2<Inverse>(x[2], x[3], load_cx(table + kCx<T>));
  }
}

template <bool Inverse, class T>
HWY_INLINE void across_blocks(Cx<T>* x, const T* table) {
  if constexpr (Inverse) split_lanes<kBlocksPerVector, true>(x, table);
  transpose_blocks(x[0].re, x[1].re, x[2].re, x[3].re);
  transpose_blocks(x[0].im, x[1].im, x[2].im, x[3].im);
  if constexpr (!Inverse) split_lanes<kBlocksPerVector, false>(x, table);
}

template <bool Inverse, class T>
HWY_INLINE void within_blocks(Cx<T>* x, const T* table) {
  if constexpr (Inverse) split_lanes<16 / sizeof(T), true>(x, table + kAcrossTwiddles<T>);
  transpose_within_blocks(x[0].re, x[1].re, x[2].re, x[3].re);
  transpose_within_blocks(x[0].im, x[1].im, x[2].im, x[3].im);
  if constexpr (!Inverse) split_lanes<16 / sizeof(T), false>(x, table + kAcrossTwiddles<T>);
}

template <class T>
struct LeafCursor {
  T* data;
  const T* transformed;
  const T* spectrum;
  const T* lane_twiddles;
  const T* shared_twiddles;
  Prefetcher prefetcher;
  PendingStores<T>& pending;
};

// Shorter passes run faster through one loop than through two.
constexpr Index kManyLeaves = 18;

// Streamed lines hold L1's fill buffers for long. In a longer burst they starve the tables' loads.
constexpr Index kLongestBurst = 8;

enum class Half { forward, inverse, both };

// The last forward levels, the product and the first inverse levels, all in registers. Several
// leaves are interleaved to hide latency.
template <int Leaves, Half Part, class T>
HWY_INLINE void filter_leaves(LeafCursor<T>& at) {
  constexpr int kPrefetches = Leaves * leaf_prefetches(HWY_MAX_BYTES);
  const Index lines = Leaves * at.pending.lines_per_leaf;
  const Index early_lines = kRegisters == 32 && lines > kLongestBurst ? lines / 2 : 0;
  Cx<T> x[Leaves][4];
  const auto lanes = [&](int leaf) LAGWISE_INLINE_LAMBDA {
    return at.lane_twiddles + leaf * kLaneTwiddles<T>;
  };
  const auto store = [&](int leaf) LAGWISE_INLINE_LAMBDA {
    unroll<4>([&](int j) LAGWISE_INLINE_LAMBDA {
      store_cx(x[leaf][j], at.data + leaf * kLeaf<T> + j * kCx<T>);
    });
  };

  if constexpr (Part != Half::inverse) {
    unroll<Leaves>([&](int leaf) LAGWISE_INLINE_LAMBDA {
      unroll<4>([&](int j) LAGWISE_INLINE_LAMBDA {
        x[leaf][j] = load_cx(at.data + leaf * kLeaf<T> + j * kCx<T>);
      });
      radix_4<false>(x[leaf], broadcast_twiddle(at.shared_twiddles + 4 * leaf));
    });
    unroll<Leaves>([&](int leaf)
                       LAGWISE_INLINE_LAMBDA { across_blocks<false>(x[leaf], lanes(leaf)); });
  }
  prefetch<kPrefetches / 2>(at.prefetcher);
  if constexpr (Part != Half::inverse) {
    unroll<Leaves>([&](int leaf)
                       LAGWISE_INLINE_LAMBDA { within_blocks<false>(x[leaf], lanes(leaf)); });
  }

  if (early_lines > 0) advance(at.pending, early_lines);

  if constexpr (Part == Half::forward) {
    unroll<Leaves>(store);
  } else {
    unroll<4 * Leaves>([&](int j) LAGWISE_INLINE_LAMBDA {
      if constexpr (Part == Half::inverse) x[j / 4][j % 4] = load_cx(at.transformed + j * kCx<T>);
      x[j / 4][j % 4] = times(x[j / 4][j % 4], load_cx(at.spectrum + j * kCx<T>));
    });
    LAGWISE_FORGET(at.lane_twiddles);
    LAGWISE_FORGET(at.shared_twiddles);
    unroll<Leaves>([&](int leaf)
                       LAGWISE_INLINE_LAMBDA { within_blocks<true>(x[leaf], lanes(leaf)); });
    prefetch<kPrefetches - kPrefetches / 2>(at.prefetcher);
    unroll<Leaves>([&](int leaf)
                       LAGWISE_INLINE_LAMBDA { across_blocks<true>(x[leaf], lanes(leaf)); });
    unroll<Leaves>([&](int leaf) LAGWISE_INLINE_LAMBDA {
      radix_4<true>(x[leaf], broadcast_twiddle(at.shared_twiddles + 4 * leaf));
      store(leaf);
    });
    at.spectrum += Leaves * kLeaf<T>;
  }

  if constexpr (Part == Half::inverse) at.transformed += Leaves * kLeaf<T>;
  at.data += Leaves * kLeaf<T>;
  at.lane_twiddles += Leaves * kLaneTwiddles<T>;
  at.shared_twiddles += Leaves * 4;
  advance(at.pending, lines - early_lines);
}

template <class T, Half Part>
void leaf_pass(const Pass<T>& pass, const PassOperands<T>& operands) {
  LeafCursor<T> at{operands.work + pass.data,
                   Part == Half::inverse ? operands.transformed + pass.data : nullptr,
                   Part == Half::forward ? nullptr : operands.spectrum + pass.data,
                   pass.table,
                   pass.table + pass.blocks * kLaneTwiddles<T>,
                   operands.background.prefetcher,
                   operands.background.pending};
  Index left = pass.blocks;
  // With 16 registers a third leaf hides more latency than its spills cost.
  if constexpr (Part == Half::both && kRegisters == 16) {
    if (left >= kManyLeaves) {
      for (; left > 4 || left == 3; left -= 3) filter_leaves<3, Part>(at);
    }
  }
  for (; left >= 2; left -= 2) filter_leaves<2, Part>(at);
  if (left == 1) filter_leaves<1, Part>(at);
  operands.background.prefetcher = at.prefetcher;
}

// Sixteen registers cannot interleave enough whole leaves to hide their latency. A third of a leaf
// is short enough for the processor to overlap with the next one, so there are three loops.
template <class T>
void leaf_pass_in_thirds(const Pass<T>& pass, const PassOperands<T>& operands) {
  constexpr int kPrefetches = leaf_prefetches(HWY_MAX_BYTES);
  Prefetcher prefetcher = operands.background.prefetcher;
  PendingStores<T>& pending = operands.background.pending;
  const auto for_each_leaf = [&](bool streams, auto work) LAGWISE_INLINE_LAMBDA {
    T* data = operands.work + pass.data;
    const T* spectrum = operands.spectrum + pass.data;
    const T* lanes = pass.table;
    const T* shared = pass.table + pass.blocks * kLaneTwiddles<T>;
    for (Index left = pass.blocks; left > 0; --left) {
      Cx<T> x[4];
      unroll<4>([&](int j) LAGWISE_INLINE_LAMBDA { x[j] = load_cx(data + j * kCx<T>); });
      work(x, shared, lanes, spectrum);
      unroll<4>([&](int j) LAGWISE_INLINE_LAMBDA { store_cx(x[j], data + j * kCx<T>); });
      if (streams) advance(pending, pending.lines_per_leaf);
      data += kLeaf<T>;
      spectrum += kLeaf<T>;
      lanes += kLaneTwiddles<T>;
      shared += 4;
    }
  };
  for_each_leaf(false,
                [&](Cx<T>* x, const T* shared, const T* lanes, const T*) LAGWISE_INLINE_LAMBDA {
                  radix_4<false>(x, broadcast_twiddle(shared));
                  across_blocks<false>(x, lanes);
                });
  for_each_leaf(false,
                [&](Cx<T>* x, const T*, const T* lanes, const T* spectrum) LAGWISE_INLINE_LAMBDA {
                  within_blocks<false>(x, lanes);
                  unroll<4>([&](int j) LAGWISE_INLINE_LAMBDA {
                    x[j] = times(x[j], load_cx(spectrum + j * kCx<T>));
                  });
                  prefetch<kPrefetches / 2>(prefetcher);
                });
  for_each_leaf(true,
                [&](Cx<T>* x, const T* shared, const T* lanes, const T*) LAGWISE_INLINE_LAMBDA {
                  within_blocks<true>(x, lanes);
                  across_blocks<true>(x, lanes);
                  radix_4<true>(x, broadcast_twiddle(shared));
                  prefetch<kPrefetches - kPrefetches / 2>(prefetcher);
                });
  operands.background.prefetcher = prefetcher;
}

template <class T, bool Conjugate>
void sum_products(const Product<T>* terms, Index count, Index size, T* sums) {
  for (Index i = 0; i < size; i += kLeaf<T>) {
    Cx<T> sum[4];
    unroll<4>([&](int j) LAGWISE_INLINE_LAMBDA { sum[j] = {splat<T>(0), splat<T>(0)}; });
    for (const Product<T>* term = terms; term < terms + count; ++term) {
      unroll<4>([&](int j) LAGWISE_INLINE_LAMBDA {
        const Index at = i + j * kCx<T>;
        const Cx<T> x = scaled(load_cx(term->transformed + at), splat(term->weight));
        const Cx<T> h = load_cx(term->spectrum + at);
        sum[j] = plus_k(sum[j], h.re, x);
        sum[j] = Conjugate ? minus_ik(sum[j], h.im, x) : plus_ik(sum[j], h.im, x);
      });
    }
    unroll<4>([&](int j) LAGWISE_INLINE_LAMBDA { store_cx(sum[j], sums + i + j * kCx<T>); });
  }
}

template <class T>
InnerPasses<T> list_inner_passes() {
  InnerPasses<T> passes{};
  unroll<kLargestRadix + 1>([&]<int R>(Int<R>) LAGWISE_INLINE_LAMBDA {
    if constexpr (has_radix<T>(R)) {
      passes.middle[R] = {middle_pass<T, R, false>, middle_pass<T, R, true>};
    }
  });
  passes.leaves = passes.short_leaves = leaf_pass<T, Half::both>;
  if constexpr (kRegisters == 16) passes.short_leaves = leaf_pass_in_thirds<T>;
  passes.half_leaves = {leaf_pass<T, Half::forward>, leaf_pass<T, Half::inverse>};
  passes.sum_products = {sum_products<T, false>, sum_products<T, true>};
  return passes;
}

}  // namespace
}  // namespace lagwise::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lagwise::cpu {

template <class T>
InnerPasses<T> inner_passes(InstructionSet set) {
  return LAGWISE_FOR_INSTRUCTION_SET(set, list_inner_passes<T>)();
}

template InnerPasses<float> inner_passes(InstructionSet);
template InnerPasses<double> inner_passes(InstructionSet);

}  // namespace lagwise::cpu
#endif
