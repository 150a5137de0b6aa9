// Windows too long for one multiprocessor.
//
// A pass of radix P splits a polynomial modulo t^m - i into its remainders modulo the P factors of
// that, and twists each so that it is again modulo t^(m/P) - i. Every remainder is thus a window
// like any other, with its real parts first. It is split again or filtered on chip by its slice of
// the spectrum, in place, and the inverse pass merges the results.
#include "cuda/async_copy.cuh"
#include "cuda/correlation/gather.cuh"
#include "cuda/correlation/on_chip.hpp"
#include "cuda/correlation/outer_column.cuh"
#include "cuda/correlation/window_filter.hpp"

namespace lagwise::cuda {
namespace {

template <class T>
struct OuterPass {
  WindowList<T> parents;
  WindowList<T> children;
  T* scratch;   // the children's points, in order
  int columns;  // m / P
  Index sample_step;
  Attempt attempt;
  OuterTwiddles<T> twiddles;
};

constexpr int threads_for(int radix) { return std::max(4, warps_of_radix(radix)) * kWarp; }

template <class T, int P>
__global__ void __launch_bounds__(threads_for(P)) split(const __grid_constant__ OuterPass<T> pass) {
  using Column = OuterColumn<T, P>;
  constexpr int R = Column::R;
  wait_for_earlier_kernels();
  const int count = pass.parents.header->count;
  if (pass.attempt.has_nothing_to_do(count)) return;
  if (blockIdx.x == 0 && threadIdx.x == 0) *pass.children.header = {count * P, 0};
  Column::for_each(count, pass.columns, [&](const Column& column) {
    const unsigned w = column.window;
    if (pass.attempt.skips(w)) return;
    const Window<T> parent = pass.parents.windows[w];
    T x[2 * R];
    gather(parent.source, pass.sample_step, column.first_point(), column.spacing(), x);
    const T peak = pass.attempt.bring_into_range(w, x);
    Complex<T> z[R];
#pragma unroll
    for (int j = 0; j < R; ++j) z[j] = {x[j], x[j + R]};
    column.split(z, pass.twiddles, pass.scratch);

    if (const int k = column.first_point(); k < P) {
      const int length = 2 * pass.columns;
      T* const child = column.start_of(k, pass.scratch);
      const Source<T> source{child, 0, 0, length, length, length};
      pass.children.windows[w * P + k] = {child, {1, 1}, length, parent.spectrum * P + k,
                                          0,     1,      source};
    }
    pass.attempt.record(w, peak);
  });
}

template <class T, int P>
__global__ void __launch_bounds__(threads_for(P)) merge(const __grid_constant__ OuterPass<T> pass) {
  using Column = OuterColumn<T, P>;
  wait_for_earlier_kernels();
  Column::for_each(pass.parents.header->count, pass.columns, [&](const Column& column) {
    typename Column::Points remainders;
    column.load(pass.scratch, remainders);
    Window<T> parent = pass.parents.windows[column.window];
    if (pass.attempt.undoing_bits(column.window) != 0)
      rescale(parent, pass.attempt.loudness[column.window]);
    const int first = column.first_point(), spacing = column.spacing();
    T* const destination = in_global_memory(parent.destination) + first;
    column.merge(remainders, pass.twiddles)
        .template emit_below<2>(parent.outputs - first, spacing, [&](int j, T value, bool wanted) {
          if (wanted) destination[j * spacing] = parent.gain(value);
        });
  });
}

template <class T>
struct Level {
  int radix;
  int columns;
  OuterTables<T> tables;
  void (*split)(OuterPass<T>);
  void (*merge)(OuterPass<T>);
};

template <class T, std::size_t... I>
void choose_kernels(Level<T>& level, std::index_sequence<I...>) {
  const auto offer = [&]<int P>(Int<P>) {
    if (P != level.radix) return;
    level.split = split<T, P>;
    level.merge = merge<T, P>;
  };
  (offer(Int<kOuterRadices<T>[I]>()), ...);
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
    OuterPass<T> pass{list, {}, points.get(), 0, sample_step, {loudness.get()}};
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

    const int threads = threads_for(level.radix);
    const auto start = [&](void (*kernel)(OuterPass<T>), Index blocks) {
      launch_blocks(reinterpret_cast<const void*>(kernel), {static_cast<int>(blocks), threads},
                    BlockLaunch{.threads = threads, .starts_early = middle_.starts_early()}, stream,
                    &pass);
    };
    const int team = kWarp * warps_of_radix(level.radix);
    const Index blocks =
        grid_for(workspace_.card(), most * level.columns / kWarp, team, threads).blocks;
    start(level.split, blocks);
    if (depth == 0) {
      // Nearly always it has nothing to do, and a small grid finds that out sooner.
      pass.attempt.is_second = true;
      start(level.split, std::min<Index>(blocks, 2 * workspace_.card().multiprocessors));
    }
    descend(depth + 1, {pass.children, {}, pass.scratch, 0, 1}, most * level.radix, stream);
    start(level.merge, blocks);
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
