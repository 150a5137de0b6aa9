#include "job/pipeline.hpp"

#include <gmock/gmock.h>

#include <atomic>
#include <chrono>
#include <numeric>
#include <random>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace lagwise::job {
namespace {

// Any stage may be the slow one, and each may fail.
TEST(Pipeline, DeliversInOrderUpToTheEarliestFailure) {
  constexpr int kChunks = 60;
  std::mt19937 random;
  const auto up_to = [&](int most) { return std::uniform_int_distribution(0, most)(random); };
  for (int trial = 0; trial < 120; ++trial) {
    const StreamShape shape{
        .threads = 1 + up_to(5), .slots = 1 + up_to(12), .reads_pipe = trial % 4 != 0};
    const int slow_stage = up_to(3);
    const int failures[] = {up_to(4 * kChunks), up_to(4 * kChunks), up_to(4 * kChunks)};
    const auto pass = [&](int stage, int chunk) {
      if (stage == slow_stage && chunk % 3 == 0) {
        std::this_thread::sleep_for(std::chrono::microseconds(50));
      }
      if (chunk == failures[stage]) throw std::runtime_error(std::to_string(chunk));
    };
    std::vector<int> chunks(shape.slots), results(shape.slots), delivered;
    std::vector<std::atomic<int>> users(shape.workspaces());
    int found = 0;
    int thrown = kChunks;
    try {
      stream_chunks(shape, {[&](int slot) {
                              if (found == kChunks) return false;
                              pass(0, chunks[slot] = found++);
                              return true;
                            },
                            [&](int workspace, int slot) {
                              EXPECT_EQ(users[workspace]++, 0);
                              results[slot] = chunks[slot];
                              --users[workspace];
                              pass(1, results[slot]);
                            },
                            [&](int slot) {
                              pass(2, results[slot]);
                              delivered.push_back(results[slot]);
                            }});
    } catch (const std::runtime_error& error) {
      thrown = std::stoi(error.what());
    }
    std::vector<int> expected(std::min({kChunks, failures[0], failures[1], failures[2]}));
    std::iota(expected.begin(), expected.end(), 0);
    EXPECT_EQ(delivered, expected) << trial;
    EXPECT_EQ(thrown, std::ssize(expected)) << trial;
  }
}

}  // namespace
}  // namespace lagwise::job
