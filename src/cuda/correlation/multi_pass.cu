// Windows too long for one multiprocessor.
//
// A pass of radix P splits a polynomial modulo t^m - i into its remainders modulo the P factors of
// that, and twists each so that it is again modulo t^(m/P) - i. Every remainder is thus a window
// like any other, with its real parts first. It is split again or filtered on chip by its slice of
// the spectrum, in place, and the inverse pass merges the results.
#include "cuda/butterflies.cuh"
#include "cuda/correlation/gather.cuh"
#include "cuda/correlation/on_chip.hpp"
#include "cuda/correlation/outer_twiddles.hpp"
#include "cuda/correlation/window_filter.hpp"

namespace lagwise::cuda {
namespace {

constexpr int kThreads = 128;

template <class T>
struct OuterPass {
  WindowList<T> parents;
  WindowList<T> children;
  T* scratch;   // the children's points, in order
  int columns;  // m / P
  Index sample_step;
  int* loudness;  // of each parent, in the outermost pass alone
  OuterTwiddles<T> twiddles;
};

/// Calls work(w, column, points) for each column of each parent, whose children start at `points`.
template <int P, class T, class Work>
LAGWISE_DEVICE void for_each_column(const OuterPass<T>& pass, Work work) {
  const Team warp(kWarp);
  const unsigned warps = pass.columns / kWarp;
  warp.for_each_item(Index{pass.parents.header->count} * warps, [&](unsigned item) {
    const unsigned w = item / warps;
    work(w, item % warps * kWarp + warp.lane(), pass.scratch + Index{2 * P} * pass.columns * w);
  });
}

/// The first attempt measures each window, and the second is for those that were out of range.
template <class T, int P>
__global__ void __launch_bounds__(kThreads)
    split(const __grid_constant__ OuterPass<T> pass, bool second_attempt) {
  if (blockIdx.x == 0 && threadIdx.x == 0) {
    *pass.children.header = {pass.parents.header->count * P, 0};
  }
  for_each_column<P>(pass, [&](unsigned w, int column, T* points) {
    if (second_attempt && !needs_rescaling(pass.loudness[w])) return;
    Window<T> parent = pass.parents.windows[w];
    const int length = 2 * pass.columns;
    T x[2 * P];
    gather(parent.source, pass.sample_step, column, pass.columns, x);
    if (second_attempt) {
      rescale(parent, pass.loudness[w]);
      for (T& point : x) point *= parent.scale;
    }

    Complex<T> z[P], remainders[P];
#pragma unroll
    for (int j = 0; j < P; ++j) z[j] = {x[j], x[j + P]};
    dft<P, 1, 1>(z, remainders);
#pragma unroll
    for (int k = 0; k < P; ++k)
      remainders[k] = times(remainders[k], pass.twiddles.template at<P>(column, k));
#pragma unroll
    for (int k = 0; k < P; ++k) {
      points[k * length + column] = remainders[k].re;
      points[k * length + pass.columns + column] = remainders[k].im;
    }

    if (column < P) {
      T* const child = points + column * length;
      pass.children.windows[w * P + column] = {child,
                                               {1, 1},
                                               length,
                                               parent.spectrum * P + column,
                                               0,
                                               1,
                                               {child, 0, 0, length, length, length}};
    }
    if (pass.loudness != nullptr && !second_attempt) {
      const int loudness = loudness_of(Team(kWarp).largest(peak_of(x)));
      if (column % kWarp == 0 && loudness > __ldcg(pass.loudness + w)) {
        atomicMax(pass.loudness + w, loudness);
      }
    }
  });
}

template <class T, int P>
__global__ void __launch_bounds__(kThreads) merge(const __grid_constant__ OuterPass<T> pass) {
  for_each_column<P>(pass, [&](unsigned w, int column, const T* points) {
    Complex<T> remainders[P];
#pragma unroll
    for (int k = 0; k < P; ++k) {
      remainders[k] = {points[2 * k * pass.columns + column],
                       points[(2 * k + 1) * pass.columns + column]};
    }
    Window<T> parent = pass.parents.windows[w];
    if (pass.loudness != nullptr && needs_rescaling(pass.loudness[w])) {
      rescale(parent, pass.loudness[w]);
    }
    const RealOutputs<T, P> real(remainders, any_weights([&](int k) {
                                   return conj(pass.twiddles.template at<P>(column, k));
                                 }));
    T* const destination = in_global_memory(parent.destination);
    real.template emit_below<2>(parent.outputs - column, pass.columns,
                                [&](int j, T value, bool wanted) {
                                  if (wanted)
                                    destination[j * pass.columns + column] = parent.gain(value);
                                });
  });
}

template <class T>
struct Level {
  int radix;
  int columns;
  OuterTables<T> tables;
  void (*split)(OuterPass<T>, bool);
  void (*merge)(OuterPass<T>);
};

template <class T, std::size_t... I>
void choose_kernels(Level<T>& level, std::index_sequence<I...>) {
  const auto offer = [&](int radix, auto* split_kernel, auto* merge_kernel) {
    if (radix != level.radix) return;
    level.split = split_kernel;
    level.merge = merge_kernel;
  };
  (offer(kOuterRadices<T>[I], &split<T, kOuterRadices<T>[I]>, &merge<T, kOuterRadices<T>[I]>), ...);
}

template <class T>
Level<T> make_level(const Workspace& workspace, int radix, Index points) {
  Level<T> level{radix, static_cast<int>(points / radix), {workspace, radix, points}};
  choose_kernels(level, std::make_index_sequence<kOuterRadices<T>.size()>());
  return level;
}

/// Child k of a window holds every P-th of its bins from bin k on.
std::vector<Index> first_bins(const std::vector<int>& radices) {
  std::vector<Index> bins{0};
  for (const int radix : radices) {
    std::vector<Index> children;
    for (const Index bin : bins) {
      for (int k = 0; k < radix; ++k) children.push_back(bin + k * std::ssize(bins));
    }
    bins.swap(children);
  }
  return bins;
}

template <class T>
class MultiPass final : public WindowFilter<T> {
 public:
  MultiPass(const Workspace& workspace, const std::vector<int>& radices, const SizeClass<T>& middle,
            const detail::CorrelationPlan& plan, std::span<const detail::Filter> filters)
      : workspace_(workspace),
        length_(plan.transform.length),
        middle_(workspace, middle, plan, filters, first_bins(radices)) {
    Index points = length_ / 2;
    for (const int radix : radices) {
      levels_.push_back(make_level<T>(workspace, radix, points));
      points /= radix;
    }
  }

  Index windows_at_once() const override {
    // Rounds that fit in L2 are so short that starting their kernels costs more than L2 saves.
    constexpr Index kScratchBytes = 256 << 20;
    return kScratchBytes / (length_ * sizeof(T));
  }

  void run(WindowList<T> list, ListHeader* /*spare*/, Index most, Index sample_step,
           cudaStream_t stream) const override {
    const auto points = workspace_.scratch<T>(most * length_, stream);
    const auto loudness = workspace_.scratch<int>(most, stream);
    check(cudaMemsetAsync(loudness.get(), kSilent, most * sizeof(int), stream), "clearing memory");
    OuterPass<T> pass{list, {}, points.get(), 0, sample_step, loudness.get()};
    descend(0, pass, most, stream);
  }

  std::string radices() const override {
    std::string text;
    for (const Level<T>& level : levels_) text += std::to_string(level.radix) + " x ";
    return text + middle_.radices();
  }
  int passes() const override { return 2 * static_cast<int>(levels_.size()) + 1; }

 private:
  void descend(std::size_t depth, OuterPass<T> pass, Index most, cudaStream_t stream) const {
    if (depth == levels_.size()) return middle_.run(pass.parents, most, 1, {}, stream);
    const Level<T>& level = levels_[depth];
    const auto header = workspace_.scratch<ListHeader>(1, stream);
    const auto children = workspace_.scratch<Window<T>>(most * level.radix, stream);
    pass.children = {header.get(), children.get()};
    pass.columns = level.columns;
    pass.twiddles = level.tables.twiddles();

    const Grid grid = grid_for(workspace_.card(), most * level.columns, 1, kThreads);
    launch(level.split, grid, stream, pass, false);
    if (depth == 0) launch(level.split, grid, stream, pass, true);
    descend(depth + 1, {pass.children, {}, pass.scratch, 0, 1}, most * level.radix, stream);
    launch(level.merge, grid, stream, pass);
  }

  const Workspace& workspace_;
  Index length_;
  std::vector<Level<T>> levels_;
  OnChipTransform<T> middle_;
};

}  // namespace

template <class T>
std::unique_ptr<WindowFilter<T>> make_multi_pass(const Workspace& workspace,
                                                 const std::vector<int>& radices,
                                                 const SizeClass<T>& middle,
                                                 const detail::CorrelationPlan& plan,
                                                 std::span<const detail::Filter> filters) {
  return std::make_unique<MultiPass<T>>(workspace, radices, middle, plan, filters);
}

template decltype(make_multi_pass<float>) make_multi_pass<float>;
template decltype(make_multi_pass<double>) make_multi_pass<double>;

}  // namespace lagwise::cuda
