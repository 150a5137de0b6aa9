// Batched transforms on one core, against FFTW planned with MEASURE for the same batch.
//
// usage: bench_fft_cpu [batches | cached | images | long] [file that keeps FFTW's wisdom]
#include <fftw3.h>
#include <fmt/format.h>

#include <cmath>
#include <complex>
#include <random>
#include <string>
#include <vector>

#include "core/integers.hpp"
#include "cpu/aligned_buffer.hpp"
#include "lagwise/fft.hpp"
#include "support/timing.hpp"

namespace lagwise::bench {
namespace {

constexpr double kTargetMean = 1.0;
constexpr double kTargetWorst = 0.6;

// Powers of two, smooth lengths and primes.
constexpr Index kLengths[] = {16,   64,   256,   1024, 4096, 16384, 65536, 60,   360,   1000,
                              2187, 6000, 44100, 17,   101,  257,   1009,  4099, 12289, 65521};

enum class Kind { complex, real, real_inverse };

/// FFTW has a set of functions for each precision.
template <class T>
struct Fftw {
  static constexpr bool kSingle = std::is_same_v<T, float>;
  static constexpr auto pick(auto for_float, auto for_double) {
    return std::get<kSingle ? 0 : 1>(std::pair(for_float, for_double));
  }

  using Complex = T[2];
  static constexpr auto complex = pick(fftwf_plan_many_dft, fftw_plan_many_dft);
  static constexpr auto real = pick(fftwf_plan_many_dft_r2c, fftw_plan_many_dft_r2c);
  static constexpr auto real_inverse = pick(fftwf_plan_many_dft_c2r, fftw_plan_many_dft_c2r);
  static constexpr auto run_complex = pick(fftwf_execute_dft, fftw_execute_dft);
  static constexpr auto run_real = pick(fftwf_execute_dft_r2c, fftw_execute_dft_r2c);
  static constexpr auto run_real_inverse = pick(fftwf_execute_dft_c2r, fftw_execute_dft_c2r);
  static constexpr auto destroy = pick(fftwf_destroy_plan, fftw_destroy_plan);
  static constexpr auto load_wisdom =
      pick(fftwf_import_wisdom_from_filename, fftw_import_wisdom_from_filename);
  static constexpr auto save_wisdom =
      pick(fftwf_export_wisdom_to_filename, fftw_export_wisdom_to_filename);
};

struct Setting {
  std::vector<Shape<2>> sizes;
  Index bytes = 0;  // of a batch of complex signals
  int repeats = 1;
  std::string wisdom;
};

template <class T>
class Contest {
 public:
  explicit Contest(const Setting& setting)
      : setting_(setting),
        values_(setting.bytes / sizeof(T)),
        noise_(values_),
        input_(values_),
        ours_(values_),
        theirs_(values_) {
    std::minstd_rand random;
    for (T& value : noise_) value = std::uniform_real_distribution<T>(-1, 1)(random);
  }

  bool run(Kind kind) {
    constexpr const char* kNames[] = {"complex", "real", "real inverse"};
    const std::string name =
        fmt::format("float{} {}", 8 * sizeof(T), kNames[static_cast<int>(kind)]);
    fmt::print("{}: size, nanoseconds for Lagwise and FFTW, ratio, distance in eps\n", name);
    double logs = 0;
    double worst = INFINITY;
    for (const Shape<2>& size : setting_.sizes) {
      const double ratio = ratio_at(kind, size);
      logs += std::log(ratio);
      worst = std::min(worst, ratio);
    }
    const double mean = std::exp(logs / setting_.sizes.size());
    fmt::print("{}: geometric mean {:.2f}, worst {:.2f}\n", name, mean, worst);
    return mean >= kTargetMean && worst >= kTargetWorst;
  }

 private:
  using Complex = std::complex<T>;
  using Rival = Fftw<T>;

  static auto* rival_complex(T* values) {
    return reinterpret_cast<typename Rival::Complex*>(values);
  }

  template <class Element>
  static View<Element, 3> view(const cpu::AlignedBuffer<T>& buffer, const Shape<3>& shape) {
    return {{reinterpret_cast<Element*>(buffer.data()), static_cast<std::size_t>(shape.size())},
            shape};
  }

  auto rival_plan(Kind kind, const Shape<2>& size, int items, int bins) {
    const int lengths[] = {static_cast<int>(size[0]), static_cast<int>(size[1])};
    const int rank = size[0] > 1 ? 2 : 1;
    const int* n = lengths + 2 - rank;
    const int points = lengths[0] * lengths[1];
    T* in = input_.data();
    T* out = theirs_.data();
    if (kind == Kind::complex) {
      return Rival::complex(rank, n, items, rival_complex(in), nullptr, 1, points,
                            rival_complex(out), nullptr, 1, points, FFTW_FORWARD, FFTW_MEASURE);
    }
    if (kind == Kind::real) {
      return Rival::real(rank, n, items, in, nullptr, 1, points, rival_complex(out), nullptr, 1,
                         bins, FFTW_MEASURE);
    }
    // FFTW may destroy its input here, which is faster for it.
    return Rival::real_inverse(rank, n, items, rival_complex(in), nullptr, 1, bins, out, nullptr, 1,
                               points, FFTW_MEASURE);
  }

  /// 0 if the results differ.
  double ratio_at(Kind kind, const Shape<2>& size) {
    // FFTW does not scale, so neither does this norm's inverse.
    const Fft<T, 2> fft(Device::cpu(1), size,
                        kind == Kind::real_inverse ? Norm::forward : Norm::backward);
    // Planning for a whole batch would take minutes, so FFTW gets it in parts of a megabyte or so.
    const Index most = std::max<Index>(values_ / 2 / size.size(), 1);
    const Index part = std::min(most, detail::round_up((1 << 16) / size.size() + 1, 4));
    const Index items = most / part * part;
    const Shape<3> signals(items, size[0], size[1]);
    const Shape<3> spectra = kind == Kind::complex ? signals : fft.half_spectrum_shape(items);
    const Index signal_values = (kind == Kind::complex ? 2 : 1) * size.size();
    const Index bins = spectra.size() / items;
    const Index in_values = kind == Kind::real_inverse ? 2 * bins : signal_values;
    const Index out_values = kind == Kind::real_inverse ? signal_values : 2 * bins;

    const std::string wisdom = fmt::format("{}.{}", setting_.wisdom, sizeof(T));
    if (!setting_.wisdom.empty()) Rival::load_wisdom(wisdom.c_str());
    const auto plan = rival_plan(kind, size, static_cast<int>(part), static_cast<int>(bins));
    if (!setting_.wisdom.empty()) Rival::save_wisdom(wisdom.c_str());

    const auto ours = [&] {
      if (kind == Kind::complex) {
        fft.forward(view<Complex>(input_, signals), view<Complex>(ours_, spectra));
      } else if (kind == Kind::real) {
        fft.forward(view<T>(input_, signals), view<Complex>(ours_, spectra));
      } else {
        fft.inverse(view<Complex>(input_, spectra), view<T>(ours_, signals));
      }
    };
    const auto theirs = [&] {
      for (Index item = 0; item < items; item += part) {
        T* in = input_.data() + item * in_values;
        T* out = theirs_.data() + item * out_values;
        if (kind == Kind::complex) Rival::run_complex(plan, rival_complex(in), rival_complex(out));
        if (kind == Kind::real) Rival::run_real(plan, in, rival_complex(out));
        if (kind == Kind::real_inverse) Rival::run_real_inverse(plan, rival_complex(in), out);
      }
    };
    std::copy_n(noise_.data(), items * in_values, input_.data());
    ours();
    theirs();
    const double distance = distance_in_eps(items * out_values);
    const auto repeated = [&](const auto& once) {
      return [&] {
        for (int i = 0; i < setting_.repeats; ++i) once();
      };
    };
    const std::vector<double> seconds = race({repeated(ours), repeated(theirs)}, 5);
    Rival::destroy(plan);
    const double each = 1e9 / static_cast<double>(items * setting_.repeats);
    fmt::print("{:>5} x {:<8} {:11.1f} {:11.1f} {:6.2f} {:5.1f}  {}\n", size[0], size[1],
               seconds[0] * each, seconds[1] * each, seconds[1] / seconds[0], distance,
               fft.explain());
    return distance <= 8 ? seconds[1] / seconds[0] : 0;
  }

  double distance_in_eps(Index values) const {
    double distance = 0;
    double norm = 0;
    for (Index i = 0; i < values; ++i) {
      const double expected = theirs_.data()[i];
      distance += (ours_.data()[i] - expected) * (ours_.data()[i] - expected);
      norm += expected * expected;
    }
    return std::sqrt(distance / norm) / std::numeric_limits<T>::epsilon();
  }

  const Setting& setting_;
  Index values_;
  std::vector<T> noise_;
  cpu::AlignedBuffer<T> input_;
  cpu::AlignedBuffer<T> ours_;
  cpu::AlignedBuffer<T> theirs_;
};

template <class T>
bool run_all_kinds(const Setting& setting) {
  Contest<T> contest(setting);
  bool passed = true;
  for (const Kind kind : {Kind::complex, Kind::real, Kind::real_inverse}) {
    passed = contest.run(kind) && passed;
  }
  return passed;
}

}  // namespace
}  // namespace lagwise::bench

int main(int argc, char** argv) {
  using namespace lagwise;
  const std::string mode = argc > 1 ? argv[1] : "batches";
  bench::Setting setting{{}, Index{64} << 20, 1, argc > 2 ? argv[2] : ""};
  if (mode == "batches" || mode == "cached") {
    for (const Index length : bench::kLengths) setting.sizes.emplace_back(1, length);
  } else if (mode == "images") {
    setting.sizes = {{8, 8}, {16, 16}, {64, 64}, {66, 66}, {127, 127}, {256, 256}, {1000, 1024}};
  } else if (mode == "long") {
    setting.sizes = {{1, 1 << 18}, {1, 1 << 20}, {1, 1 << 22}};
  } else {
    fmt::print(stderr, "usage: bench_fft_cpu [batches | cached | images | long] [wisdom file]\n");
    return 2;
  }
  if (mode == "cached") setting = {setting.sizes, Index{1} << 20, 8, setting.wisdom};
  const bool single = bench::run_all_kinds<float>(setting);
  return bench::run_all_kinds<double>(setting) && single ? 0 : 1;
}
