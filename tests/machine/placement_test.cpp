#include "core/threads/placement.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cfenv>
#include <chrono>
#include <deque>
#include <fstream>
#include <thread>

#include "core/system/cores.hpp"
#include "core/system/memory_limit.hpp"
#include "core/system/topology.hpp"
#include "core/threads/parallel.hpp"
#include "core/threads/per_node.hpp"
#include "cpu/correlation/direct_filter.hpp"
#include "cpu/correlation/kernel.hpp"
#include "cpu/correlation/transform_filter.hpp"
#include "job/pipeline.hpp"
#include "support/signals.hpp"

namespace lagwise::test {
namespace {

namespace fs = std::filesystem;
using namespace detail;
using testing::ElementsAre;
using testing::UnorderedElementsAre;

class SystemFiles : public testing::Test {
 protected:
  void TearDown() override { fs::remove_all(root_); }

  void write(const fs::path& file, const std::string& text) const {
    fs::create_directories((root_ / file).parent_path());
    std::ofstream(root_ / file) << text << "\n";
  }

  fs::path root_ = fs::path(testing::TempDir()) / fmt::format("lagwise-system-{}", getpid());
};

// Two sockets of four cores, whose second hardware threads are 8 to 15. Node 1 has only memory.
TEST_F(SystemFiles, GiveCoresCachesAndNodes) {
  const char* sockets[] = {"0-3,8-11", "4-7,12-15"};
  write("cpu/online", "0-15");
  write("node/has_cpu", "0,2");
  write("node/node0/cpulist", sockets[0]);
  write("node/node1/cpulist", "");
  write("node/node2/cpulist", sockets[1]);
  for (int cpu = 0; cpu < 16; ++cpu) {
    const fs::path folder = fmt::format("cpu/cpu{}", cpu);
    write(folder / "topology/thread_siblings_list", fmt::format("{},{}", cpu % 8, cpu % 8 + 8));
    write(folder / "cache/index0/size", "48K");
    write(folder / "cache/index1/size", "1024K");
    write(folder / "cache/index1/shared_cpu_list", sockets[cpu % 8 / 4]);
  }
  const Topology topology(root_);
  const auto count = [&](const CpuSet& cpus) {
    const Processors found = topology.count(cpus);
    return std::vector<Index>{found.threads, found.cores, found.nodes, found.cache_bytes >> 20};
  };
  EXPECT_THAT(topology.nodes(), ElementsAre(CpuSet(0x0F0F), CpuSet(0xF0F0)));
  EXPECT_THAT(count(topology.online()), ElementsAre(16, 8, 2, 2));
  EXPECT_THAT(count(0x0303), ElementsAre(4, 2, 1, 1));
  EXPECT_THAT(count(0x1001), ElementsAre(2, 2, 2, 2));
}

TEST_F(SystemFiles, MayBeMissing) {
  const Topology topology(root_);
  EXPECT_EQ(topology.nodes().size(), 1);
  EXPECT_EQ(topology.count(0b1110).cores, 3);
  EXPECT_EQ(topology.count(0b1110).nodes, 1);
}

TEST_F(SystemFiles, GiveAContainersMemoryLimit) {
  write("membership", "0::/jobs/one");
  write("jobs/one/memory.max", "max");
  EXPECT_GT(memory_limit(root_ / "membership", root_), 1 << 20);
  write("jobs/memory.max", "1048576");
  EXPECT_EQ(memory_limit(root_ / "membership", root_), 1 << 20);
  write("membership", "7:memory:/docker/a");
  write("memory/memory.limit_in_bytes", "4096");
  EXPECT_EQ(memory_limit(root_ / "membership", root_), 4096);
}

// The CPUs of each worker, if all wake up on `start` of four nodes of four CPUs.
std::vector<unsigned long> seats(const CpuSet& allowed, int workers, int start) {
  Placement placement({0x000F, 0x00F0, 0x0F00, 0xF000}, allowed, workers);
  {
    const Placement::Seat given_back(placement, start);
  }
  std::deque<Placement::Seat> taken;
  std::vector<unsigned long> cpus(workers);
  for (unsigned long& each : cpus) each = taken.emplace_back(placement, start).cpus().to_ulong();
  return cpus;
}

TEST(Seats, AreSharedInProportionToTheAllowedCpus) {
  EXPECT_THAT(seats(0xFFFF, 4, 2), ElementsAre(0x0F00, 0x000F, 0x00F0, 0xF000));
  EXPECT_THAT(seats(0x1070, 4, 0), UnorderedElementsAre(0x0070, 0x0070, 0x0070, 0x1000));
  EXPECT_THAT(seats(0x0300, 3, 3), ElementsAre(0x0300, 0x0300, 0x0300));
  EXPECT_THAT(seats(0x10001, 2, 0), ElementsAre(0x00001, 0x10000));  // one that no node lists
}

// Asks the system itself, since `allowed_cpus` looks through a confinement.
CpuSet real_mask() {
  cpu_set_t mask;
  sched_getaffinity(0, sizeof mask, &mask);
  CpuSet cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) cpus[cpu] = CPU_ISSET(cpu, &mask);
  return cpus;
}

// Holds a thread until a second one comes, but gives up rather than hang the test.
class Meeting {
 public:
  void attend() {
    ++present_;
    for (int waited = 0; present_ < 2 && waited < 10'000; ++waited) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }

 private:
  std::atomic<int> present_{0};
};

// The masks of two workers that run at the same time. Each is empty if its worker is outside it.
std::vector<CpuSet> masks_of_two_workers() {
  std::vector<CpuSet> masks(2);
  std::atomic<int> next{0};
  Meeting both;
  run_workers(2, [&] {
    both.attend();
    masks[next++] = real_mask()[sched_getcpu()] ? real_mask() : CpuSet();
  });
  return masks;
}

// Pretends that this machine's CPUs are on two nodes in turn.
class TwoNodes : public testing::Test {
 protected:
  void SetUp() override {
    if (available_cores() < 2) GTEST_SKIP() << "needs two CPUs";
    for (std::size_t cpu = 0, found = 0; cpu < all_.size(); ++cpu) {
      if (all_[cpu]) nodes_[found++ % 2].set(cpu);
    }
    run_workers(2, [] {});  // the pool takes its size from the mask at its first use
    memory_nodes() = nodes_;
  }
  void TearDown() override {
    memory_nodes() = real_nodes_;
    EXPECT_EQ(real_mask(), all_);
  }

  template <class Action>
  auto on_node(int node, const Action& action) const {
    const Confinement confinement(nodes_[node], nodes_[node]);
    return action();
  }

  const CpuSet all_ = real_mask();
  const std::vector<CpuSet> real_nodes_ = memory_nodes();
  std::vector<CpuSet> nodes_ = std::vector<CpuSet>(2);
};

TEST_F(TwoNodes, EachGetAWorkerUntilTheCallEnds) {
  EXPECT_THAT(masks_of_two_workers(), UnorderedElementsAre(nodes_[0], nodes_[1]));
  EXPECT_THROW(run_workers(2, [] { throw std::runtime_error("stop"); }), std::runtime_error);
  memory_nodes() = {all_};
  EXPECT_THAT(masks_of_two_workers(), ElementsAre(all_, all_));
}

TEST_F(TwoNodes, KeepWorkersInsideTheCallersMask) {
  EXPECT_THAT(on_node(1, masks_of_two_workers), ElementsAre(nodes_[1], nodes_[1]));
}

TEST_F(TwoNodes, AreBothOpenToWorkThatAWorkerStarts) {
  const int cores = available_cores();
  Placement(nodes_, all_, 2).run([&] {
    const CpuSet own = real_mask();
    EXPECT_NE(own, all_);
    EXPECT_EQ(available_cores(), cores);
    EXPECT_THAT(masks_of_two_workers(), UnorderedElementsAre(nodes_[0], nodes_[1]));
    EXPECT_EQ(real_mask(), own);
  });
}

TEST_F(TwoNodes, AreUsedInAForkedChild) {
  masks_of_two_workers();
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    _exit(std::ranges::is_permutation(masks_of_two_workers(), nodes_) ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST_F(TwoNodes, EachHoldTheirOwnBuffersOfAFileJob) {
  constexpr int kChunks = 200;  // and as many slots, so that no node has to borrow one
  std::vector<CpuSet> workspace_users(2), slot_users(kChunks + 2);
  int chunks = 0;
  Meeting both;
  const auto process = [&](int workspace, int slot) {
    both.attend();
    workspace_users[workspace] |= real_mask();
    slot_users[slot] |= real_mask();
  };
  job::stream_chunks({.threads = 2, .slots = kChunks + 2},
                     {[&](int) { return ++chunks <= kChunks; }, process, [](int) {}});
  EXPECT_THAT(workspace_users, UnorderedElementsAre(nodes_[0], nodes_[1]));
  EXPECT_EQ(std::ranges::count(slot_users, all_), 0);
}

TEST_F(TwoNodes, KeepTheirOwnScratchMemory) {
  const auto block = [] { return cpu::Scratch(1000).as<std::byte>(); };
  const std::byte* first = on_node(0, block);
  EXPECT_NE(on_node(1, block), first);
  EXPECT_EQ(on_node(0, block), first);
}

TEST_F(TwoNodes, GetACopyOfATableOnceItPays) {
  using Table = std::pair<int, int>;
  int builds = 0;
  const auto build = [&] {
    ++builds;
    return Table{current_node(), std::fegetround()};
  };
  const auto tables = on_node(1, [&] { return PerNode<Table>(build(), build, 100); });
  const auto used = [&](int node, Index work) {
    return on_node(node, [&] { return tables.local(work); });
  };
  std::fesetround(FE_UPWARD);
  EXPECT_EQ(used(1, 1000), Table(1, FE_TONEAREST));
  EXPECT_EQ(used(0, 60), Table(1, FE_TONEAREST));
  EXPECT_EQ(used(0, 60), Table(0, FE_TONEAREST));
  EXPECT_EQ(used(0, 1), Table(0, FE_TONEAREST));
  EXPECT_EQ(builds, 2);
  std::fesetround(FE_TONEAREST);
}

// Gives 1 plus its builder's node as a trace's result, or -1 on another node than that. Its first
// use waits for that of a second one.
class NodeTeller final : public cpu::WindowFilter<float> {
 public:
  explicit NodeTeller(Meeting& both) : both_(both) {}

  Needs needs() const override { return {}; }
  void apply(Index, Index, Index, cpu::PassOperands<float>&& operands) const override {
    if (!used_.exchange(true)) both_.attend();
    operands.result[0] = current_node() == node_ ? 1 + node_ : -1;
  }
  std::string describe() const override { return {}; }

 private:
  Meeting& both_;
  int node_ = current_node();
  mutable std::atomic<bool> used_{false};
};

TEST_F(TwoNodes, CorrelateWithTablesThatTheirOwnWorkersBuilt) {
  constexpr Index kRows = 10'000;
  const auto& code = cpu::TransformKit<float>::of(cpu::default_instruction_set()).code.rows;
  const CorrelationPlan plan =
      cpu::with_direct_windows({{.samples = 1, .taps = 1, .lags = 1, .outputs = 1}}, code.lanes);
  const std::vector<Filter> filters{{{1.0}}};
  Meeting both;
  const auto build = [&] {
    return cpu::RowProgram<float>(code, plan, std::make_unique<NodeTeller>(both), filters);
  };
  const auto kernel = on_node(0, [&] { return cpu::make_kernel<float>(build(), build); });
  std::vector<float> traces(kRows, 1), results(kRows);
  kernel->run(Device::cpu(2), CorrelationBatch<float>{{traces, {kRows, 1}}, {results, {kRows, 1}}});
  const Index first = std::ranges::count(results, 1), second = std::ranges::count(results, 2);
  EXPECT_GT(first, 0);
  EXPECT_GT(second, 0);
  EXPECT_EQ(first + second, kRows);
}

TEST_F(TwoNodes, GiveTheSameBitsAsOne) {
  // Many short traces, and one that threads share.
  for (const Shape<2> shape : {Shape<2>(600, 301), Shape<2>(1, 400'001)}) {
    for (const Index taps : {3, 101}) {
      const std::vector<float> samples = noise<float>(shape.size(), 1);
      const auto plan = [&] {
        return Correlator<float>(Device::cpu(), noise<float>(taps, 2), {shape[1]});
      };
      const auto results_of = [&](const Correlator<float>& correlate) {
        std::vector<float> results(correlate.result_shape(shape[0]).size());
        correlate(View<const float, 2>(samples, shape),
                  View<float, 2>(results, correlate.result_shape(shape[0])));
        return results;
      };
      memory_nodes() = {all_};
      const std::vector<float> expected = results_of(plan());
      memory_nodes() = nodes_;
      const Correlator<float> correlate = on_node(0, plan);
      EXPECT_TRUE(on_node(1, [&] { return results_of(correlate); }) == expected);
      EXPECT_TRUE(results_of(correlate.on(Device::cpu())) == expected);
    }
  }
}

}  // namespace
}  // namespace lagwise::test
