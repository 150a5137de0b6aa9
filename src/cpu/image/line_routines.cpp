// What a tile needs besides the radix passes, on lines of complex vectors.
#include "cpu/highway.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/image/line_routines.cpp"
#include <hwy/foreach_target.h>

#include "cpu/butterflies-inl.hpp"
#include "cpu/correlation/streaming-inl.hpp"
#include "cpu/image/vector_code.hpp"
#include "cpu/transpose-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lagwise::cpu::HWY_NAMESPACE {
namespace {

template <class T, int R>
void filter_runs(T* line, const T* filter, Index points, Walk& shared_walk) {
  Walk walk = shared_walk;
  for (; points > 0; points -= R, line += R * kCx<T>, filter += R * kCx<T>) {
    Cx<T> products[R];
    dft<T, R, -1>([&](int j) LAGWISE_INLINE_LAMBDA { return load_cx(line + j * kCx<T>); },
                  [&](int j, Cx<T> value) LAGWISE_INLINE_LAMBDA {
                    products[j] = times<true>(value, load_cx(filter + j * kCx<T>));
                  });
    dft<T, R, 1>([&](int j) LAGWISE_INLINE_LAMBDA { return products[j]; },
                 [&](int j, Cx<T> value)
                     LAGWISE_INLINE_LAMBDA { store_cx(value, line + j * kCx<T>); });
    walk.advance(walk_steps(R, HWY_MAX_BYTES));
  }
  shared_walk = walk;
}

// The real parts of a square or, with two lanes, its real and its imaginary parts.
template <class T>
HWY_INLINE void transpose_square(const T* from, T* to) {
  constexpr int kCount = std::max(kLanes<T>, 4);
  constexpr int kBlock = 16 / sizeof(T);
  const auto offset = [](int i) LAGWISE_INLINE_LAMBDA {
    return i % kLanes<T> * kCx<T> + i / kLanes<T> * kLanes<T>;
  };
  Vec<T> v[kCount];
  unroll<kCount / 4>([&](int group) LAGWISE_INLINE_LAMBDA {
    Vec<T>* four = v + 4 * group;
    unroll<4>([&](int i) LAGWISE_INLINE_LAMBDA {
      four[i] = in_register(hn::Load(Tag<T>(), from + offset(4 * group + i)));
    });
    transpose_within_blocks(four[0], four[1], four[2], four[3]);
  });
  unroll<kCount / 4>([&](int j) LAGWISE_INLINE_LAMBDA {
    if constexpr (kBlocksPerVector == 4) {
      transpose_blocks(v[j], v[kBlock + j], v[2 * kBlock + j], v[3 * kBlock + j]);
    } else if constexpr (kBlocksPerVector == 2) {
      transpose_blocks(v[2 * j], v[kBlock + 2 * j], v[2 * j + 1], v[kBlock + 2 * j + 1]);
    }
  });
  unroll<kCount>([&](int i) LAGWISE_INLINE_LAMBDA { hn::Store(v[i], Tag<T>(), to + offset(i)); });
}

template <class T>
void transpose(const T* from, Index from_step, T* to, Index to_step, Index count) {
  for (; count > 0; --count, from += from_step, to += to_step) {
    transpose_square(from, to);
    if constexpr (kLanes<T> >= 4) transpose_square(from + kLanes<T>, to + kLanes<T>);
  }
}

// A wide table reads more filters at once than the processor can follow by itself.
template <class T>
HWY_INLINE Cx<T> product_at(const Term<T>& term, Index at) {
  constexpr Index kAheadBytes = 8 * kCacheLineBytes;
  const std::uintptr_t ahead = reinterpret_cast<std::uintptr_t>(term.filter + at) + kAheadBytes;
  unroll<detail::divide_up(2 * HWY_MAX_BYTES, kCacheLineBytes)>([&](int i) LAGWISE_INLINE_LAMBDA {
    LAGWISE_PREFETCH_TO_L2(reinterpret_cast<const void*>(ahead + i * kCacheLineBytes));
  });
  return times<true>(load_cx(term.input + at), load_cx(term.filter + at));
}

template <class T>
HWY_INLINE Cx<T> plain_sum(const Term<T>* terms, Index count, Index at) {
  Cx<T> sum = product_at(terms[0], at);
  for (Index i = 1; i < count; ++i) sum = sum + product_at(terms[i], at);
  return sum;
}

template <class T>
void sum_products(const Term<T>* terms, Index count, Index offset, Index points, T* line) {
  constexpr Index kPlainTerms = 6;
  for (Index at = 0; at < points * kCx<T>; at += kCx<T>) {
    Cx<T> sum = plain_sum(terms, std::min(count, kPlainTerms), offset + at);
    Cx<T> error{splat<T>(0), splat<T>(0)};
    for (Index i = kPlainTerms; i < count; i += kPlainTerms) {
      const Cx<T> term =
          plain_sum(terms + i, std::min(count - i, kPlainTerms), offset + at) + error;
      const Cx<T> next = sum + term;
      error = term - (next - sum);
      sum = next;
    }
    store_cx(sum, line + at);
  }
}

template <class T>
LineRoutines<T> list_line_routines() {
  LineRoutines<T> routines{.transpose = transpose<T>, .sum_products = sum_products<T>};
  unroll<kLargestLineRadix + 1>([&]<int R>(Int<R>) LAGWISE_INLINE_LAMBDA {
    if constexpr ((R <= kLargestRadix || R == 16) && has_radix<T>(R)) {
      routines.filter[R] = filter_runs<T, R>;
    }
  });
  return routines;
}

}  // namespace
}  // namespace lagwise::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lagwise::cpu {

template <class T>
LineRoutines<T> line_routines(InstructionSet set) {
  return LAGWISE_FOR_INSTRUCTION_SET(set, list_line_routines<T>)();
}

template LineRoutines<float> line_routines(InstructionSet);
template LineRoutines<double> line_routines(InstructionSet);

}  // namespace lagwise::cpu
#endif
