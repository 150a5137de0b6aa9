// Launches every CUDA kernel of the library on small inputs, for compute-sanitizer. The runtime is
// told of each kernel when the program starts, so one that is never launched shows. Other tests
// check the results.
#include <cuda_runtime_api.h>
#include <cxxabi.h>

#include <map>
#include <set>

#include "core/backend.hpp"
#include "core/rows/engine.hpp"
#include "lagwise/lagwise.hpp"
#include "plan/correlation/cost_model.hpp"
#include "plan/correlation/lag_algebra.hpp"
#include "plan/image/cost_model.hpp"
#include "plan/image/lag_algebra.hpp"
#include "support/devices.hpp"
#include "support/signals.hpp"

namespace {

struct Census {
  std::map<const void*, const char*> names;
  std::set<const void*> launched;
  /// Set while a test wants to know, so that other tests see no allocation here.
  bool counting = false;
};

Census& census() {
  static Census instance;
  return instance;
}

}  // namespace

extern "C" {
decltype(cudaLaunchKernel) __real_cudaLaunchKernel;
decltype(cudaLaunchKernelExC) __real_cudaLaunchKernelExC;
void __real___cudaRegisterFunction(void**, const char*, char*, const char*, int, void*, void*,
                                   void*, void*, int*);

void __wrap___cudaRegisterFunction(void** module, const char* kernel, char* on_device,
                                   const char* name, int most_threads, void* thread, void* block,
                                   void* block_size, void* grid_size, int* warp_size) {
  census().names[kernel] = name;
  __real___cudaRegisterFunction(module, kernel, on_device, name, most_threads, thread, block,
                                block_size, grid_size, warp_size);
}

cudaError_t __wrap_cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                                    std::size_t shared_bytes, cudaStream_t stream) {
  if (census().counting) census().launched.insert(kernel);
  return __real_cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
}

cudaError_t __wrap_cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* kernel,
                                       void** arguments) {
  if (census().counting) census().launched.insert(kernel);
  return __real_cudaLaunchKernelExC(config, kernel, arguments);
}
}

namespace lagwise::test {
namespace {

/// The last item is loud enough to need rescaling.
template <class T, int Rank>
Array<T, Rank> batch_of(const Device& device, Shape<Rank> shape, T loudness = 1) {
  std::vector<T> values = noise<T>(shape.size(), 1);
  for (T& value : std::span(values).last(shape.size() / shape[0])) value *= loudness;
  return {device, View<const T, Rank>(values, shape)};
}

template <class T>
constexpr T kLoud = std::numeric_limits<T>::max() / 8192;

template <class T>
void run_transform(const Device& device, const detail::Transform& transform) {
  const auto& engine = *device.backend().engines<T>().correlation;
  const Index samples = transform.cyclic ? transform.length : transform.length - 9;
  const CorrelatorOptions options{.circular = transform.cyclic, .method = Method::one_transform};
  detail::Prices prices = detail::prices_of(engine);
  prices.transforms = {&transform, 1};
  const detail::Reduction reduction = detail::reduce(samples, 9, options);
  const detail::CorrelationPlan plan = detail::choose_plan(reduction.problem, prices, options);
  const detail::Filter filter = detail::reduce_filter(noise<double>(9, 2), reduction, options);
  const Array<T, 2> traces = batch_of<T, 2>(device, {2, samples}, kLoud<T>);
  Array<T, 2> results({2, plan.outputs});
  engine.compile(plan, {&filter, 1})
      ->run(device, detail::CorrelationBatch<T>{traces.read(device), results.update(device), 0, 2});
}

template <class T, Index Shortest, Index Longest>
void trace_transforms(const Device& device) {
  for (const auto& transform : device.backend().engines<T>().correlation->transforms()) {
    if (transform.length >= Shortest && transform.length <= Longest)
      run_transform<T>(device, transform);
  }
}

template <class T>
void trace_methods(const Device& device) {
  const auto run = [&](Index samples, Index taps, const CorrelatorOptions& options) {
    const Correlator<T> plan(device, noise<T>(taps, 2), {samples}, options);
    Array<T, 2> results(plan.result_shape(3));
    plan(batch_of<T, 2>(device, {3, samples}, kLoud<T>), results);
    plan(Ragged<T, 2>({noise<T>(samples, 3), {}, noise<T>(samples / 2, 4)}));
  };
  run(700, 5, {.lags = {-20, 720}, .scale = Scale::coefficient, .method = Method::direct});
  run(4100, 4096, {.lags = {0, 0}, .method = Method::direct});
  run(1500, 100, {.method = Method::overlap_save, .longest_transform = 512});
  run(1500, 1200, {.lags = {0, 50}, .method = Method::partitioned, .longest_transform = 512});
}

template <class T, Index Shortest, Index Longest>
void row_transforms(const Device& device) {
  const auto& engine = *device.backend().engines<T>().rows;
  for (const auto& transform : engine.transforms()) {
    if (transform.length < Shortest || transform.length > Longest) continue;
    const Index samples = transform.length - 9;
    const RowCorrelator<T> plan(
        device, {samples}, {9},
        {.method = Method::one_transform, .longest_transform = transform.length});
    Array<T, 2> results(plan.result_shape(2));
    plan(batch_of<T, 2>(device, {2, samples}, kLoud<T>), batch_of<T, 2>(device, {2, 9}), results);
  }
}

template <class T>
void row_methods(const Device& device) {
  const Array<T, 2> traces = batch_of<T, 2>(device, {3, 1500}, kLoud<T>);
  for (const Method method : {Method::direct, Method::partitioned}) {
    const RowCorrelator<T> plan(device, {1500}, {1500},
                                {.lags = {-1600, 50},
                                 .scale = Scale::coefficient,
                                 .method = method,
                                 .longest_transform = 512});
    Array<T, 2> results(plan.result_shape(3));
    plan(traces, traces, results);
  }
  const auto run_short = [&]<class Sample>(Sample) {
    const Array<Sample, 2> rows({3, 40});
    const RowCorrelator<Sample> plan(device, {40}, {40}, {.method = Method::direct});
    Array<Sample, 2> results(plan.result_shape(3));
    plan(rows, rows, results);
  };
  run_short(T());
  run_short(std::complex<T>());
  Array<double, 1> lags({3});
  Array<T, 1> scores({3});
  DelayEstimator<T>(device, {1500}, {1500})(traces, traces, lags, scores);
}

template <class T>
void channels(const Device& device) {
  const auto run = [&](Index samples, Index taps, const CorrelatorOptions& options) {
    const Ragged<Link, 2> table({{{0, 0}, {1, 1}}, {}});
    const Correlator<T> plan(device, batch_of<T, 2>(device, {2, taps}), table, {samples}, options);
    Array<T, 3> results(plan.channels_shape(2));
    plan(batch_of<T, 3>(device, {2, 2, samples}, kLoud<T>), results);
  };
  run(100, 5, {.lags = {-9, 110}, .method = Method::direct});
  const auto& engine = *device.backend().engines<T>().channels;
  for (const auto& transform : engine.price_list().transforms) {
    const Index length = transform.length;
    const CorrelatorOptions options{.method = Method::one_transform, .longest_transform = length};
    run(length - 9, 9, options);
    const auto bank =
        Correlator<T>::bank(device, batch_of<T, 2>(device, {3, 9}), {length - 9}, options);
    Array<T, 3> results(bank.channels_shape(2));
    bank(batch_of<T, 2>(device, {2, length - 9}, kLoud<T>), results);
  }
  Array<T, 2> lags({2, 50});
  Correlator<T>::autocorrelation(
      device, {1500}, {.lags = {0, 49}, .scale = Scale::energy, .method = Method::partitioned})(
      batch_of<T, 2>(device, {2, 1500}), lags);
}

template <class T>
void templates(const Device& device) {
  const auto run = [&](Index samples, Index taps, const MatcherOptions& options) {
    std::vector<T> record = noise<T>(samples, 1);
    record[samples / 3] = 1e6;  // so that a segment is cut into pieces
    record[samples - 9] = std::numeric_limits<T>::quiet_NaN();
    const View<const T, 2> records(record, {1, samples});
    const TemplateMatcher<T> plan(device, batch_of<T, 2>(device, {2, taps}), {samples}, options);
    Array<T, 3> scores(plan.result_shape(1));
    plan(records, scores);
    plan.peaks(records, 0.2);
  };
  run(100, 4, {Method::direct});
  run(900, 600, {Method::partitioned, 512});
  for (const auto& transform :
       device.backend().engines<T>().channels->matching_price_list().transforms) {
    run(transform.length, 30, {Method::one_transform, transform.length});
  }
}

template <class T>
void image_sums(const Device& device) {
  const ImageOptions options{
      .lags = Lags(-9, 50), .scale = Scale::coefficient, .method = Method::direct};
  const Array<T, 3> images = batch_of<T, 3>(device, {2, 52, 52}, kLoud<T>);
  for (const Shape<2> taps : {Shape<2>(3, 3), {5, 5}, {2, 6}, {5, 6}, {8, 6}}) {
    for (const Lags lags : {options.lags.rows, Lags(0, 9)}) {
      for (const bool circular : {false, true}) {
        const Correlator<T, 2> plan(device, batch_of<T, 2>(device, taps), {52, 52},
                                    {lags, {}, circular, options.scale, 1, options.method});
        Array<T, 3> results(plan.result_shape(2));
        plan(images, results);
      }
    }
  }
  Array<T, 3> lags({2, 3, 3});
  Correlator<T, 2>::autocorrelation(device, {52, 52}, {.lags = Lags(-1, 1)})(images, lags);
}

/// For each kernel of tiles and each outer pass, the smallest transform that describes it anew.
template <class T>
void image_transforms(const Device& device) {
  const auto& engine = *device.backend().engines<T>().images;
  std::vector<detail::TileTransform> offers =
      engine.transforms(detail::ImageGeometry({2400, 40}, {5, 5}, {}).problem());
  std::ranges::stable_sort(offers, {}, [](const auto& offer) { return offer.lengths.size(); });
  std::map<int, Index> plane_heights;  // the smallest offer of each kind is one plane
  std::set<Index> heights, planes;
  for (const detail::TileTransform& offer : offers) {
    const auto [rows, columns] = offer.lengths.extents;
    const Index down = rows / plane_heights.try_emplace(offer.kind, rows).first->second;
    if (down > 16 || !(down == 1 ? heights.insert(rows) : planes.insert(down)).second) continue;

    const detail::ImageGeometry geometry({rows - 4, columns - 4}, {5, 5}, {});
    const Index filters = 1 + std::ssize(heights) % 2;
    detail::ImageProblem problem = geometry.problem();
    problem.links = problem.outputs = filters;
    const detail::ImagePlan plan = detail::choose_image_plan(problem, INFINITY, {&offer, 1}, {});
    const std::vector<detail::Filter> taps(filters, geometry.reduce_filter(noise<double>(25, 2)));
    const Array<T, 4> images = batch_of<T, 4>(device, {2, 1, rows - 4, columns - 4}, kLoud<T>);
    Array<T, 4> results({2, filters, rows, columns});
    engine.compile(plan, detail::Connections::bank(filters), taps)
        ->run(device, {images.read(device), results.update(device), 0, 2});
  }
}

template <class T>
void transforms(const Device& device) {
  using Bin = std::complex<T>;
  // Length 34 goes to cuFFT, and the others to our own kernel, one by Bluestein's method.
  for (const Index length : {34, 48, 131}) {
    const Fft<T> fft(device, {length}, Norm::ortho);
    for (const Index samples : {length, length - 3}) {
      Array<T, 2> signals({3, samples});
      Array<Bin, 2> spectra(fft.half_spectrum_shape(3));
      fft.forward(signals, spectra);
      multiply(device, spectra, spectra);
      const auto bins = spectra.update(device);
      multiply(device, bins.reversed(1), Array<Bin, 1>({length / 2 + 1}));
      fft.inverse(bins.slice(1, 0, samples / 2 + 1), signals);
    }
  }
}

template <class Word>
void pad_words(const Device& device) {
  const Array<Word, 2> wide({9, 70});
  const Array<Word, 2> tall(device, wide.read(device).transposed());
  for (const Fill fill : {Fill::zero, Fill::edge}) {
    for (const Index items : {3, 40}) padded(device, Array<Word, 2>({items, 3}), {{1, 1}}, fill);
    // A stride that needs 64 bits, on an axis where it is never taken.
    const Array<Word, 1> pair({2});
    const auto words = pair.read(device);
    padded(device,
           View<const Word, 2>::unchecked(words.data(), {2, 1}, {1, (Index{1} << 31) + 1},
                                          words.memory()),
           {{1, 1}}, fill);
  }
}

void copies(const Device& device) {
  pad_words<std::uint8_t>(device);
  pad_words<std::uint16_t>(device);
  pad_words<float>(device);
  pad_words<double>(device);
  pad_words<std::complex<double>>(device);
  Ragged<int, 2>::from_counts(device, {std::vector<int>(700, 1)});
}

template <class T>
void cholesky(const Device& device) {
  // Order 340 fits no card's shared memory, and in a batch of 170 it is not cuSOLVER's.
  for (const auto& [count, order] :
       {std::pair{9, 7}, {3, 60}, {2, 70}, {1, 100}, {170, 340}, {4, 340}, {1, 257}}) {
    Array<T, 3> matrices({count, order, order});
    {
      const Access<T, 3> a = matrices.update();
      for (Index i = 0; i < count * order; ++i) a(i / order, i % order, i % order) = 4;
    }
    const Cholesky<T> factors(device, matrices);
    if (order == 340) continue;
    Array<T, 2> sides({count, order});
    factors.solve(sides, sides);
    factors.logdet();
    factors.residual(matrices);
  }
}

template <class T>
void filters(const Device& device) {
  Array<T, 2> traces = batch_of<T, 2>(device, {2, 1300});
  for (const Index length : {20, 200}) Deconvolver<T>(device, length, {.gap = 2})(traces, traces);
  MatchingFilter<T>(device, 5).subtract(batch_of<T, 3>(device, {2, 2, 1300}), traces, traces);
}

template <class T>
void pairs_and_networks(const Device& device) {
  const Array<T, 3> windows = batch_of<T, 3>(device, {18, 5, 100});
  const PairCorrelator<T> correlate(device, {100}, AllPairs(),
                                    {.demean = true, .taper = 0.1, .whiten = 3});
  Array<T, 2> results(correlate.result_shape(5));
  Array<Index, 1> counts({15});
  correlate(windows, results, counts);
  NetworkMatcher<T>(device, windows, Array<Index, 2>({18, 5}), {1300})
      .peaks(batch_of<T, 2>(device, {5, 1300}), 5);
}

struct Part {
  std::string name;
  std::vector<void (*)(const Device&)> steps;
  const char* device = "cuda";
};

std::vector<Part> parts() {
  constexpr Index kOnChip = 1 << 15, kLongest = 5 << 16;
  return {{"traces32", {trace_transforms<float, 0, kOnChip>}},
          {"traces64", {trace_transforms<double, 0, kOnChip>}},
          {"portable",
           {trace_transforms<float, 0, 16384>, trace_transforms<double, 0, 16384>,
            pairs_and_networks<float>},
           "cuda_portable"},
          {"long_traces32",
           {trace_transforms<float, kOnChip + 1, kLongest>,
            trace_transforms<float, kLongest + 1, 4 * kLongest>}},
          {"long_traces64", {trace_transforms<double, kOnChip + 1, 2 * kLongest>}},
          {"methods", {trace_methods<float>, trace_methods<double>}},
          {"rows",
           {row_transforms<float, 0, kOnChip>, row_transforms<double, 0, kOnChip>,
            row_methods<float>, row_methods<double>}},
          {"long_rows",
           {row_transforms<float, kOnChip + 1, 2 * kLongest>,
            row_transforms<double, kOnChip + 1, kLongest>}},
          {"channels", {channels<float>, channels<double>}},
          {"templates", {templates<float>, templates<double>}},
          {"pairs", {pairs_and_networks<float>, pairs_and_networks<double>}},
          {"image_sums", {image_sums<float>, image_sums<double>}},
          {"image_transforms32", {image_transforms<float>}},
          {"image_transforms64", {image_transforms<double>}},
          {"elements", {copies, transforms<float>, transforms<double>}},
          {"cholesky32", {cholesky<float>}},
          {"cholesky64", {cholesky<double>}},
          {"hermitian", {cholesky<std::complex<float>>, cholesky<std::complex<double>>}},
          {"filters", {filters<float>, filters<double>}}};
}

void run(const Part& part) {
  const Device device = *make_device(part.device);
  census().counting = true;
  for (const auto step : part.steps) EXPECT_NO_THROW(step(device)) << part.name;
  census().counting = false;
  EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess) << part.name;
}

std::string readable(const char* symbol) {
  const std::unique_ptr<char, void (*)(void*)> name(
      abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr), std::free);
  return name ? name.get() : symbol;
}

class Kernels : public DeviceTest {};
LAGWISE_TEST_ON(Kernels, std::vector<std::string>{"cuda"});

TEST_P(Kernels, ThePartsTogetherLaunchEveryOne) {
  census().launched.clear();
  for (const Part& part : parts()) run(part);
  int major = 0;
  ASSERT_EQ(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0), cudaSuccess);
  if (major != 9) GTEST_SKIP() << "some kernels are Hopper's alone";

  for (const auto& [kernel, symbol] : census().names) {
    const std::string name = readable(symbol);
    // Only a pass over more than 2^31 elements counts them in 64 bits.
    if (name.find("fill_elements<unsigned long") != std::string::npos) continue;
    if (name.find("never_launched") != std::string::npos) continue;
    EXPECT_TRUE(census().launched.contains(kernel)) << name.substr(0, 200);
  }
  std::printf("%zu of %zu kernels were launched\n", census().launched.size(),
              census().names.size());
}

/// Each is short enough for a process of racecheck.
class KernelsOf : public testing::TestWithParam<std::string> {};

TEST_P(KernelsOf, Part) {
  if (Device::cuda_count() == 0) GTEST_SKIP() << "no GPU";
  census().launched.clear();
  const std::vector<Part> all = parts();
  run(*std::ranges::find(all, GetParam(), &Part::name));
  EXPECT_FALSE(census().launched.empty());
}

LAGWISE_TEST_ON(KernelsOf, [] {
  std::vector<std::string> names;
  for (const Part& part : parts()) names.push_back(part.name);
  return names;
}());

}  // namespace
}  // namespace lagwise::test
