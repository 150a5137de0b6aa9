#include <future>

#include "arrays/helpers.hpp"
#include "core/memory/run_batch.hpp"
#include "lagwise/correlator.hpp"
#include "lagwise/fft.hpp"
#include "support/errors.hpp"
#include "support/signals.hpp"

namespace lagwise::test {
namespace {

using detail::Chunk;
using detail::Operand;
using Ints = Array<int, 2>;
using Rows = View<int, 2>;

// Several chunks, more than there are slots, and the last one short.
constexpr Shape<2> kShape{701, 1003};
constexpr Index kBytes = kShape.size() * 4;

// Copies through the device, and gives the number of chunks.
int pass_through(const Device& device, const Operand& from, const Operand& to,
                 detail::BatchRules rules = {}) {
  int chunks = 0;
  Index next = 0;
  const auto work = [&](const Chunk& chunk) {
    EXPECT_EQ(chunk.first_item, next);
    EXPECT_EQ(chunk.inputs[0].memory, device.memory());
    next += chunk.outputs[0].shape[0];
    ++chunks;
    if (chunk.inputs[0].data == chunk.outputs[0].data) return;
    detail::copy(chunk.device, {chunk.inputs[0]}, {chunk.outputs[0]});
  };
  detail::run_batch(device, {&from, 1}, {&to, 1}, work, rules);
  EXPECT_EQ(next, to.view.shape[0]);
  return chunks;
}

bool same(const Rows& first, const Rows& second) {
  for (Index row = 0; row < first.shape(0); ++row) {
    for (Index column = 0; column < first.shape(1); ++column) {
      if (first(row, column) != second(row, column)) return false;
    }
  }
  return true;
}

class Staging : public TrafficTest {
 protected:
  std::vector<int> input_ = counting(kShape.size());
  std::vector<int> output_ = std::vector<int>(kShape.size());
  Rows from_{input_, kShape};
  Rows to_{output_, kShape};
};
LAGWISE_TEST_ON(Staging, accelerators());

TEST_P(Staging, EachByteCrossesOnceInChunks) {
  EXPECT_GT(pass_through(device(), {from_}, {to_}), 3);
  EXPECT_TRUE(input_ == output_);
  EXPECT_EQ(moved(), (Traffic{kBytes, kBytes}));
}

TEST_P(Staging, ItemsMayBeLargerThanThePinnedBuffers) {
  constexpr Shape<2> kLong{2, 5'000'011};
  std::vector<int> input = counting(kLong.size());
  std::vector<int> output(input.size());
  pass_through(device(), {Rows(input, kLong)}, {Rows(output, kLong)});
  EXPECT_TRUE(input == output);
}

TEST_P(Staging, TakesAnyStridesAndLeavesTheGapsAlone) {
  const Rows sources[] = {
      from_.slice(1, 1, 501).reversed(0), from_.slice(1, 0, 1000, 2).reversed(1),
      Rows::strided(input_, {701, 500}, {1, 701}), Rows::strided(input_, {701, 500}, {3, 0})};
  for (const Rows& source : sources) {
    for (const Rows& target : {to_.slice(1, 3, 503), to_.slice(1, 1, 1001, 2).reversed(0)}) {
      std::ranges::fill(output_, -1);
      pass_through(device(), {source}, {target});
      EXPECT_TRUE(same(source, target));
      EXPECT_EQ(std::ranges::count(output_, -1), kShape.size() - target.size());
    }
  }
}

TEST_P(Staging, PinnedMemoryIsCopiedDirectly) {
  Ints source = Ints::pinned(device(), kShape);
  Ints target = Ints::pinned(device(), kShape);
  const auto from = source.overwrite();
  const auto to = target.overwrite();
  std::ranges::copy(input_, from.data());
  pass_through(device(), {from.slice(1, 2, 902)}, {to.slice(1, 100, 1000)});
  EXPECT_TRUE(same(from.slice(1, 2, 902), to.slice(1, 100, 1000)));
  EXPECT_EQ(to(700, 99), 0);
  pass_through(device(), {from.view()}, {to.view()});
  EXPECT_TRUE(same(from, to));
  if (const SimulatedGpu* gpu = simulated(device())) {
    EXPECT_EQ(gpu->pinned_bytes_in_use(), 2 * kBytes);
  }
}

TEST_P(Staging, ABroadcastInputCrossesOnce) {
  const Rows repeated = Rows::strided(input_, kShape, {0, 1});
  EXPECT_GT(pass_through(device(), {repeated}, {to_}), 1);
  EXPECT_TRUE(same(repeated, to_));
  EXPECT_EQ(moved(), (Traffic{kShape[1] * 4, kBytes}));

  const Ints row(device(), from_.slice(0, 5, 6));
  Operand widened = row.operand();
  widened.view.shape[0] = kShape[0];
  widened.view.strides[0] = 0;
  pass_through(device(), widened, {to_});
  EXPECT_TRUE(same(Rows::strided(input_, kShape, {0, 1}, 5 * kShape[1]), to_));
}

TEST_P(Staging, OutputsThatAreReadGoUpToo) {
  const Operand both{from_};
  detail::run_batch(device(), {}, {&both, 1}, [](const Chunk&) {}, {.reads_outputs = true});
  EXPECT_TRUE(input_ == counting(kShape.size()));
  EXPECT_EQ(moved(), (Traffic{kBytes, kBytes}));
}

TEST_P(Staging, InPlaceIsAllowedOnlyOnRequestAndExactly) {
  const auto refused = [&](const Operand& from, const Operand& to, bool in_place) {
    return throws([&] { pass_through(device(), from, to, {.in_place = in_place}); },
                  ErrorCode::access_conflict, {"overlap"});
  };
  Ints array(Device::cpu(), from_);
  EXPECT_TRUE(refused({from_}, {from_}, false));
  EXPECT_TRUE(refused(array.operand(), array.operand(), false));
  EXPECT_TRUE(refused({from_}, {from_.reversed(0)}, true));
  EXPECT_TRUE(refused({from_}, {Rows::strided(output_, kShape, {1002, 1})}, true));

  pass_through(device(), array.operand(), array.operand(), {.in_place = true});
  pass_through(device(), {from_}, {from_}, {.in_place = true});
  EXPECT_TRUE(elements_of(array) == input_);
  pass_through(device(), {from_.slice(1, 0, 500)}, {from_.slice(1, 500, 1000)});
  EXPECT_EQ(from_(700, 500), from_(700, 0));
}

TEST_P(Staging, ViewsOnAGpuWorkOnOtherDevices) {
  for (const Device& worker : {Device::cpu(), make_simulated_device()}) {
    const OtherStream unknown(device());
    const Ints source(device(), from_);
    Ints queued(kShape), target(kShape);
    {
      const auto from = queued.overwrite(unknown.device);
      const auto to = target.update(device());
      copy(unknown.device, source, from);
      pass_through(worker, {from.slice(1, 0, 1000).reversed(0)}, {to.slice(1, 3, 1003)});
    }
    const auto result = target.update();
    EXPECT_TRUE(same(from_.slice(1, 0, 1000).reversed(0), result.slice(1, 3, 1003)));
    EXPECT_EQ(result(9, 2), 0);
  }
}

TEST_P(Staging, ComesAfterWorkOnTheCallersStream) {
  const OtherStream own(device());
  const Ints source(device(), from_);
  Ints pinned = Ints::pinned(device(), kShape);
  const auto on_device = source.read(own.device);
  const auto on_host = pinned.update();
  device().backend().accelerator()->copy(detail::Crossing::to_host,
                                         {reinterpret_cast<const std::byte*>(on_device.data()),
                                          reinterpret_cast<std::byte*>(on_host.data()), kBytes},
                                         own.device.stream());
  pass_through(own.device, {on_host.view()}, {to_});
  EXPECT_TRUE(input_ == output_);
}

TEST_P(Staging, AFailedCallLeavesNothingRunning) {
  const Operand from{from_}, to{to_};
  const auto work = [](const Chunk& chunk) {
    detail::copy(chunk.device, {chunk.inputs[0]}, {chunk.outputs[0]});
    if (chunk.first_item > 300) throw std::runtime_error("stopped");
  };
  EXPECT_THROW(detail::run_batch(device(), {&from, 1}, {&to, 1}, work), std::runtime_error);
  std::ranges::fill(output_, 0);
  std::vector<int> later(input_.size());
  pass_through(device(), from, {Rows(later, kShape)});
  EXPECT_TRUE(later == input_);
  EXPECT_EQ(std::ranges::count(output_, 0), kShape.size());
}

TEST_P(Staging, OnePlanServesManyThreadsAndStreams) {
  constexpr Shape<2> kTraces{1200, 300};
  const std::vector<float> traces = noise<float>(kTraces.size(), 1);
  const std::vector<float> filters = noise<float>(12 * 2, 2);
  const Correlator<float> correlate(device(), View<const float, 2>(filters, {12, 2}), {300},
                                    {.traces_per_filter = 100});
  const View<const float, 2> batch(traces, kTraces);
  Array<float, 2> resident(correlate.result_shape(1200));
  correlate(Array<float, 2>(device(), batch), resident);
  const std::vector<float> expected = elements_of(resident);

  std::vector<std::future<bool>> callers(8);
  for (std::future<bool>& caller : callers) {
    caller = std::async(std::launch::async, [&, shared = (&caller - callers.data()) % 2 == 0] {
      const OtherStream own(device());
      std::vector<float> results(expected.size());
      correlate.on(shared ? device() : own.device)(batch,
                                                   View<float, 2>(results, resident.shape()));
      return results == expected;
    });
  }
  for (std::future<bool>& caller : callers) EXPECT_TRUE(caller.get());
}

TEST_P(Staging, AChainOfTransformsKeepsItsSpectraOnTheGpu) {
  const std::vector<float> signals = noise<float>(6 * 8, 1);
  const std::vector<std::complex<float>> gain(5, 2);
  std::vector<float> results(signals.size());
  const Fft<float> fft(device(), {8});
  Array<std::complex<float>, 2> spectra(fft.half_spectrum_shape(6));
  fft.forward(View<const float, 2>(signals, {6, 8}), spectra);
  multiply(device(), spectra, gain);
  fft.inverse(spectra, View<float, 2>(results, {6, 8}));
  for (std::size_t i = 0; i < signals.size(); ++i) EXPECT_NEAR(results[i], 2 * signals[i], 1e-5);
  EXPECT_EQ(moved(), (Traffic{6 * 8 * 4 + 5 * 8, 6 * 8 * 4}));
}

TEST_P(Staging, HostMemoryLabelledAsTheGpusIsRefused) {
  const Rows mislabelled(input_, kShape, device().memory());
  EXPECT_TRUE(throws([&] { pass_through(device(), {mislabelled}, {to_}); },
                     ErrorCode::invalid_argument, {"says that it is on cuda:"}));
}

TEST_P(Staging, RowsSideBySideReachTheWorkAsContiguousCopies) {
  const Ints source(device(), Rows(input_, kShape));
  Ints target(kShape);
  {
    const auto from = source.read(device());
    const auto to = target.overwrite(device());
    const Operand input{from.transposed()}, output{to.transposed()};
    const auto work = [](const Chunk& chunk) {
      EXPECT_EQ(chunk.inputs[0].strides[1], 1);
      EXPECT_EQ(chunk.outputs[0].strides[1], 1);
      detail::copy(chunk.device, {chunk.inputs[0]}, {chunk.outputs[0]});
    };
    detail::run_batch(device(), {&input, 1}, {&output, 1}, work, {.in_tiles = true});
  }
  EXPECT_TRUE(elements_of(target) == input_);
}

TEST(SmallGpu, TakesABatchLargerThanItsMemory) {
  std::vector<int> input = counting(kShape.size());
  const auto through = [&](Index capacity) {
    const Device device = make_simulated_device();
    simulated(device)->set_capacity(capacity);
    std::vector<int> output(input.size());
    pass_through(device, {Rows(input, kShape)}, {Rows(output, kShape)});
    return output;
  };
  EXPECT_TRUE(through(kBytes / 10) == input);
  EXPECT_TRUE(through(8192) == input);  // one item each way
  EXPECT_TRUE(throws([&] { through(8000); }, ErrorCode::out_of_memory, {"8192 bytes", "8000"}));
}

TEST(SmallGpu, GivesUpItsStagingMemoryForAnArray) {
  const Device device = make_simulated_device();
  simulated(device)->set_capacity(kBytes);
  std::vector<int> values = counting(kShape.size());
  pass_through(device, {Rows(values, kShape)}, {Rows(values, kShape)}, {.in_place = true});
  EXPECT_GT(simulated(device)->bytes_in_use(), 0);
  EXPECT_TRUE(elements_of(Ints(device, Rows(values, kShape))) == values);
}

}  // namespace
}  // namespace lagwise::test
