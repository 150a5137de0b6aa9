#include "cpu/fft/multiply.hpp"

#include <algorithm>

#include "cpu/fft/share.hpp"

namespace lagwise::cpu::fft {
namespace {

constexpr Index kTile = 512;

/// A piece of a row as contiguous elements, so that all layouts meet the same arithmetic.
template <class T>
class Tile {
 public:
  template <class Element>
  Element* of(Element* first, Index step, Index count, bool read = true) {
    if (step == 1) return first;
    for (Index i = 0; i < count && read; ++i) elements()[i] = first[i * step];
    return elements();
  }

 private:
  std::complex<T>* elements() { return reinterpret_cast<std::complex<T>*>(parts_); }

  T parts_[2 * kTile];  // an array of std::complex would be zeroed
};

}  // namespace

template <class T>
void multiply(const Kernels<T>& kernels, const detail::Product<T>& product, int threads) {
  const Shape<3> shape = product.result.shape();
  const Index tiles = detail::divide_up(shape[2], kTile);
  const Index step = product.result.stride(2);
  const auto run_tiles = [&](Index begin, Index end) {
    Tile<T> a;
    Tile<T> b;
    Tile<T> result;
    for (Index tile = begin; tile < end; ++tile) {
      const Index item = tile / tiles / shape[1];
      const Index row = tile / tiles % shape[1];
      const Index first = tile % tiles * kTile;
      const Index count = std::min(kTile, shape[2] - first);
      std::complex<T>* target = &product.result(item, row, first);
      std::complex<T>* sums = result.of(target, step, count, product.options.accumulate);
      kernels.multiply(a.of(&product.a(item, row, first), product.a.stride(2), count),
                       b.of(&product.b(item, row, first), product.b.stride(2), count), sums, count,
                       product.options);
      for (Index i = 0; i < count && step != 1; ++i) target[i * step] = sums[i];
    }
  };
  share(threads, shape[0] * shape[1] * tiles, std::min(shape[2], kTile), run_tiles);
}

template void multiply(const Kernels<float>&, const detail::Product<float>&, int);
template void multiply(const Kernels<double>&, const detail::Product<double>&, int);

}  // namespace lagwise::cpu::fft
