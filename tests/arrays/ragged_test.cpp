#include "lagwise/ragged.hpp"

#include <future>

#include "arrays/helpers.hpp"
#include "correlate/oracle.hpp"
#include "support/errors.hpp"
#include "support/signals.hpp"

namespace lagwise::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using Table = Ragged<int, 3>;
using Traces = Ragged<float, 2>;
using Offsets = std::vector<Index>;

Table::Vectors nested() { return {{{1, 2}, {}, {3}}, {}, {{}, {4, 5, 6}}}; }

Traces::Vectors traces_of(const std::vector<Index>& lengths) {
  Traces::Vectors rows;
  for (const Index length : lengths) rows.push_back(noise<float>(length, rows.size()));
  return rows;
}

std::vector<Index> lengths_of(const Traces& traces) {
  std::vector<Index> lengths;
  for (const std::vector<float>& row : traces.to_vectors()) lengths.push_back(std::ssize(row));
  return lengths;
}

TEST(RaggedArrays, HaveArrowsLayoutAndIndexLikeVectors) {
  Table table(nested());
  EXPECT_THAT(elements_of(table.offsets(0)), ElementsAre(0, 3, 3, 5));
  EXPECT_THAT(elements_of(table.offsets(1)), ElementsAre(0, 2, 2, 3, 3, 6));
  EXPECT_EQ(elements_of(table.values()), counting(6));
  const Table before = table.clone();
  table.update()[2][1][0] = 40;
  const auto rows = table.read();
  EXPECT_EQ(rows.size(), 3);
  EXPECT_EQ(rows[1].size(), 0);
  EXPECT_EQ(rows[2][1].size(), 3);
  EXPECT_EQ(rows[2][1][0], 40);
  EXPECT_EQ(before.to_vectors(), nested());
  EXPECT_TRUE(throws([&] { table.update(); }, ErrorCode::access_conflict, {}));
  EXPECT_EQ(Traces::like(Ragged<int, 2>(nested()[0])).to_vectors(),
            (Traces::Vectors{{0, 0}, {}, {0}}));
}

TEST(RaggedArrays, MayBeEmptyOrDeep) {
  EXPECT_EQ(Table().read().size(), 0);
  const Ragged<int, 5>::Vectors deep{{}, {{nested()[0], {}}, {}}, {nested()}};
  EXPECT_EQ((Ragged<int, 5>(deep).to_vectors()), deep);
}

class RaggedOn : public TrafficTest {};
LAGWISE_TEST_ON(RaggedOn, kinds_of_device());

TEST_P(RaggedOn, NestedVectorsTakeOneTransferForEachLevel) {
  Table table(nested());
  table.read(device());
  table.update(device());
  const Index bytes = device().memory().is_host() ? 0 : (4 + 6) * 8 + 6 * 4;
  EXPECT_EQ(moved(), (Traffic{bytes, 0}));
  if (const SimulatedGpu* gpu = simulated(device())) {
    EXPECT_EQ(gpu->copy_count(), 3);
  }
  EXPECT_EQ(table.to_vectors(), nested());
}

TEST_P(RaggedOn, OffsetsAreValidated) {
  const std::vector<int> values = counting(6);
  const auto build = [&](const Offsets& outer, const Offsets& inner) {
    return Table::from_offsets(device(), {outer, Array<Index, 1>(device(), inner)}, values);
  };
  EXPECT_EQ(build({0, 3, 3, 5}, {0, 2, 2, 3, 3, 6}).to_vectors(), nested());
  EXPECT_TRUE(throws([&] { build({}, {0, 6}); }, ErrorCode::invalid_argument, {"level 0", "none"}));
  EXPECT_TRUE(throws([&] { build({0, 1}, {2, 6}); }, ErrorCode::invalid_argument, {"got 2"}));
  EXPECT_TRUE(throws([&] { build({0, 3}, {0, 5, 4, 6}); }, ErrorCode::invalid_argument,
                     {"level 1", "from 5 to 4 at row 1"}));
  EXPECT_TRUE(throws([&] { build({0, 2}, {0, 6}); }, ErrorCode::shape_mismatch, {"1 rows"}));
  EXPECT_TRUE(throws([&] { build({0, 1}, {0, 7}); }, ErrorCode::shape_mismatch, {"6 values"}));
}

TEST_P(RaggedOn, CountsAreSummedWhereTheyLive) {
  for (const Index rows : {0, 1, 255, 256, 257, 300'001}) {
    Random random(rows);
    std::vector<std::int32_t> counts(rows);
    Offsets expected{0};
    for (std::int32_t& count : counts) {
      count = static_cast<std::int32_t>(random.between(0, 3));
      expected.push_back(expected.back() + count);
    }
    const Array<Index, 1> outer(device(), Offsets{0, rows});
    const Array<std::int32_t, 1> inner(device(), counts);
    moved();
    const Table table = Table::from_counts(device(), {outer, inner});
    table.read(device());
    if (!device().memory().is_host()) {
      EXPECT_EQ(moved(), (Traffic{0, 2 * sizeof(detail::ScanReport)}));
      EXPECT_FALSE(table.offsets(1).is_allocated_in(Memory::host()));
      EXPECT_FALSE(table.values().is_allocated_in(Memory::host()));
    }
    EXPECT_TRUE(elements_of(table.offsets(1)) == expected);
    EXPECT_TRUE(elements_of(table.values()) == std::vector<int>(expected.back()));
  }
}

TEST_P(RaggedOn, BadCountsAreNamed) {
  const auto build = [&](const Offsets& outer, const Offsets& inner) {
    return Table::from_counts(device(), {outer, inner});
  };
  Offsets counts(1000, 1);
  counts[700] = counts[900] = -1;
  EXPECT_TRUE(
      throws([&] { build({1000}, counts); }, ErrorCode::invalid_argument, {"row 700 of level 1"}));
  EXPECT_TRUE(throws([&] { build({1, 2}, {4, 4}); }, ErrorCode::shape_mismatch, {"sum to 3"}));
  EXPECT_TRUE(
      throws([&] { build({3}, {INT64_MAX, INT64_MAX, 2}); }, ErrorCode::limit_exceeded, {"2^48"}));
}

TEST_P(RaggedOn, NamedWindowsFollowEachTrace) {
  const Traces traces(traces_of({0, 1, 4, 5, 300}));
  const auto widths = [&](const CorrelatorOptions& options) {
    return lengths_of(Correlator<float>(device(), noise<float>(5, 1), {300}, options)(traces));
  };
  EXPECT_THAT(widths({}), ElementsAre(0, 5, 8, 9, 304));
  EXPECT_THAT(widths({.lags = Lags::same()}), ElementsAre(0, 1, 4, 5, 300));
  EXPECT_THAT(widths({.lags = Lags::valid()}), ElementsAre(0, 0, 0, 1, 296));
  EXPECT_THAT(widths({.circular = true}), ElementsAre(0, 1, 4, 5, 300));
  EXPECT_THAT(widths({.lags = {-2, 7}}), Each(10));
}

TEST_P(RaggedOn, RepeatedCallsMoveAndAllocateNothing) {
  const Correlator<float> correlate(device(), noise<float>(9, 1), {200});
  const Traces traces(traces_of({200, 0, 31, 120}));
  Traces results = correlate(traces);
  Traces own = Traces::from_counts(device(), {Offsets{208, 0, 39, 128}});
  correlate(traces, own);
  const float* place = results.read(device()).values().data();
  moved();
  correlate(traces, results);
  correlate(traces, own);
  EXPECT_EQ(moved(), Traffic{});
  EXPECT_EQ(results.read(device()).values().data(), place);
  EXPECT_EQ(results.to_vectors(), own.to_vectors());
}

TEST_P(RaggedOn, CorrelatorNamesWhatDoesNotFit) {
  const std::vector<float> filter = noise<float>(4, 1);
  const Correlator<float> correlate(device(), filter, {50}, {.lags = Lags::same()});
  Traces traces(traces_of({50, 7}));
  Traces narrow(traces_of({50, 6})), few(traces_of({57}));
  EXPECT_TRUE(throws([&] { correlate(Traces(traces_of({3, 51}))); }, ErrorCode::shape_mismatch,
                     {"trace 1 has 51", "50"}));
  EXPECT_TRUE(throws([&] { correlate(traces, narrow); }, ErrorCode::shape_mismatch,
                     {"trace 1 gives 7", "has 6"}));
  EXPECT_TRUE(throws([&] { correlate(traces, few); }, ErrorCode::shape_mismatch, {"1 rows"}));
  EXPECT_TRUE(throws([&] { correlate(traces, traces); }, ErrorCode::access_conflict, {}));
  const Correlator<float> bank(device(), View<const float, 2>(filter, {2, 2}), {50});
  EXPECT_TRUE(throws([&] { bank(traces); }, ErrorCode::shape_mismatch, {"one filter"}));
  EXPECT_EQ(correlate(Traces()).size(), 0);
}

class RaggedCorrelation : public DeviceTest {
 protected:
  // Into results that start as NaN, with each row against the definition.
  template <class T>
  void check(const std::vector<Index>& lengths, Index taps, const CorrelatorOptions& options) {
    std::vector<std::vector<T>> rows;
    rows.reserve(lengths.size());
    for (const Index length : lengths) rows.push_back(noise<T>(length, rows.size()));
    const std::vector<T> filter = noise<T>(taps, 99);
    const Correlator<T> correlate(device(), filter, {std::ranges::max(lengths)}, options);
    const Ragged<T, 2> traces(rows);
    Ragged<T, 2> results = correlate(traces);
    std::fill_n(results.update().values().data(), results.values().size(), std::nan(""));
    correlate(traces, results);

    const Index first = correlate.lags().first;
    const std::vector<std::vector<T>> got = results.to_vectors();
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (rows[i].empty()) {
        ASSERT_THAT(got[i], Each(0));
      } else {
        ASSERT_TRUE(within_bound<T>(rows[i], filter, options,
                                    {first, first + std::ssize(got[i]) - 1}, got[i]))
            << rows[i].size() << " samples; " << correlate.explain();
      }
    }
  }
};
LAGWISE_TEST_ON(RaggedCorrelation, [] {
  std::vector<std::string> names = tuned_devices();
  names.emplace_back("simulated");
  return names;
}());

TEST_P(RaggedCorrelation, EveryRowIsRight) {
  Random random(5);
  for (int trial = 0; trial < 40; ++trial) {
    const Index longest = random.between(1, Index{4} << random.between(2, 9));
    const Index taps = random.between(1, trial % 4 == 2 ? longest : 300);
    std::vector<Index> lengths{0, 1, longest, longest - longest / 4, 0};
    for (int i = 0; i < 4; ++i) lengths.push_back(random.between(0, longest));
    const Index first = random.between(-taps - 9, longest);
    const Lags windows[] = {Lags::full(), Lags::same(), Lags::valid(),
                            Lags(first, first + random.between(0, longest))};
    const CorrelatorOptions options{
        windows[trial % 4], static_cast<Operation>(random.between(0, 1)), random.between(0, 3) == 0,
        static_cast<Scale>(random.between(0, 3))};
    SCOPED_TRACE(trial);
    if (trial % 5 == 0) {
      check<double>(lengths, taps, options);
    } else {
      check<float>(lengths, taps, options);
    }
  }
}

TEST_P(RaggedCorrelation, TakesLongTracesAndManyEmptyOnes) {
  check<float>({70'001, 3, 24'000, 9'000}, 700, {});
  std::vector<Index> lengths(61);
  for (std::size_t i = 0; i < lengths.size(); i += 3) lengths[i] = 40;
  check<float>(lengths, 7, {.lags = {0, 20}});
}

TEST_P(RaggedCorrelation, AChainOfCallsKeepsNoEarlierResultAlive) {
  const Correlator<float> smooth(device(), noise<float>(3, 1), {9}, {.lags = Lags::same()});
  const Traces input(traces_of({9, 4}));
  Traces chained = smooth(input);
  const std::weak_ptr<const detail::RaggedLayout> first = chained.layout();
  chained = smooth(chained);
  EXPECT_TRUE(first.expired());
}

TEST_P(RaggedCorrelation, ATraceGivesTheSameBitsInAnyBatchAndThread) {
  const Correlator<float> correlate(device(), noise<float>(101, 1), {2000});
  const Traces::Vectors rows = traces_of({2000, 130, 777, 1499, 1501, 64, 1000, 300});
  std::vector<std::future<Traces::Vectors>> alone;
  for (const std::vector<float>& row : rows) {
    alone.push_back(std::async(
        std::launch::async, [&] { return correlate(Traces(Traces::Vectors{row})).to_vectors(); }));
  }
  const Traces::Vectors together = correlate(Traces(rows)).to_vectors();
  for (std::size_t i = 0; i < rows.size(); ++i) EXPECT_TRUE(alone[i].get()[0] == together[i]);
}

}  // namespace
}  // namespace lagwise::test
