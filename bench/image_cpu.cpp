// bench_image_cpu [standard | methods]
//
// One core against FFTW on full 2-D correlation, or the planner's choice against each method.
// Exits with 1 if a result is wrong or a target is missed.
#include <fftw3.h>
#include <fmt/format.h>

#include <cmath>
#include <string_view>

#include "core/integers.hpp"
#include "lagwise/lagwise.hpp"
#include "support/noise.hpp"
#include "support/timing.hpp"
#include "support/vector_loops.hpp"

namespace lagwise::bench {
namespace {

struct ImageWorkload {
  Index side;
  Index taps;
  double target = 0;
};

constexpr ImageWorkload kStandard[] = {
    {64, 3, 1.0}, {64, 15, 1.5}, {64, 63, 1.5}, {256, 31, 1.5}, {1024, 65, 1.5}};

struct Batch {
  Batch(const ImageWorkload& workload, std::span<const float> pixels)
      : count(std::ssize(pixels) / (workload.side * workload.side) / 2 * 2),
        lags(workload.side + workload.taps - 1),
        taps(noise(workload.taps * workload.taps)),
        storage(count * lags * lags),
        filter(taps, {workload.taps, workload.taps}),
        images(pixels.first(count * workload.side * workload.side),
               {count, workload.side, workload.side}),
        results(storage, {count, lags, lags}) {}

  Correlator<float, 2> correlator(const Device& device, const ImageOptions& options = {}) const {
    return {device, filter, {images.shape(1), images.shape(2)}, options};
  }

  /// Runs into poisoned results, and compares a row of the first and last with the reference.
  bool is_right_after(const std::function<void()>& run) {
    std::ranges::fill(storage, NAN);
    run();
    const Index row = lags / 2;
    const Index lag = row + 1 - filter.shape(0);
    std::vector<float> exact(2 * lags);
    correlator(Device::reference(), {.lags = {{lag, lag}, Lags::full()}})(
        images.slice(0, 0, count, count - 1), View<float, 3>(exact, {2, 1, lags}));
    // Both signals have a mean square of 1/3.
    const double bound = 8 * 0x1p-23 * images.shape(1) * filter.shape(0) / 3;
    for (Index i = 0; i < 2 * lags; ++i) {
      const float result = results(i / lags * (count - 1), row, i % lags);
      if (!(std::abs(result - exact[i]) <= bound)) return false;
    }
    return std::ranges::all_of(storage, [](float value) { return std::isfinite(value); });
  }

  Index count;
  Index lags;
  std::vector<float> taps;
  std::vector<float> storage;
  View<const float, 2> filter;
  View<const float, 3> images;
  View<float, 3> results;
};

/// FFTW at its best: two images in each complex transform, a precomputed spectrum, padded rows
/// that stay in cache, and overlap-save where a tile is smaller than the result.
class FftwTiles {
 public:
  FftwTiles(const Batch& batch, int length)
      : batch_(batch),
        length_(length),
        pitch_(length / 4 * 4 + 4),
        hop_(length >= batch.lags ? batch.lags : length - batch.filter.shape(0) + 1),
        tile_(fftwf_alloc_real(2 * size()), fftwf_free),
        forward_(plan(FFTW_FORWARD), fftwf_destroy_plan),
        inverse_(plan(FFTW_BACKWARD), fftwf_destroy_plan) {
    std::fill_n(tile_.get(), 2 * size(), 0.0F);
    for (Index i = 0; i < batch.filter.shape(0); ++i) {
      for (Index j = 0; j < batch.filter.shape(1); ++j) {
        *at(detail::modulo(-i, length), detail::modulo(-j, length)) =
            batch.filter(i, j) / static_cast<float>(length * length);
      }
    }
    fftwf_execute(forward_.get());
    spectrum_.assign(tile_.get(), tile_.get() + 2 * size());
  }

  /// Times the likely lengths on the first images.
  static std::unique_ptr<FftwTiles> fastest(const Batch& batch) {
    Fastest<FftwTiles> best;
    for (const int length : {32, 64, 70, 72, 80, 128, 160, 256, 288, 320, 512, 1120}) {
      if (length < 2 * batch.filter.shape(0) || length > 1.25 * batch.lags) continue;
      auto rival = std::make_unique<FftwTiles>(batch, length);
      best.offer(rival, race({[&] { rival->run(batch.count / 64 * 2 + 2); }}, 3)[0]);
    }
    return std::move(best.rival);
  }

  void run(Index count) const {
    for (Index item = 0; item < count; item += 2) {
      for (Index row = 0; row < batch_.lags; row += hop_) {
        for (Index column = 0; column < batch_.lags; column += hop_) run_tile(item, row, column);
      }
    }
  }

  int length() const { return length_; }

 private:
  using Plan = std::unique_ptr<fftwf_plan_s, decltype(&fftwf_destroy_plan)>;

  Index size() const { return Index{length_} * pitch_; }
  float* at(Index row, Index column) const { return tile_.get() + 2 * (row * pitch_ + column); }

  fftwf_plan plan(int sign) const {
    const int lengths[] = {length_, length_};
    const int room[] = {length_, pitch_};
    auto* points = reinterpret_cast<fftwf_complex*>(tile_.get());
    return fftwf_plan_many_dft(2, lengths, 1, points, room, 1, 0, points, room, 1, 0, sign,
                               FFTW_MEASURE);
  }

  void run_tile(Index item, Index row, Index column) const {
    const View<const float, 3>& x = batch_.images;
    const Index top = row + 1 - batch_.filter.shape(0);
    const Index left = column + 1 - batch_.filter.shape(1);
    const Index begin = std::max<Index>(left, 0);
    const Index width = std::min(left + length_, x.shape(2)) - begin;
    std::fill_n(tile_.get(), 2 * size(), 0.0F);
    for (Index i = std::max<Index>(top, 0); i < std::min(top + length_, x.shape(1)); ++i) {
      interleave(&x(item, i, begin), &x(item + 1, i, begin), width, at(i - top, begin - left));
    }
    fftwf_execute(forward_.get());
    multiply_pairs(spectrum_.data(), size(), tile_.get());
    fftwf_execute(inverse_.get());
    for (Index i = row; i < std::min(row + hop_, batch_.lags); ++i) {
      separate(at(i - row, 0), std::min(hop_, batch_.lags - column),
               &batch_.results(item, i, column), &batch_.results(item + 1, i, column));
    }
  }

  const Batch& batch_;
  int length_;
  int pitch_;
  Index hop_;
  std::unique_ptr<float, decltype(&fftwf_free)> tile_;
  Plan forward_;
  Plan inverse_;
  std::vector<float> spectrum_;
};

bool race_fftw() {
  const std::vector<float> pixels = noise(Index{24} << 20);
  fmt::print("{}, microseconds for each image\n", Device::cpu(1).name());
  fmt::print("{:>5} {:>5} {:>9} {:>9} {:>6} {:>6} {:>8}\n", "side", "taps", "lagwise", "FFTW",
             "tile", "ratio", "plan ms");
  bool passed = true;
  for (const ImageWorkload& workload : kStandard) {
    Batch batch(workload, pixels);
    const auto make = [&] { return batch.correlator(Device::cpu(1)); };
    const Correlator<float, 2> correlator = make();
    const auto rival = FftwTiles::fastest(batch);
    const auto ours = [&] { correlator(batch.images, batch.results); };
    const auto theirs = [&] { rival->run(batch.count); };
    const bool right = batch.is_right_after(ours) && batch.is_right_after(theirs);
    const std::vector<double> seconds = race({ours, theirs, make}, 5);
    const double ratio = seconds[1] / seconds[0];
    passed = passed && right && ratio >= workload.target;
    fmt::print("{:5} {:5} {:9.2f} {:9.2f} {:6} {:6.2f} {:8.2f}  {}{}\n", workload.side,
               workload.taps, 1e6 * seconds[0] / batch.count, 1e6 * seconds[1] / batch.count,
               rival->length(), ratio, 1e3 * seconds[2], right ? "" : "WRONG ",
               correlator.explain());
  }
  return passed;
}

bool race_methods() {
  const std::vector<float> pixels = noise(Index{12} << 20);
  fmt::print("{}, microseconds for each image\n", Device::cpu(1).name());
  fmt::print("{:>5} {:>5} {:>9} {:>9} {:>9} {:>9}\n", "side", "taps", "planned", "direct", "whole",
             "tiles");
  bool passed = true;
  for (const Index side : {28, 64, 250, 1000}) {
    for (const Index taps : {3, 5, 7, 9, 15, 31}) {
      Batch batch({side, taps}, pixels);
      fmt::print("{:5} {:5}", side, taps);
      for (const Method method :
           {Method::automatic, Method::direct, Method::one_transform, Method::overlap_save}) {
        if (method == Method::direct && taps > 9) {
          fmt::print(" {:>9}", "-");
          continue;
        }
        const Correlator<float, 2> correlator =
            batch.correlator(Device::cpu(1), {.method = method});
        const auto run = [&] { correlator(batch.images, batch.results); };
        if (method == Method::automatic) passed = batch.is_right_after(run) && passed;
        fmt::print(" {:9.2f}", 1e6 * race({run}, 3)[0] / batch.count);
      }
      fmt::print("  {}\n", batch.correlator(Device::cpu(1)).explain());
    }
  }
  return passed;
}

}  // namespace
}  // namespace lagwise::bench

int main(int argc, char** argv) {
  const std::string_view mode = argc > 1 ? argv[1] : "standard";
  if (mode == "standard") return lagwise::bench::race_fftw() ? 0 : 1;
  if (mode == "methods") return lagwise::bench::race_methods() ? 0 : 1;
  fmt::print(stderr, "usage: bench_image_cpu [standard | methods]\n");
  return 2;
}
