#include <cuda_pipeline_primitives.h>

#include "cuda/cholesky/kernels.hpp"
#include "cuda/cholesky/panel_block.hpp"
#include "cuda/threads.cuh"

namespace lagwise::cuda {
namespace {

constexpr Index kSharedBytesWithoutAsking = 48 << 10;

struct GpuThread {
  LAGWISE_DEVICE int index() const { return threadIdx.x; }
  LAGWISE_DEVICE void sync() const { __syncthreads(); }

  /// An ordinary copy before sm_80.
  template <class Unit>
  LAGWISE_DEVICE void start_copy(Unit* to, const Unit* from) const {
    __pipeline_memcpy_async(to, from, sizeof(Unit));
  }
  /// A complex number is aligned only as its parts are.
  template <class T>
  LAGWISE_DEVICE void start_copy(detail::Parts<T>* to, const detail::Parts<T>* from) const {
    start_copy(&to->re, &from->re);
    start_copy(&to->im, &from->im);
  }
  LAGWISE_DEVICE void finish_copies() const {
    __pipeline_commit();
    __pipeline_wait_prior(0);
  }

  LAGWISE_DEVICE void prefetch(const void* address) const {
    asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
  }

  LAGWISE_DEVICE double inverse_root(double x) const { return rsqrt(x); }
  LAGWISE_DEVICE float inverse_root(float x) const {
    const float rough = rsqrtf(x);
    return fmaf(fmaf(-x * rough, rough, 1), 0.5F * rough, rough);
  }
};

template <class T, int Width, Home Where>
__global__ void __launch_bounds__(kMostPanelThreads,
                                  Where == Home::global && sizeof(T) == 4 ? 2 : 0)
    factor_panels(const __grid_constant__ PanelJob<T> plan, Index first_group, Pack<T>* workspace,
                  Index workspace_pitch) {
  PanelBlock<T, Width, Where, GpuThread>(plan, {}, &shared_memory<Pack<T>>(),
                                         workspace + blockIdx.x * workspace_pitch,
                                         first_group + blockIdx.x)
      .run();
}

template <class T>
auto kernel_for(const PanelShape& shape) {
  constexpr int kWide = detail::kHasParts<T> ? 4 : 8;
  if (shape.home == Home::global) return factor_panels<T, kWide, Home::global>;
  if (shape.home == Home::triangle) {
    return shape.width == 4 ? factor_panels<T, 4, Home::triangle>
                            : factor_panels<T, kWide, Home::triangle>;
  }
  return shape.width == 4 ? factor_panels<T, 4, Home::square>
                          : factor_panels<T, kWide, Home::square>;
}

}  // namespace

template <class T>
void factor_in_panels(const Workspace& workspace, Stream stream, const PanelJob<T>& plan) {
  const Card& card = workspace.card();
  const auto kernel = kernel_for<T>(plan.shape);
  if (plan.shared_bytes() > kSharedBytesWithoutAsking) {
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               card.shared_bytes_per_block),
          "asking for shared memory");
  }
  // Each block of a launch has its own workspace, so those launches only just fill the card.
  const Index pitch = plan.shape.home == Home::global ? plan.factor_packs() : 0;
  const Index wave = std::min(plan.groups(), pitch > 0 ? 4 * card.multiprocessors : Index{1} << 30);
  Scratch<Pack<T>> room;
  if (pitch > 0) room = workspace.scratch<Pack<T>>(wave * pitch, stream);
  for (Index first = 0; first < plan.groups(); first += wave) {
    const Grid grid{static_cast<int>(std::min(wave, plan.groups() - first)), plan.shape.threads(),
                    static_cast<std::size_t>(plan.shared_bytes())};
    launch(kernel, grid, stream, plan, first, room.get(), pitch);
  }
}

template void factor_in_panels(const Workspace&, Stream, const PanelJob<float>&);
template void factor_in_panels(const Workspace&, Stream, const PanelJob<double>&);
template void factor_in_panels(const Workspace&, Stream, const PanelJob<detail::Parts<float>>&);
template void factor_in_panels(const Workspace&, Stream, const PanelJob<detail::Parts<double>>&);

}  // namespace lagwise::cuda
