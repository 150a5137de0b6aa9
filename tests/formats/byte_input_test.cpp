#include "formats/byte_input.hpp"

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <future>
#include <thread>

#include "formats/system/descriptor.hpp"
#include "fuzz/scratch.hpp"
#include "support/errors.hpp"

namespace lagwise::formats {
namespace {

using fuzz::ScratchFile;

constexpr Index kMiB = 1 << 20;

/// Each word holds its own offset.
std::vector<Index> words_at(Index offset, Index bytes) {
  std::vector<Index> words(bytes / 8);
  for (Index i = 0; i < std::ssize(words); ++i) words[i] = offset + 8 * i;
  return words;
}

bool holds_words(const ByteInput& input, Index offset, Index bytes) {
  std::vector<Index> words(bytes / 8);
  input.read_at(offset, std::as_writable_bytes(std::span(words)));
  return words == words_at(offset, bytes);
}

struct Pipe {
  Pipe() {
    int ends[2] = {};
    EXPECT_EQ(::pipe(ends), 0);
    const Descriptor reader(ends[0]);
    writer = Descriptor(ends[1]);
    input = std::make_unique<ByteInput>("/dev/fd/" + std::to_string(ends[0]));
  }
  void send(Index offset, Index bytes) const {
    const std::vector<Index> words = words_at(offset, bytes);
    writer.write(std::as_bytes(std::span(words)), "the pipe");
  }

  Descriptor writer;
  std::unique_ptr<ByteInput> input;
};

TEST(ByteInput, APipeIsReadFarAheadOfWhatOtherThreadsCopy) {
  constexpr Index kSize = 112 * kMiB;
  constexpr Index kAhead = 48 * kMiB;  // more than stays in memory
  constexpr Index kStep = 3 * kMiB + 8;
  Pipe pipe;
  const std::jthread feeder([&] {
    for (Index offset = 0; offset < kSize; offset += kMiB) pipe.send(offset, kMiB);
    pipe.writer = Descriptor();
  });
  ByteInput& input = *pipe.input;
  for (Index offset = 0; offset < kSize; offset += kStep) {
    const Index count = input.available(offset, kStep);
    auto copied = std::async(std::launch::async, holds_words, std::cref(input), offset, count);
    const Index ahead = input.available(offset, kAhead);
    const std::vector<Index> last = words_at(offset + ahead - 800, 800);
    EXPECT_TRUE(
        std::ranges::equal(input.peek(offset + ahead - 800, 800), std::as_bytes(std::span(last))));
    EXPECT_TRUE(copied.get()) << offset;
    input.release(offset + count);
  }
  EXPECT_EQ(input.available(kSize - 5, 100), 5);
}

TEST(ByteInput, AWaitingReadOfAPipeHoldsUpNoCopy) {
  Pipe pipe;
  pipe.send(0, 800);
  ASSERT_EQ(pipe.input->available(0, 800), 800);
  auto waiting = std::async(std::launch::async, [&] { return pipe.input->available(0, 1600); });
  for (int i = 0; i < 1000; ++i) ASSERT_TRUE(holds_words(*pipe.input, 0, 800));
  pipe.send(800, 800);
  EXPECT_EQ(waiting.get(), 1600);
}

class FewDescriptors : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(::getrlimit(RLIMIT_NOFILE, &usual_), 0);
    const rlimit few{40, usual_.rlim_max};
    ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &few), 0);
    for (int i = 0; i < 120; ++i) {
      files.emplace_back(std::to_string(i), std::string(1, static_cast<char>(i)));
      inputs.emplace_back(files.back().path);
    }
  }
  void TearDown() override { ::setrlimit(RLIMIT_NOFILE, &usual_); }

  std::deque<ScratchFile> files;
  std::deque<ByteInput> inputs;

 private:
  rlimit usual_{};
};

TEST_F(FewDescriptors, ServeManyFilesAndMoreThreads) {
  std::atomic<int> right = 0;
  std::vector<std::jthread> threads(48);
  for (int thread = 0; thread < std::ssize(threads); ++thread) {
    threads[thread] = std::jthread([&, thread] {
      for (int step = 0; step < 120; ++step) {
        const int file = (7 * thread + step) % 120;
        std::byte value{};
        inputs[file].read_at(0, {&value, 1});
        right += std::to_integer<int>(value) == file ? 1 : 0;
      }
    });
  }
  threads.clear();
  EXPECT_EQ(right, 48 * 120);
}

TEST_F(FewDescriptors, AFileThatWasReplacedIsNotReadOn) {
  std::filesystem::rename(files[1].path, files[0].path);
  EXPECT_TRUE(test::throws([&] { inputs[0].peek(0, 1); }, ErrorCode::io_failure, {"replaced"}));
}

}  // namespace
}  // namespace lagwise::formats
