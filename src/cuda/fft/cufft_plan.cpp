#include "cuda/fft/cufft_plan.hpp"

#include <cufftXt.h>

#include <algorithm>
#include <vector>

#include "core/fail.hpp"
#include "core/system/shared_library.hpp"
#include "cuda/fft/recent_cache.hpp"
#include "cuda/runtime.hpp"

namespace lagwise::cuda {
namespace {

constexpr Index kMostCachedBytes = Index{256} << 20;

// cuFFT does not say what a plan holds. This allows for its kernels, and for Bluestein's tables
// in float64, which are the largest.
Index bytes_held(const CufftKey& key) {
  return (Index{4} << 20) + 128 * (key.size[0] + key.size[1]);
}

struct Cufft {
  Cufft() {
    const detail::SharedLibrary library("cuFFT", "cufft", CUFFT_VER_MAJOR, "LAGWISE_CUFFT");
    library.bind(create, "cufftCreate");
    library.bind(destroy, "cufftDestroy");
    library.bind(set_auto_allocation, "cufftSetAutoAllocation");
    library.bind(make_plan, "cufftMakePlanMany64");
    library.bind(set_stream, "cufftSetStream");
    library.bind(set_work_area, "cufftSetWorkArea");
    library.bind(execute, "cufftXtExec");
  }

  decltype(&cufftCreate) create;
  decltype(&cufftDestroy) destroy;
  decltype(&cufftSetAutoAllocation) set_auto_allocation;
  decltype(&cufftMakePlanMany64) make_plan;
  decltype(&cufftSetStream) set_stream;
  decltype(&cufftSetWorkArea) set_work_area;
  decltype(&cufftXtExec) execute;
};

const Cufft& cufft() {
  static const Cufft functions;
  return functions;
}

void check_cufft(cufftResult status, const char* doing, const CufftKey& key) {
  if (status == CUFFT_SUCCESS) return;
  cudaGetLastError();
#if CUFFT_VER_MAJOR >= 12
  if (status == CUFFT_MISSING_DEPENDENCY) {
    fail(
        ErrorCode::device_unavailable,
        "cuFFT cannot find a library that it needs for transforms of {} x {}; check that the NVRTC "
        "and nvJitLink of its CUDA version are installed, in a folder of LD_LIBRARY_PATH",
        key.size[0], key.size[1]);
  }
#endif
  const bool full = status == CUFFT_ALLOC_FAILED;
  fail(full ? ErrorCode::out_of_memory : ErrorCode::device_failure,
       "cuFFT failed with status {} while {} {} transforms of {} x {} on cuda:{}; {}",
       static_cast<int>(status), doing, key.items, key.size[0], key.size[1], key.ordinal,
       full ? "free some of its memory" : "check its free memory, or use the CPU");
}

}  // namespace

void require_cufft() { cufft(); }

std::shared_ptr<CufftPlan> CufftPlan::find(const CufftKey& key) {
  // Never destroyed: at exit, cuFFT may be gone before this would be.
  static auto& cache = *new RecentCache<CufftKey, CufftPlan>(kMostCachedBytes);
  return cache.find(key, bytes_held(key));
}

CufftPlan::CufftPlan(const CufftKey& key) : key_(key) {
  check_cufft(cufft().create(&handle_), "planning", key);
  long long size[] = {key.size[0], key.size[1]};
  const int rank = size[0] > 1 ? 2 : 1;
  cufftResult status = cufft().set_auto_allocation(handle_, 0);
  if (status == CUFFT_SUCCESS) {
    long long pitches[] = {key.input_pitch, key.size[1]};
    const bool packed = key.input_pitch == 0;
    status = cufft().make_plan(handle_, rank, size + 2 - rank, packed ? nullptr : pitches, 1,
                               pitches[0], packed ? nullptr : pitches + 1, 1, pitches[1], key.type,
                               key.items, &work_bytes_);
  }
  if (status != CUFFT_SUCCESS) cufft().destroy(handle_);
  check_cufft(status, "planning", key);
}

// Queued kernels may still read its tables. It may die while another GPU is current.
CufftPlan::~CufftPlan() {
  release_on(key_.ordinal, [this] {
    const cudaError_t status = cudaDeviceSynchronize();
    cufft().destroy(handle_);
    return status;
  });
}

void CufftPlan::queue(void* input, void* output, bool inverse, void* work, Stream stream) {
  const std::scoped_lock lock(mutex_);
  check_cufft(cufft().set_stream(handle_, stream), "starting", key_);
  if (work_bytes_ > 0) check_cufft(cufft().set_work_area(handle_, work), "starting", key_);
  check_cufft(cufft().execute(handle_, input, output, inverse ? CUFFT_INVERSE : CUFFT_FORWARD),
              "running", key_);
}

// The first item is zeros and all others are NaN. Left alone, it gives zeros.
bool CufftPlan::mixes_items(Index input_item_bytes, Index output_item_bytes,
                            const Workspace& workspace, Stream stream) {
  constexpr int kNanByte = 0xFF;
  constexpr const char* kDoing = "trying out a plan of cuFFT";
  const std::scoped_lock lock(trial_mutex_);
  if (mixes_items_) return *mixes_items_;
  const auto input = workspace.scratch<std::byte>(key_.items * input_item_bytes, stream);
  const auto output = workspace.scratch<std::byte>(key_.items * output_item_bytes, stream);
  const auto work = workspace.scratch<std::byte>(std::max<Index>(work_bytes(), 1), stream);
  check(cudaMemsetAsync(input.get(), kNanByte, key_.items * input_item_bytes, stream), kDoing);
  check(cudaMemsetAsync(input.get(), 0, input_item_bytes, stream), kDoing);
  queue(input.get(), output.get(), key_.type == CUFFT_C2R || key_.type == CUFFT_Z2D, work.get(),
        stream);
  std::vector<unsigned char> first(output_item_bytes);
  check(cudaMemcpyAsync(first.data(), output.get(), first.size(), cudaMemcpyDeviceToHost, stream),
        kDoing);
  check(cudaStreamSynchronize(stream), kDoing);
  // Zeros may have their sign bit set.
  mixes_items_ = std::ranges::any_of(first, [](unsigned byte) { return (byte & 0x7FU) != 0; });
  return *mixes_items_;
}

}  // namespace lagwise::cuda
