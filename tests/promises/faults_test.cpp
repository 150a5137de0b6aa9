// Failed allocations, missing vendor libraries and sizes past the limits.
#include <atomic>
#include <chrono>
#include <thread>

#include "arrays/helpers.hpp"
#include "core/memory/stager.hpp"
#include "core/threads/parallel.hpp"
#include "cpu/aligned_buffer.hpp"
#include "lagwise/lagwise.h"
#include "lagwise/lagwise.hpp"
#include "promises/allocations.hpp"
#include "promises/operands.hpp"
#include "support/errors.hpp"

namespace lagwise::test {
namespace {

using Action = std::function<void()>;
/// Runs an action under a shortage, and tells whether it finished.
using Attempt = std::function<bool(const Action&)>;

// Failing to get less than this for bookkeeping may come out as std::bad_alloc.
constexpr Index kBookkeepingBytes = 4096;

// oneTBB ends the process if one of its threads is refused memory as it starts.
void start_every_thread(int threads) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
  std::atomic<int> started = 0;
  detail::run_workers(threads, [&] {
    ++started;
    while (started < threads && std::chrono::steady_clock::now() < deadline)
      std::this_thread::yield();
  });
}

class Faults : public DeviceTest {
 protected:
  /// Calls `round` for each allocation that its attempt makes, failing that one alone, and then
  /// that one and all later ones.
  void sweep(Resource resource, const std::function<void(const Attempt&)>& round) const {
    start_every_thread(Device::cpu().threads());
    SimulatedGpu* const gpu = simulated(device());
    if (gpu != nullptr) gpu->set_refusal([] { return is_refused(Resource::gpu); });
    const auto every_round = [&] {
      const Index before = live_blocks();
      for (const bool lasting : {false, true}) {
        for (Index number = 0; !HasFailure(); ++number) {
          SCOPED_TRACE(testing::Message() << "allocation " << number << (lasting ? " on" : ""));
          round([&](const Action& action) { return attempt(resource, number, lasting, action); });
          if (Shortage::refused_bytes() < 0) break;
        }
      }
      drop_stagers();
      return live_blocks() - before;
    };

    drop_stagers();
    const Index scratch = live_aligned_blocks();
    const Index kept = every_round();
    EXPECT_LE(live_aligned_blocks(), scratch + device().threads());
    if (gpu != nullptr) {
      EXPECT_EQ(gpu->bytes_in_use() + gpu->pinned_bytes_in_use(), 0);
    } else if (kept > 0 && !HasFailure()) {
      // Each thread fills its caches in the sweep in which it first takes part. A leak goes on.
      Index more = kept;
      for (Index i = 0; more > 0 && i < device().threads(); ++i) more = every_round();
      EXPECT_LE(more, 0) << "blocks leak";
    }
  }

  void check_problem(Resource resource, const Problem& problem) const {
    const Results expected = solve(device(), problem, plan_for(device(), problem));
    sweep(resource, [&](const Attempt& attempt) {
      const AnyView filters = problem.filters.view();
      Problem::Plan plan;
      if (!attempt([&] { plan = problem.build(device(), filters); })) return;
      EXPECT_TRUE(same(device(), problem, solve(device(), problem, plan), expected));
    });
    sweep(resource, [&](const Attempt& attempt) {
      const Problem::Plan plan = plan_for(device(), problem);  // some tables are made on first use
      Random random(problem.inputs[0].numbers());
      const Operands operands(device(), problem, &random);
      if (!attempt([&] { operands.run(plan); })) operands.run(plan);
      EXPECT_TRUE(same(device(), problem, operands.results(), expected));
    });
  }

  // Arrays cross to the GPU and back, on a stream that needs events.
  void check_arrays(Resource resource) const {
    using Ints = Array<int, 2>;
    const std::vector<int> values = counting(6000);
    const OtherStream own(device());
    sweep(resource, [&](const Attempt& attempt) {
      Ints source(Device::cpu(), View<const int, 2>(values, {3, 2000}));
      Ints target = Ints::pinned(device(), source.shape());
      target.update();
      target.read(device());  // so that closing its first write there is what needs an event
      const Action chain = [&] {
        source.update(own.device);
        const Ints twin = source.clone();
        pad(own.device, twin, target, {{0, 0}});
        target.read();
        source.read();
      };
      const bool finished = attempt(chain);
      EXPECT_TRUE(elements_of(Ints(device(), source.read(device()))) == values);
      const std::vector<int> written = elements_of(target);
      EXPECT_TRUE(written == values || (!finished && written == std::vector<int>(6000)));
      chain();
      EXPECT_TRUE(elements_of(target) == values);
    });
  }

 private:
  void drop_stagers() const {
    if (detail::Accelerator* gpu = device().backend().accelerator()) gpu->stagers().clear();
  }

  bool attempt(Resource resource, Index number, bool lasting, const Action& action) const {
    // Memory that is kept between calls would hide its allocation.
    const cpu::Scratch kept(1);
    drop_stagers();
    try {
      const Shortage shortage(resource, number, lasting);
      action();
      return true;
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::out_of_memory) << error.what();
      EXPECT_THAT(error.what(), testing::HasSubstr("memory"));
    } catch (const std::bad_alloc&) {
      // When it lasts, there is no room for a message.
      EXPECT_TRUE(lasting || Shortage::refused_bytes() < kBookkeepingBytes)
          << Shortage::refused_bytes() << " bytes";
    }
    EXPECT_GE(Shortage::refused_bytes(), 0);
    return false;
  }
};

class HostFaults : public Faults {};
LAGWISE_TEST_ON(HostFaults, (std::vector<std::string>{"cpu", "cuda"}));

TEST_P(HostFaults, EveryOperationSurvivesEachFailedAllocation) {
  const bool on_cpu = device().memory().is_host();
  for (const Kind& kind : every_kind()) {
    if (!on_cpu && kind.name.starts_with("FFT")) continue;  // it would be cuFFT that is tested
    SCOPED_TRACE(kind.name);
    // Enough for a second thread to take part.
    const Index item_bytes = kind.make(Draw::typical(1)).inputs[0].item_bytes();
    check_problem(Resource::host, kind.make(Draw::typical(on_cpu ? 300'000 / item_bytes : 2)));
  }
}

TEST_P(HostFaults, AnInterruptedRefactorCannotPassForAWholeOne) {
  constexpr Index kOrder = 70;
  const auto diagonal = [](double value) {
    Array<double, 3> matrices({3, kOrder, kOrder});
    const Access<double, 3> a = matrices.update();
    for (Index i = 0; i < 3 * kOrder; ++i) a(i / kOrder, i % kOrder, i % kOrder) = value;
    return matrices;
  };
  const auto last_root = [](const Cholesky<double>& factor, Index item) {
    return factor.lower().read()(item, kOrder - 1, kOrder - 1);
  };
  sweep(Resource::host, [&](const Attempt& attempt) {
    Cholesky<double> factor(device(), diagonal(4));
    const Array<double, 3> next = diagonal(9);
    if (!attempt([&] { factor.refactor(next); })) {
      if (!throws([&] { factor.logdet(); }, ErrorCode::invalid_argument, {"refactor again"})) {
        EXPECT_EQ(last_root(factor, 0), last_root(factor, 2));
      }
      factor.refactor(next);
    }
    EXPECT_EQ(last_root(factor, 2), 3);
  });
}

class GpuFaults : public Faults {};
LAGWISE_TEST_ON(GpuFaults, accelerators());

TEST_P(GpuFaults, EveryOperationSurvivesEachFailedAllocation) {
  const bool is_simulated = simulated(device()) != nullptr;
  for (const Kind& kind : every_kind()) {
    if (is_simulated && !kind.simulated) continue;
    SCOPED_TRACE(kind.name);
    check_problem(Resource::gpu, kind.make(is_simulated ? Draw(1, 3, 20) : Draw::typical(3)));
    // A batch of several chunks.
    if (kind.name == "pad") check_problem(Resource::gpu, kind.make(Draw::typical(70)));
  }
}

TEST_P(GpuFaults, ArraysKeepTheirElements) {
  check_arrays(Resource::gpu);
  if (simulated(device()) == nullptr) check_arrays(Resource::host);
}

class CApiFaults : public Faults {};
LAGWISE_TEST_ON(CApiFaults, std::vector<std::string>{"cpu"});

TEST_P(CApiFaults, EachFailedAllocationIsAStatus) {
  std::vector<float> taps{1, 10}, samples{1, 2, 3}, lags(4);
  const auto array_of = [](std::vector<float>& values, const lagwise_shape& shape) {
    return lagwise_array{
        .data = values.data(), .bytes = 4 * values.size(), .type = LAGWISE_FLOAT32, .shape = shape};
  };
  const lagwise_shape trace{1, {3}};
  const lagwise_array filter = array_of(taps, {1, {2}});
  const lagwise_array traces = array_of(samples, {2, {1, 3}});
  const lagwise_array results = array_of(lags, {2, {1, 4}});
  sweep(Resource::host, [&](const Attempt& attempt) {
    std::ranges::fill(lags, 0);
    lagwise_device* cpu = nullptr;
    lagwise_plan* plan = nullptr;
    lagwise_status status = LAGWISE_OK;
    const Action remaining_calls = [&] {
      status = cpu != nullptr ? LAGWISE_OK : lagwise_device_cpu(0, &cpu);
      if (cpu != nullptr && plan == nullptr) {
        status = lagwise_correlator_create(cpu, &filter, &trace, nullptr, &plan);
      }
      if (plan != nullptr) status = lagwise_correlate(plan, &traces, &results);
    };
    EXPECT_TRUE(attempt(remaining_calls));
    if (status != LAGWISE_OK) {
      EXPECT_EQ(status, LAGWISE_OUT_OF_MEMORY);
      EXPECT_THAT(lagwise_last_error(), testing::HasSubstr("memory"));
      remaining_calls();
    }
    EXPECT_THAT(lags, testing::ElementsAre(10, 21, 32, 3));
    lagwise_plan_destroy(plan);
    lagwise_device_destroy(cpu);
  });
}

class Footprint : public DeviceTest {};
LAGWISE_TEST_ON(Footprint, (std::vector<std::string>{"cpu", "cuda"}));

TEST_P(Footprint, AThousandLengthsLeaveNothingBehind) {
  const std::vector<float> samples = noise<float>(1300, 1);
  const auto correlate = [&](Index length) {
    const View<const float, 1> trace = View<const float, 1>(samples).slice(0, 0, length);
    const Correlator<float> plan(device(), trace.slice(0, 0, 200), {length});
    Array<float, 2> results(plan.result_shape(1));
    plan(trace.as_batch(), results);
  };
  correlate(1300);
  const Index before = live_blocks() + live_aligned_blocks();
  for (Index length = 300; length < 1300; ++length) correlate(length);
  EXPECT_LE(live_blocks() + live_aligned_blocks(), before);
}

TEST(Scratch, TheAutocorrelationOfALongTraceIsSmallerThanTheTrace) {
  constexpr Index kSamples = 4'000'000;
  const std::vector<float> trace(kSamples, 0.5F);
  const auto plan =
      Correlator<float>::autocorrelation(Device::cpu(1), {kSamples}, {.lags = {0, 500}});
  Array<float, 2> lags(plan.result_shape(1));
  take_largest_request();
  plan(View<const float, 2>(trace, {1, kSamples}), lags);
  EXPECT_LT(take_largest_request(), kSamples);
  for (const Index lag : {0, 1, 500}) {
    EXPECT_NEAR(lags.read()(0, lag), (kSamples - lag) / 4.0, 8 * 0x1p-23 * kSamples / 4);
  }
}

class MissingLibraryDeathTest : public DeviceTest {};
LAGWISE_TEST_ON(MissingLibraryDeathTest, (std::vector<std::string>{"cpu", "cuda"}));

TEST_P(MissingLibraryDeathTest, CholeskyNamesItLeavesTheInputAndTriesAgain) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // a new process, which has opened nothing
  const auto without_library = [&] {
    const char* variable = device().memory().is_host() ? "LAGWISE_LAPACK" : "LAGWISE_CUSOLVER";
    Ragged<float, 3>::Vectors matrices{{{4}}, {600, std::vector<float>(600)}};
    for (Index i = 0; i < 600; ++i) matrices[1][i][i] = 9;
    Ragged<float, 3> batch(matrices);
    const auto factor = [&] { Cholesky<float>::in_place(device(), batch); };
    setenv(variable, "./absent.so", 1);
    const bool refused = throws(factor, ErrorCode::device_unavailable, {variable, "absent.so"});
    const bool intact = batch.to_vectors() == matrices;
    unsetenv(variable);
    factor();
    std::_Exit(refused && intact && std::abs(batch.read()[1][599][599] - 3) < 1e-6 ? 0 : 1);
  };
  EXPECT_EXIT(without_library(), testing::ExitedWithCode(0), "");
}

// Views with strides of zero claim any size.
template <int Rank>
View<const float, Rank> claiming(Shape<Rank> shape) {
  static const float one = 1;
  return View<const float, Rank>::strided({&one, 1}, shape, {});
}

TEST(Limits, AreRefusedBeforeAnyLargeAllocation) {
  const Device cpu = Device::cpu(1);
  constexpr Index kOne = 1;
  const auto refused = [](const Action& action, const char* limit) {
    take_largest_request();
    EXPECT_TRUE(throws(action, ErrorCode::limit_exceeded, {limit}));
    EXPECT_LT(take_largest_request(), 1 << 20) << limit;
  };
  using Traces = Correlator<float>;
  using Images = Correlator<float, 2>;
  constexpr Index kLong = (kOne << 36) + 1;
  refused([] { Array<char, 2>({kOne << 24, (kOne << 24) + 1}); }, "2^48");
  refused([] { Array<std::array<char, 512>, 1>({kOne << 48}); }, "2^56");
  refused([&] { Traces(cpu, claiming<1>({1}), {kLong}); }, "2^36");
  refused([&] { Traces(cpu, claiming<1>({kLong}), {1}); }, "2^36");
  refused([&] { Traces(cpu, claiming<1>({1}), {1}, {.lags = {-kLong, 0}}); }, "2^36");
  refused([&] { Traces::autocorrelation(cpu, {kLong}); }, "2^36");
  refused([&] { Traces::bank(cpu, claiming<2>({kOne << 31, 1}), {1}); }, "2^31");
  refused([&] { Images(cpu, claiming<2>({1, 1}), {kLong, 1}); }, "2^36");
  refused([&] { Images::bank(cpu, claiming<3>({kOne << 31, 1, 1}), {1, 1}); }, "2^31");
  refused([&] { TemplateMatcher<float>(cpu, claiming<1>({2}), {kLong}); }, "2^36");
  refused([&] { Fft<float>(cpu, {(kOne << 31) + 1}); }, "2^31");
  refused([&] { Cholesky<float>(cpu, claiming<2>({(kOne << 24) + 1, (kOne << 24) + 1})); }, "2^48");
  refused([&] { Deconvolver<float>(cpu, 16'385); }, "16384");
  refused([&] { MatchingFilter<float>(cpu, 16'385); }, "16384");
}

}  // namespace
}  // namespace lagwise::test
