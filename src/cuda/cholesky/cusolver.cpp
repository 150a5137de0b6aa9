#include "cuda/cholesky/cusolver.hpp"

#include <cusolverDn.h>

#include <map>
#include <tuple>
#include <vector>

#include "core/cholesky/parts.hpp"
#include "core/fail.hpp"
#include "core/system/shared_library.hpp"

namespace lagwise::cuda {
namespace {

using namespace detail;

template <class T>
using BatchedPotrf = cusolverStatus_t (*)(cusolverDnHandle_t, cublasFillMode_t, int order,
                                          T** matrices, int pitch, int* infos, int count);

struct Api {
  Api() {
    const SharedLibrary library("cuSOLVER", "cusolver", CUSOLVER_VER_MAJOR, "LAGWISE_CUSOLVER");
    library.bind(create, "cusolverDnCreate");
    library.bind(create_params, "cusolverDnCreateParams");
    library.bind(set_stream, "cusolverDnSetStream");
    library.bind(potrf_sizes, "cusolverDnXpotrf_bufferSize");
    library.bind(potrf, "cusolverDnXpotrf");
    library.bind(potrs, "cusolverDnXpotrs");
    library.bind(std::get<0>(batched_potrf), "cusolverDnSpotrfBatched");
    library.bind(std::get<1>(batched_potrf), "cusolverDnDpotrfBatched");
    library.bind(std::get<2>(batched_potrf), "cusolverDnCpotrfBatched");
    library.bind(std::get<3>(batched_potrf), "cusolverDnZpotrfBatched");
  }

  decltype(&cusolverDnCreate) create = nullptr;
  decltype(&cusolverDnCreateParams) create_params = nullptr;
  decltype(&cusolverDnSetStream) set_stream = nullptr;
  decltype(&cusolverDnXpotrf_bufferSize) potrf_sizes = nullptr;
  decltype(&cusolverDnXpotrf) potrf = nullptr;
  decltype(&cusolverDnXpotrs) potrs = nullptr;
  std::tuple<BatchedPotrf<float>, BatchedPotrf<double>, BatchedPotrf<Parts<float>>,
             BatchedPotrf<Parts<double>>>
      batched_potrf;
};

const Api& api() {
  static const Api opened;
  return opened;
}

void check_solver(cusolverStatus_t status, const char* doing) {
  if (status == CUSOLVER_STATUS_SUCCESS) return;
  if (status == CUSOLVER_STATUS_ALLOC_FAILED) {
    fail(ErrorCode::out_of_memory, "cuSOLVER ran out of memory while {}; free some on the GPU",
         doing);
  }
  fail(ErrorCode::device_failure, "cuSOLVER failed with status {} while {}",
       static_cast<int>(status), doing);
}

template <class T>
constexpr cudaDataType kType = std::is_same_v<T, float> ? CUDA_R_32F : CUDA_R_64F;
template <class T>
constexpr cudaDataType kType<Parts<T>> = std::is_same_v<T, float> ? CUDA_C_32F : CUDA_C_64F;

}  // namespace

struct Cusolver::Handle {
  Handle() {
    check_solver(api().create(&solver), "starting");
    check_solver(api().create_params(&params), "starting");
    check(cudaEventCreateWithFlags(&idle, cudaEventDisableTiming), "making an event");
  }

  cusolverDnHandle_t solver = nullptr;
  cusolverDnParams_t params = nullptr;
  cudaEvent_t idle = nullptr;
  std::mutex mutex;
};

Cusolver::Handle& Cusolver::handle_of(int ordinal) {
  static std::mutex mutex;
  // Never destroyed, so that the destructor of a static object may still factor.
  static auto& handles = *new std::map<int, Handle>;
  const std::scoped_lock lock(mutex);
  return handles[ordinal];
}

Cusolver::Cusolver(const Workspace& workspace, Stream stream)
    : workspace_(workspace),
      stream_(stream),
      handle_(handle_of(workspace.card().ordinal)),
      turn_(handle_.mutex) {
  check(cudaStreamWaitEvent(stream, handle_.idle), "ordering two streams");
  check_solver(api().set_stream(handle_.solver, stream), "choosing a stream");
}

bool Cusolver::is_installed() {
  try {
    api();
    return true;
  } catch (const Error&) {
    return false;
  }
}

Cusolver::~Cusolver() {
  if (cudaEventRecord(handle_.idle, stream_) != cudaSuccess) cudaGetLastError();
}

template <class T>
void Cusolver::factor(const ColumnMajor<T>& matrix, Index order, int* info) const {
  std::size_t device_bytes = 0;
  std::size_t host_bytes = 0;
  check_solver(
      api().potrf_sizes(handle_.solver, handle_.params, CUBLAS_FILL_MODE_LOWER, order, kType<T>,
                        matrix.data, matrix.pitch, kType<T>, &device_bytes, &host_bytes),
      "sizing its workspace");
  const auto on_device = workspace_.scratch<std::byte>(std::max<Index>(device_bytes, 1), stream_);
  std::vector<std::byte> on_host(host_bytes);
  check_solver(api().potrf(handle_.solver, handle_.params, CUBLAS_FILL_MODE_LOWER, order, kType<T>,
                           matrix.data, matrix.pitch, kType<T>, on_device.get(), device_bytes,
                           on_host.data(), host_bytes, info),
               "factoring a matrix");
  if (host_bytes > 0) check(cudaStreamSynchronize(stream_), "factoring a matrix");
}

template <class T>
void Cusolver::factor_together(T** matrices, Index count, Index order, Index pitch,
                               int* infos) const {
  const auto potrf = std::get<BatchedPotrf<T>>(api().batched_potrf);
  check_solver(potrf(handle_.solver, CUBLAS_FILL_MODE_LOWER, static_cast<int>(order), matrices,
                     static_cast<int>(pitch), infos, static_cast<int>(count)),
               "factoring a batch");
}

template <class T>
void Cusolver::solve(const ColumnMajor<const T>& lower, Index order, T* sides,
                     Index columns) const {
  const auto info = workspace_.scratch<int>(1, stream_);
  const cublasFillMode_t half = lower.transposed ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER;
  check_solver(api().potrs(handle_.solver, handle_.params, half, order, columns, kType<T>,
                           lower.data, lower.pitch, kType<T>, sides, order, info.get()),
               "solving");
}

template void Cusolver::factor(const ColumnMajor<float>&, Index, int*) const;
template void Cusolver::factor(const ColumnMajor<double>&, Index, int*) const;
template void Cusolver::factor(const ColumnMajor<Parts<float>>&, Index, int*) const;
template void Cusolver::factor(const ColumnMajor<Parts<double>>&, Index, int*) const;
template void Cusolver::factor_together(float**, Index, Index, Index, int*) const;
template void Cusolver::factor_together(double**, Index, Index, Index, int*) const;
template void Cusolver::factor_together(Parts<float>**, Index, Index, Index, int*) const;
template void Cusolver::factor_together(Parts<double>**, Index, Index, Index, int*) const;
template void Cusolver::solve(const ColumnMajor<const float>&, Index, float*, Index) const;
template void Cusolver::solve(const ColumnMajor<const double>&, Index, double*, Index) const;

}  // namespace lagwise::cuda
