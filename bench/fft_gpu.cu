// Batches that are already on the GPU, against calling cuFFT directly.
//
// cuFFT's real inverse destroys its input, so it gets a copy first. It never scales, so where
// Lagwise divides by n in a pass of its own (the complex inverse), cuFFT gets that pass too.
// Where cuFFT lets one item spoil another, Lagwise does twice the work, and the target is waived.
#include <cuda_runtime.h>
#include <cufftXt.h>

#include <cmath>
#include <complex>
#include <cstdio>
#include <stdexcept>
#include <string>

#include "lagwise/array.hpp"
#include "lagwise/fft.hpp"
#include "support/gpu_timing.cuh"
#include "support/timing.hpp"

namespace lagwise::bench {
namespace {

constexpr Index kBytes = Index{256} << 20;
constexpr double kTarget = 1.05;

enum class Kind { complex, complex_inverse, real, real_inverse };

template <class T>
struct alignas(16) Values {
  T at[16 / sizeof(T)];
};

template <class T>
__global__ void scale_values(Values<T>* values, Index count, T scale) {
  const Index i = Index{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i >= count) return;
  Values<T> some = values[i];
  for (T& value : some.at) value *= scale;
  values[i] = some;
}

/// Adds the squared distance between `ours` and `gain` x `theirs`, and the latter's squared norm.
template <class T>
__global__ void compare(const T* ours, const T* theirs, double gain, Index count, double* sums) {
  double distance = 0;
  double norm = 0;
  for (Index i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    const double expected = gain * theirs[i];
    distance += (ours[i] - expected) * (ours[i] - expected);
    norm += expected * expected;
  }
  atomicAdd(sums, distance);
  atomicAdd(sums + 1, norm);
}

void check_cufft(cufftResult status) {
  if (status != CUFFT_SUCCESS) throw std::runtime_error("cuFFT status " + std::to_string(status));
}

template <class T>
class Contest {
 public:
  bool run(Kind kind, const Shape<2>& size) {
    const bool real = kind == Kind::real || kind == Kind::real_inverse;
    const bool inverse = kind == Kind::complex_inverse || kind == Kind::real_inverse;
    const Fft<T, 2> fft(gpu_, size);
    const Index items = kValues / 2 / size.size() / 2 * 2;
    const Shape<3> signals(items, size[0], size[1]);
    const Shape<3> spectra = real ? fft.half_spectrum_shape(items) : signals;
    fill_with_noise<<<1024, 256>>>(input_, kValues);
    if (kind == Kind::real_inverse) {  // cuFFT needs the spectrum of a real signal
      fill_with_noise<<<1024, 256>>>(spare_, kValues);
      fft.forward(view<T>(spare_, signals), view<Complex>(input_, spectra));
    }
    const auto ours = [&] {
      const View<Complex, 3> bins = view<Complex>(inverse ? input_ : ours_, spectra);
      const auto transform = [&](auto samples) {
        inverse ? fft.inverse(bins, samples) : fft.forward(samples, bins);
      };
      T* samples = inverse ? ours_ : input_;
      real ? transform(view<T>(samples, signals)) : transform(view<Complex>(samples, signals));
    };

    const cufftHandle plan = rival_plan(real, inverse, size, items);
    const Index values = kind == Kind::real_inverse ? signals.size() : 2 * spectra.size();
    const auto theirs = [&] {
      T* source = kind == Kind::real_inverse ? spare_ : input_;
      if (source != input_) {
        cudaMemcpyAsync(source, input_, spectra.size() * sizeof(Complex), cudaMemcpyDeviceToDevice);
      }
      check_cufft(cufftXtExec(plan, source, theirs_, inverse ? CUFFT_INVERSE : CUFFT_FORWARD));
      if (kind != Kind::complex_inverse) return;
      const Index count = values * sizeof(T) / 16;
      scale_values<<<(count + 255) / 256, 256>>>(reinterpret_cast<Values<T>*>(theirs_), count,
                                                 T{1} / size.size());
    };
    const auto repeated = [&](const auto& once) {
      return [&] {
        for (int i = 0; i < 4; ++i) once();
        gpu_.synchronize();
      };
    };
    const std::vector<double> seconds = race({repeated(ours), repeated(theirs)}, 7);
    const double error =
        distance_in_eps(values, kind == Kind::real_inverse ? 1.0 / size.size() : 1);
    // With NaN in all later items, the first has a finite distance unless items are mixed.
    const Index each = (kind == Kind::real ? signals.size() : 2 * spectra.size()) / items;
    cudaMemsetAsync(input_ + each, 0xFF, (kValues - each) * sizeof(T));
    theirs();
    const bool mixed = std::isnan(distance_in_eps(values / items, 1));
    check_cufft(cufftDestroy(plan));
    const double ratio = seconds[0] / seconds[1];
    std::printf("float%zu %7s %s %5d x %-6d %8.3f %8.3f %6.3f %6.1f%s\n", 8 * sizeof(T),
                real ? "real" : "complex", inverse ? "inverse" : "forward",
                static_cast<int>(size[0]), static_cast<int>(size[1]), 250 * seconds[0],
                250 * seconds[1], ratio, error, mixed ? "  cuFFT mixes items" : "");
    return (ratio <= kTarget || mixed) && error <= 16;
  }

 private:
  using Complex = std::complex<T>;
  static constexpr Index kValues = kBytes / sizeof(T);

  template <class Element>
  View<Element, 3> view(T* data, const Shape<3>& shape) const {
    return {{reinterpret_cast<Element*>(data), static_cast<std::size_t>(shape.size())},
            shape,
            gpu_.memory()};
  }

  static cufftHandle rival_plan(bool real, bool inverse, const Shape<2>& size, Index items) {
    constexpr cufftType kTypes[2][3] = {{CUFFT_C2C, CUFFT_R2C, CUFFT_C2R},
                                        {CUFFT_Z2Z, CUFFT_D2Z, CUFFT_Z2D}};
    int lengths[] = {static_cast<int>(size[0]), static_cast<int>(size[1])};
    const int rank = size[0] > 1 ? 2 : 1;
    cufftHandle plan = 0;
    check_cufft(cufftPlanMany(&plan, rank, lengths + 2 - rank, nullptr, 1, 0, nullptr, 1, 0,
                              kTypes[sizeof(T) == 8][real ? 1 + inverse : 0],
                              static_cast<int>(items)));
    return plan;
  }

  double distance_in_eps(Index values, double gain) const {
    Array<double, 1> sums({2});
    compare<<<256, 256>>>(ours_, theirs_, gain, values, sums.update(gpu_).data());
    const auto found = sums.read();
    return std::sqrt(found[0] / found[1]) / std::numeric_limits<T>::epsilon();
  }

  Device gpu_ = Device::cuda();
  Array<T, 2> storage_{Shape<2>(4, kValues)};
  Access<T, 2> buffers_ = storage_.overwrite(gpu_);
  T* input_ = buffers_[0].data();
  T* spare_ = buffers_[1].data();
  T* ours_ = buffers_[2].data();
  T* theirs_ = buffers_[3].data();
};

template <class T>
bool run_all(std::initializer_list<Shape<2>> sizes) {
  Contest<T> contest;
  bool passed = true;
  for (const Shape<2>& size : sizes) {
    for (const Kind kind : {Kind::complex, Kind::complex_inverse, Kind::real, Kind::real_inverse}) {
      passed = contest.run(kind, size) && passed;
    }
  }
  return passed;
}

}  // namespace
}  // namespace lagwise::bench

int main() {
  using namespace lagwise;
  std::printf("%s: milliseconds for Lagwise and cuFFT, ratio, distance in eps\n",
              Device::cuda().name().c_str());
  const bool single = bench::run_all<float>({{1, 16},
                                             {1, 1000},
                                             {1, 1024},
                                             {1, 4096},
                                             {1, 65536},
                                             {1, 2018},
                                             {1, 1009},
                                             {1, 2187},
                                             {1, 7501},
                                             {66, 66},
                                             {1024, 1024}});
  return bench::run_all<double>({{1, 1024}, {1, 44100}, {1, 1009}, {256, 256}}) && single ? 0 : 1;
}
