// A long window and its taps are split alike, as in correlation/multi_pass.cu. Each remainder of
// the one goes with that of the other, as a pair of real windows like any other.
#include "cuda/butterflies.cuh"
#include "cuda/rows/pair_columns.cuh"
#include "cuda/rows/pair_transform.hpp"

namespace lagwise::cuda {

template <class T>
struct PairSplit {
  PairList<T> parents;
  PairList<T> children;  // [remainder][parent], so that those with the same taps are neighbours
  T* points;             // the remainders of each parent's trace, and then of the taps
  int taps_count;
  int columns;
  OuterTwiddles<T> twiddles;
};

namespace {

// No point grows by more than this many bits in a pass, so it need not be measured first.
constexpr int kGrowthBits = 5;

/// Calls work(w, column) for each column of `count` windows.
template <class Work>
LAGWISE_DEVICE void for_each_column(int count, int columns, Work work) {
  const Team warp(kWarp);
  const unsigned warps = columns / kWarp;
  warp.for_each_item(Index{count} * warps, [&](unsigned item) {
    work(item / warps, item % warps * kWarp + warp.lane());
  });
}

template <class T>
LAGWISE_DEVICE void list_child(const PairSplit<T>& pass, int radix, int w, int k) {
  const PairList<T>& parents = pass.parents;
  const int length = 2 * pass.columns;
  const int taps = parents.taps_are_trace ? w : parents.count + (parents.shared_taps ? 0 : w);
  const auto points = [&](int window) {
    return pass.points + (Index{window} * radix + k) * length;
  };
  pass.children.windows[k * parents.count + w] = {{points(w), 0, 0, length, length, length},
                                                  {points(taps), 0, 0, length, length, length},
                                                  points(w),
                                                  parents.windows[w].outputs > 0 ? length : 0,
                                                  2 * kGrowthBits,
                                                  1};
}

template <class T, int P>
__global__ void split_pairs(const __grid_constant__ PairSplit<T> pass) {
  const PairList<T>& list = pass.parents;
  for_each_column(list.count + pass.taps_count, pass.columns, [&](int w, int column) {
    const bool is_trace = w < list.count;
    const PairWindow<T>& parent = list.windows[is_trace ? w : w - list.count];
    if (is_trace && column < P) list_child(pass, P, w, column);
    if (parent.outputs == 0 && (is_trace || !list.shared_taps)) return;

    T x[2 * P];
    gather_column(is_trace ? parent.trace : parent.taps,
                  is_trace ? list.trace_step : list.taps_step, list.parts, column, pass.columns, x);
    constexpr T kScale = T{1} / (1 << kGrowthBits);
    const T second_scale = !is_trace && list.conjugate_taps ? -kScale : kScale;
    Complex<T> z[P], remainders[P];
#pragma unroll
    for (int j = 0; j < P; ++j) z[j] = {x[j] * kScale, x[j + P] * second_scale};
    dft<P, 1, 1>(z, remainders);
#pragma unroll
    for (int k = 0; k < P; ++k) {
      remainders[k] = times(remainders[k], pass.twiddles.template at<P>(column, k));
    }
    T* const points = pass.points + Index{2 * P} * pass.columns * w + column;
#pragma unroll
    for (int k = 0; k < P; ++k) {
      points[2 * k * pass.columns] = remainders[k].re;
      points[(2 * k + 1) * pass.columns] = remainders[k].im;
    }
  });
}

template <class T, int P>
__global__ void merge_pairs(const __grid_constant__ PairSplit<T> pass) {
  const PairList<T>& list = pass.parents;
  for_each_column(list.count, pass.columns, [&](int w, int column) {
    const int outputs = list.windows[w].outputs;
    if (outputs == 0) return;
    // A warp works on one window, so each lane fetches the exponent of one remainder.
    const int own = pass.children.exponents[column % kWarp % P * list.count + w];
    const int exponent = static_cast<int>(Team(kWarp).largest(static_cast<float>(own)));
    const T own_weight = detail::power_of_two<T>(own - exponent);

    const T* const points = pass.points + Index{2 * P} * pass.columns * w + column;
    Complex<T> remainders[P];
#pragma unroll
    for (int k = 0; k < P; ++k) {
      remainders[k] = {points[2 * k * pass.columns], points[(2 * k + 1) * pass.columns]};
    }
#pragma unroll
    for (int k = 0; k < P; ++k) {
      const T weight = __shfl_sync(~0U, own_weight, k);
      remainders[k] = {weight * remainders[k].re, weight * remainders[k].im};
    }
    const RealOutputs<T, P> real(remainders, any_weights([&](int k) {
                                   return conj(pass.twiddles.template at<P>(column, k));
                                 }));
    store_column(list, list.windows[w], gain_of_window(list, w, exponent, column == 0), column,
                 pass.columns, real);
  });
}

template <class T, std::size_t... I>
auto kernels_of(int radix, std::index_sequence<I...>) {
  using Kernel = void (*)(PairSplit<T>);
  const std::pair<Kernel, Kernel> kernels[] = {
      {split_pairs<T, kPairRadices[I]>, merge_pairs<T, kPairRadices[I]>}...};
  return kernels[std::ranges::find(kPairRadices, radix) - kPairRadices];
}

}  // namespace

template <class T>
PairTransform<T>::PairTransform(const Workspace& workspace, const PairClass<T>& on_chip,
                                const std::vector<int>& radices)
    : workspace_(workspace),
      size_(on_chip.size),
      keeps_in_memory_(on_chip.keeps_in_memory),
      kernel_(workspace.card(), on_chip.kernel, size_),
      tables_(workspace, size_) {
  Index points = size_.points();
  for (const int radix : radices) points *= radix;
  for (const int radix : radices) {
    const auto [split, merge] =
        kernels_of<T>(radix, std::make_index_sequence<std::size(kPairRadices)>());
    levels_.push_back(
        {radix, static_cast<int>(points / radix), {workspace, radix, points}, split, merge});
    points /= radix;
  }
}

template <class T>
std::string PairTransform<T>::describe() const {
  std::string text = "radices ";
  for (const Level& level : levels_) text += std::to_string(level.radix) + " x ";
  return text + size_.radices() + "; " + std::to_string(2 * levels_.size() + 1) +
         (levels_.empty() ? " pass over memory" : " passes over memory");
}

template <class T>
void PairTransform<T>::descend(std::size_t depth, const PairList<T>& list,
                               cudaStream_t stream) const {
  if (depth == levels_.size()) {
    Scratch<ComplexPair<T>> kept;
    if (keeps_in_memory_) {
      kept = workspace_.scratch<ComplexPair<T>>(
          Index{kernel_.resident_blocks()} * size_.points() / 2, stream);
    }
    return kernel_.run(list.count, stream, {list, tables_.arguments(), kept.get()});
  }

  constexpr Index kScratchBytes = 256 << 20;
  const Level& level = levels_[depth];
  const Index length = Index{2} * level.radix * level.columns;
  const Index windows_each = list.taps_are_trace || list.shared_taps ? 1 : 2;
  const Index most = std::max<Index>(1, kScratchBytes / sizeof(T) / length / windows_each);
  const int at_once =
      static_cast<int>(detail::divide_up(list.count, detail::divide_up(list.count, most)));
  const auto taps_of = [&](int count) {
    return list.taps_are_trace ? 0 : list.shared_taps ? 1 : count;
  };
  const auto points = workspace_.scratch<T>((at_once + taps_of(at_once)) * length, stream);
  const auto children = workspace_.scratch<PairWindow<T>>(at_once * level.radix, stream);
  const auto exponents = workspace_.scratch<int>(at_once * level.radix, stream);

  for (int first = 0; first < list.count; first += at_once) {
    const int count = std::min(at_once, list.count - first);
    PairSplit<T> pass{list,          {children.get(), count * level.radix, exponents.get()},
                      points.get(),  taps_of(count),
                      level.columns, level.tables.twiddles()};
    pass.parents.windows += first;
    pass.parents.count = count;
    if (list.exponents != nullptr) pass.parents.exponents += first;
    pass.children.taps_are_trace = list.taps_are_trace;
    const Card& card = workspace_.card();
    launch(level.split, grid_for(card, Index{count + pass.taps_count} * level.columns, 1), stream,
           pass);
    descend(depth + 1, pass.children, stream);
    launch(level.merge, grid_for(card, Index{count} * level.columns, 1), stream, pass);
  }
}

template class PairTransform<float>;
template class PairTransform<double>;

}  // namespace lagwise::cuda
