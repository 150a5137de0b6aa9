// A long window and its taps are split alike, as in correlation/multi_pass.cu. Each remainder of
// the one goes with that of the other, as a pair of real windows like any other.
#include "cuda/correlation/outer_column.cuh"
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
  Attempt attempt;

  /// Where the remainders of parent w's taps are among all.
  LAGWISE_DEVICE int taps_of(int w) const {
    return parents.taps_are_trace ? w : parents.count + (parents.shared_taps ? 0 : w);
  }
};

namespace {

constexpr int kThreads = 256;

template <class T>
LAGWISE_DEVICE void list_child(const PairSplit<T>& pass, int radix, int w, int k) {
  const PairList<T>& parents = pass.parents;
  const int length = 2 * pass.columns;
  const int taps = pass.taps_of(w);
  const auto points = [&](int window) {
    return pass.points + (Index{window} * radix + k) * length;
  };
  pass.children.windows[k * parents.count + w] = {{points(w), 0, 0, length, length, length},
                                                  {points(taps), 0, 0, length, length, length},
                                                  points(w),
                                                  parents.windows[w].outputs > 0 ? length : 0,
                                                  0,
                                                  1};
}

template <class T, int P>
__global__ void split_pairs(const __grid_constant__ PairSplit<T> pass) {
  using Column = OuterColumn<T, P>;
  constexpr int R = Column::R;
  static_assert(Column::kWarps == 1 || Column::kWarps * kWarp == kThreads);
  const PairList<T>& list = pass.parents;
  if (pass.attempt.has_nothing_to_do(list.count + pass.taps_count)) return;
  Column::for_each(list.count + pass.taps_count, pass.columns, [&](const Column& column) {
    const int w = column.window, first = column.first_point();
    if (pass.attempt.skips(w)) return;
    const bool is_trace = w < list.count;
    const PairWindow<T>& parent = list.windows[is_trace ? w : w - list.count];
    if (is_trace && first < P) list_child(pass, P, w, first);
    if (parent.outputs == 0 && (is_trace || !list.shared_taps)) return;

    T x[2 * R];
    gather_column(is_trace ? parent.trace : parent.taps,
                  is_trace ? list.trace_step : list.taps_step, list.parts, first, column.spacing(),
                  x);
    const T peak = pass.attempt.bring_into_range(w, x);
    const T sign = !is_trace && list.conjugate_taps ? -1 : 1;
    Complex<T> z[R];
#pragma unroll
    for (int j = 0; j < R; ++j) z[j] = {x[j], sign * x[j + R]};
    column.split(z, pass.twiddles, pass.points);
    pass.attempt.record(w, peak);
  });
}

template <class T, int P>
__global__ void merge_pairs(const __grid_constant__ PairSplit<T> pass) {
  using Column = OuterColumn<T, P>;
  const PairList<T>& list = pass.parents;
  Column::for_each(list.count, pass.columns, [&](const Column& column) {
    const int w = column.window, first = column.first_point(), lane = column.index % kWarp;
    if (list.windows[w].outputs == 0) return;
    // A warp works on one window, so its lanes share the fetching of the remainders' exponents.
    const auto exponent_of = [&](int k) { return pass.children.exponents[k * list.count + w]; };
    const int own = exponent_of(column.remainder(lane % Column::R));
    int loudest = own;
    for (int k = lane; Column::kWarps > 1 && k < P; k += kWarp)
      loudest = max(loudest, exponent_of(k));
    loudest = static_cast<int>(Team(kWarp).largest(static_cast<float>(loudest)));
    const T own_weight = detail::power_of_two<T>(own - loudest);

    typename Column::Points remainders;
    column.load(pass.points, remainders);
#pragma unroll
    for (int i = 0; i < Column::R; ++i) {
      const T weight = __shfl_sync(~0U, own_weight, i);
      remainders[i] = {weight * remainders[i].re, weight * remainders[i].im};
    }
    const auto outputs = column.merge(remainders, pass.twiddles);
    const int exponent =
        loudest + pass.attempt.undoing_bits(w) + pass.attempt.undoing_bits(pass.taps_of(w));
    store_column(list, list.windows[w], gain_of_window(list, w, exponent, first == 0), first,
                 column.spacing(), outputs);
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
  const auto loudness = depth == 0 ? workspace_.scratch<int>(2 * at_once, stream) : nullptr;

  for (int first = 0; first < list.count; first += at_once) {
    const int count = std::min(at_once, list.count - first);
    PairSplit<T> pass{list,
                      {children.get(), count * level.radix, exponents.get()},
                      points.get(),
                      taps_of(count),
                      level.columns,
                      level.tables.twiddles(),
                      {loudness.get()}};
    pass.parents.windows += first;
    pass.parents.count = count;
    if (list.exponents != nullptr) pass.parents.exponents += first;
    pass.children.taps_are_trace = list.taps_are_trace;
    const auto grid_of = [&](Index windows) {
      return grid_for(workspace_.card(), windows * level.columns / kWarp,
                      kWarp * warps_of_radix(level.radix), kThreads);
    };
    if (loudness) {
      check(cudaMemsetAsync(loudness.get(), kSilent, 2 * at_once * sizeof(int), stream),
            "clearing memory");
    }
    launch(level.split, grid_of(count + pass.taps_count), stream, pass);
    if (loudness) {
      pass.attempt.is_second = true;
      launch(level.split, {2 * workspace_.card().multiprocessors, kThreads}, stream, pass);
    }
    descend(depth + 1, pass.children, stream);
    launch(level.merge, grid_of(count), stream, pass);
  }
}

template class PairTransform<float>;
template class PairTransform<double>;

}  // namespace lagwise::cuda
