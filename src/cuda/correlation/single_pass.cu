// Windows that fit on one multiprocessor. Nothing is spent on measuring their range beforehand:
// the few whose outputs look wrong are measured, and filtered again if need be.
#include "cuda/async_copy.cuh"
#include "cuda/correlation/gather.cuh"
#include "cuda/correlation/on_chip.hpp"
#include "cuda/correlation/window_filter.hpp"

namespace lagwise::cuda {
namespace {

template <class T>
struct Review {
  WindowList<T> suspects;
  Index sample_step;
  WindowList<T> out;
};

template <class T>
__global__ void list_out_of_range(Review<T> review) {
  wait_for_earlier_kernels();
  const WindowList<T> suspects = review.suspects, out = review.out;
  constexpr int kBatch = 16;
  const Team warp(kWarp);
  warp.for_each_item(suspects.header->count, [&](Index w) {
    Window<T> window = suspects.windows[w];
    T peak = 0;
    for (int first = window.source.begin; first < window.source.end; first += kBatch * kWarp) {
      T points[kBatch];
      gather(window.source, review.sample_step, first + warp.lane(), kWarp, points);
      peak = peak_of(points, peak);
    }
    const Loudness loudness = loudness_of(warp.largest(peak));
    if (warp.lane() != 0 || !needs_rescaling(loudness)) return;
    rescale(window, loudness);
    out.windows[atomicAdd(&out.header->count, 1)] = window;
  });
}

template <class T>
class SinglePass final : public WindowFilter<T> {
 public:
  SinglePass(const Workspace& workspace, const SizeClass<T>& size_class,
             const detail::CorrelationPlan& plan, std::span<const detail::Filter> filters)
      : workspace_(workspace), transform_(workspace, size_class, plan, filters) {}

  Index windows_at_once() const override { return Index{1} << 20; }

  void run(WindowList<T> list, ListHeader* spare, Index most, Index sample_step,
           cudaStream_t stream) const override {
    const auto suspect_windows = workspace_.scratch<Window<T>>(most, stream);
    const WindowList<T> suspects{spare, suspect_windows.get()};
    const WindowList<T> again{spare + 1, list.windows};
    transform_.run(list, most, sample_step, suspects, stream);
    // The list is nearly always empty, and a small grid finds that out sooner.
    const Index warps = std::min<Index>(most, 32 * workspace_.card().multiprocessors);
    const Grid grid = grid_for(workspace_.card(), warps, kWarp);
    const Review<T> review{suspects, sample_step, again};
    launch_blocks(reinterpret_cast<const void*>(list_out_of_range<T>), grid,
                  BlockLaunch{.threads = grid.threads, .starts_early = transform_.starts_early()},
                  stream, &review);
    transform_.run(again, most, sample_step, {}, stream);
  }

  std::string radices() const override { return transform_.radices(); }
  int passes() const override { return 1; }

 private:
  const Workspace& workspace_;
  OnChipTransform<T> transform_;
};

}  // namespace

template <class T>
std::unique_ptr<WindowFilter<T>> make_single_pass(const Workspace& workspace,
                                                  const SizeClass<T>& size_class,
                                                  const detail::CorrelationPlan& plan,
                                                  std::span<const detail::Filter> filters) {
  return std::make_unique<SinglePass<T>>(workspace, size_class, plan, filters);
}

template decltype(make_single_pass<float>) make_single_pass<float>;
template decltype(make_single_pass<double>) make_single_pass<double>;

}  // namespace lagwise::cuda
