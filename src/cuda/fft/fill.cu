#include "cuda/fft/fill.hpp"

#include <cstdint>

#include "core/integers.hpp"
#include "cuda/runtime.hpp"

namespace lagwise::cuda {
namespace {

constexpr int kThreads = 256;
// A thread loads this many bytes before it stores any, which keeps the memory busy.
constexpr int kBytesPerThread = 32;

template <class T>
constexpr int kPerThread = kBytesPerThread / sizeof(Pair<T>);

// Count is the narrowest type that holds an element's number: 64-bit division is slow.
template <class Count, class T, class Formula>
__global__ void __launch_bounds__(kThreads)
    fill_elements(Grid<T> target, Formula formula, Count elements) {
  const auto rows = static_cast<Count>(target.shape()[1]);
  const auto columns = static_cast<Count>(target.shape()[2]);
  const Count first = Count{blockIdx.x} * kThreads * kPerThread<T> + threadIdx.x;
  Shape<3> places[kPerThread<T>];
  Pair<T> values[kPerThread<T>];
#pragma unroll
  for (int i = 0; i < kPerThread<T>; ++i) {
    const Count element = first + i * kThreads;
    const Count line = element / columns;
    const Count item = rows == 1 ? line : line / rows;
    places[i] = {item, line - item * rows, element - line * columns};
    if (element < elements) values[i] = formula(places[i]);
  }
#pragma unroll
  for (int i = 0; i < kPerThread<T>; ++i) {
    if (first + i * kThreads < elements) target.set(places[i], values[i]);
  }
}

}  // namespace

template <class T, class Formula>
void fill(const Grid<T>& target, const Formula& formula, Stream stream) {
  const Index elements = target.shape().size();
  const auto blocks = static_cast<unsigned>(detail::divide_up(elements, kThreads * kPerThread<T>));
  if (elements <= INT32_MAX) {
    fill_elements<std::uint32_t><<<blocks, kThreads, 0, stream>>>(target, formula, elements);
  } else {
    fill_elements<std::uint64_t><<<blocks, kThreads, 0, stream>>>(target, formula, elements);
  }
  check(cudaGetLastError(), "starting a pass over spectra");
}

template void fill(const Grid<float>&, const Resized<float>&, Stream);
template void fill(const Grid<double>&, const Resized<double>&, Stream);
template void fill(const Grid<float>&, const Symmetric<float>&, Stream);
template void fill(const Grid<double>&, const Symmetric<double>&, Stream);
template void fill(const Grid<float>&, const Multiplied<float>&, Stream);
template void fill(const Grid<double>&, const Multiplied<double>&, Stream);

}  // namespace lagwise::cuda
