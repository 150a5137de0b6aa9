#include "cpu/edit_kernels.hpp"

#include "cpu/highway.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/edit_kernels.cpp"
#include <hwy/foreach_target.h>  // must come before highway.h

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lagwise::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
struct Editing {
  static constexpr hn::ScalableTag<T> kTag{};
  static constexpr Index kLanes = hn::MaxLanes(kTag);
  using Vector = hn::Vec<hn::ScalableTag<T>>;

  static HWY_INLINE Vector load(const T* samples) { return hn::LoadU(kTag, samples); }
  static HWY_INLINE Vector all(T value) { return hn::Set(kTag, value); }
  static HWY_INLINE T total(Vector vector) { return hn::GetLane(hn::SumOfLanes(kTag, vector)); }

  // Short runs keep the rounding small, and dividing first keeps their sums in range.
  static double mean(std::span<const T> samples) {
    constexpr Index kRun = 64 * kLanes;
    const Index count = std::ssize(samples);
    const double share = 1.0 / count;
    double sum = 0;
    Index t = 0;
    while (t + 4 * kLanes <= count) {
      Vector sums[4] = {all(0), all(0), all(0), all(0)};
      for (const Index end = std::min(t + kRun, count); t + 4 * kLanes <= end; t += 4 * kLanes) {
        HWY_UNROLL(4)
        for (int i = 0; i < 4; ++i) {
          sums[i] = hn::MulAdd(load(&samples[t + i * kLanes]), all(T{1} / kRun), sums[i]);
        }
      }
      sum += total(hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3]))) * (kRun * share);
    }
    for (; t < count; ++t) sum += samples[t] * share;
    return sum;
  }

  static void add(std::span<T> samples, T offset) {
    Index t = 0;
    const Index count = std::ssize(samples);
    HWY_UNROLL(4)
    for (; t + kLanes <= count; t += kLanes) {
      hn::StoreU(hn::Add(load(&samples[t]), all(offset)), kTag, &samples[t]);
    }
    for (; t < std::ssize(samples); ++t) samples[t] += offset;
  }

  static HWY_INLINE Vector peak(std::span<const T> window, Vector centre) {
    Vector highest = centre;
    Vector lowest = centre;
    const Index count = std::ssize(window);
    HWY_UNROLL(4)
    for (Index t = 0; t < count; t += kLanes) {
      highest = hn::Max(highest, load(&window[t]));
      lowest = hn::Min(lowest, load(&window[t]));
    }
    return hn::MaxOfLanes(kTag, hn::Max(hn::Sub(highest, centre), hn::Sub(centre, lowest)));
  }

  // Counting tells that far sooner than sorting would.
  static HWY_INLINE bool median_reaches(std::span<const T> window, Vector centre, Vector level) {
    Index wanted = std::ssize(window) / 2;
    for (Index t = 0; t < std::ssize(window); t += kEditGrain) {
      HWY_UNROLL(8)
      for (Index i = 0; i < kEditGrain; i += kLanes) {
        const Vector size = hn::Abs(hn::Sub(load(&window[t + i]), centre));
        wanted -= hn::CountTrue(kTag, hn::Ge(size, level));
      }
    }
    return wanted <= 0;
  }

  static Index next_suspect(std::span<const T> samples, T centre, Index window, T multiple,
                            Index index) {
    for (; index * window < std::ssize(samples); ++index) {
      const std::span<const T> own = window_at(samples, window, index);
      const Vector level = hn::Mul(peak(own, all(centre)), all(1 / multiple));
      if (!median_reaches(own, all(centre), level) &&
          !median_reaches(window_at(samples, window, index + 1), all(centre), level) &&
          !median_reaches(window_at(samples, window, index - 1), all(centre), level)) {
        break;
      }
    }
    return index;
  }

  // Cosines are even about a whole block's middle and sines odd, which halves the products.
  static HWY_INLINE bool folds(std::span<const T> samples, Index block) {
    return std::ssize(samples) == block && block % (2 * kLanes) == 0;
  }

  template <int kRows>
  static HWY_INLINE void project_block(std::span<const T> samples, T centre, const T* rows,
                                       Index stride, T* sums) {
    Vector products[kRows];
    HWY_UNROLL(8)
    for (int row = 0; row < kRows; ++row) products[row] = all(0);
    Index t = 0;
    if (folds(samples, stride)) {
      for (; 2 * t < stride; t += kLanes) {
        const Vector early = hn::Sub(load(&samples[t]), all(centre));
        const Vector late =
            hn::Sub(hn::Reverse(kTag, load(&samples[stride - kLanes - t])), all(centre));
        const Vector parts[2] = {hn::Add(early, late), hn::Sub(early, late)};
        HWY_UNROLL(8)
        for (int row = 0; row < kRows; ++row) {
          products[row] = hn::MulAdd(parts[row % 2], load(rows + row * stride + t), products[row]);
        }
      }
      t = stride;
    }
    for (; t + kLanes <= std::ssize(samples); t += kLanes) {
      const Vector values = hn::Sub(load(&samples[t]), all(centre));
      HWY_UNROLL(8)
      for (int row = 0; row < kRows; ++row) {
        products[row] = hn::MulAdd(values, load(rows + row * stride + t), products[row]);
      }
    }
    HWY_UNROLL(8)
    for (int row = 0; row < kRows; ++row) sums[row] = total(products[row]);
    for (; t < std::ssize(samples); ++t) {
      HWY_UNROLL(8)
      for (int row = 0; row < kRows; ++row) {
        sums[row] += (samples[t] - centre) * rows[row * stride + t];
      }
    }
  }

  template <int kRows>
  static HWY_INLINE void subtract_block(std::span<const T> samples, const T* rows, Index stride,
                                        const T* weights, T* results) {
    Vector factors[kRows];
    HWY_UNROLL(8)
    for (int row = 0; row < kRows; ++row) factors[row] = all(weights[row]);
    Index t = 0;
    if (folds(samples, stride)) {
      for (; 2 * t < stride; t += kLanes) {
        Vector parts[2] = {all(0), all(0)};
        HWY_UNROLL(8)
        for (int row = 0; row < kRows; ++row) {
          parts[row % 2] = hn::MulAdd(factors[row], load(rows + row * stride + t), parts[row % 2]);
        }
        const Index mirror = stride - kLanes - t;
        const Vector late = hn::Reverse(kTag, hn::Sub(parts[0], parts[1]));
        hn::StoreU(hn::Sub(load(&samples[t]), hn::Add(parts[0], parts[1])), kTag, results + t);
        hn::StoreU(hn::Sub(load(&samples[mirror]), late), kTag, results + mirror);
      }
      return;
    }
    for (; t + kLanes <= std::ssize(samples); t += kLanes) {
      Vector values = load(&samples[t]);
      HWY_UNROLL(8)
      for (int row = 0; row < kRows; ++row) {
        values = hn::NegMulAdd(factors[row], load(rows + row * stride + t), values);
      }
      hn::StoreU(values, kTag, results + t);
    }
    for (; t < std::ssize(samples); ++t) {
      T value = samples[t];
      HWY_UNROLL(8)
      for (int row = 0; row < kRows; ++row) value -= weights[row] * rows[row * stride + t];
      results[t] = value;
    }
  }

  // Eight rows at a time fill the multipliers and still fit the registers.
  static void project(std::span<const T> samples, T centre, WaveTable<T> waves, T* sums) {
    const Index rows = 2 * waves.harmonics;
    for (Index t = 0; t < std::ssize(samples); t += waves.block, sums += rows) {
      const auto block = samples.subspan(t, std::min(waves.block, std::ssize(samples) - t));
      Index row = 0;
      for (; row + 8 <= rows; row += 8) {
        project_block<8>(block, centre, waves.rows + row * waves.block, waves.block, sums + row);
      }
      for (; row < rows; row += 2) {
        project_block<2>(block, centre, waves.rows + row * waves.block, waves.block, sums + row);
      }
    }
  }

  static void subtract(std::span<const T> samples, WaveTable<T> waves, const T* weights,
                       T* results) {
    const Index rows = 2 * waves.harmonics;
    for (Index t = 0; t < std::ssize(samples); t += waves.block, weights += rows) {
      auto block = samples.subspan(t, std::min(waves.block, std::ssize(samples) - t));
      for (Index row = 0; row < rows; block = {results + t, block.size()}) {
        const T* first = waves.rows + row * waves.block;
        if (row + 8 <= rows) {
          subtract_block<8>(block, first, waves.block, weights + row, results + t);
          row += 8;
        } else {
          subtract_block<2>(block, first, waves.block, weights + row, results + t);
          row += 2;
        }
      }
    }
  }
};

}  // namespace

template <class T>
EditKernels<T> editing() {
  using Kernels = Editing<T>;
  return {Kernels::mean, Kernels::add, Kernels::next_suspect, Kernels::project, Kernels::subtract};
}

}  // namespace lagwise::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lagwise::cpu {

template <class T>
EditKernels<T> edit_kernels(InstructionSet set) {
  return (LAGWISE_FOR_INSTRUCTION_SET(set, editing<T>))();
}

template EditKernels<float> edit_kernels(InstructionSet);
template EditKernels<double> edit_kernels(InstructionSet);

}  // namespace lagwise::cpu
#endif
