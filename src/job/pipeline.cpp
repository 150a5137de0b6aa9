#include "job/pipeline.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "core/threads/parallel.hpp"
#include "core/threads/placement.hpp"

namespace lagwise::job {
namespace {

// On the CPU a chunk's bytes, samples and results stay in the core's second-level cache from the
// read to the write. A GPU needs larger ones to hide the cost of a call.
constexpr Index kCpuChunkBytes = 256 << 10;
constexpr Index kGpuChunkBytes = 4 << 20;
// Spare slots let the others go on while one thread is held up.
constexpr int kSlotsPerThread = 3;
constexpr Index kSharedBudgetBytes = 96 << 20;
constexpr Index kThreadBudgetBytes = 8 << 20;
constexpr Index kPipeBudgetBytes = 28 << 20;

// Chunks leave in the order that they enter. Threads with nothing to do sleep:
// tbb::parallel_pipeline spins them, which costs several times the job's own CPU time once the
// output is the limit.
class Pipeline {
 public:
  Pipeline(const StreamShape& shape, const StreamStages& stages)
      : shape_(shape), stages_(stages), slots_(shape.slots), finished_(shape.slots) {}

  void run() {
    std::atomic<int> workspaces{0};
    detail::run_workers(shape_.workspaces(), [&] { work(workspaces++); });
    if (error_) std::rethrow_exception(error_);
  }

 private:
  struct Slot {
    std::exception_ptr error;
    Index chunk = 0;
    bool taken = false;
    std::optional<int> node;  // of its first user, where its buffers lie
  };

  void work(int workspace) {
    while (const std::optional<int> index = take_chunk()) {
      Slot& slot = slots_[*index];
      try {
        if (!slot.error) stages_.process(workspace, *index);
      } catch (...) {
        slot.error = std::current_exception();
      }
      deliver_in_order(*index);
    }
    const std::lock_guard lock(mutex_);
    ended_ = true;
    wake_.notify_all();
  }

  bool can_find() const { return !is_pipe_taken_ && reserved_ - delivered_ < shape_.slots; }

  std::optional<int> take_chunk() {
    std::unique_lock lock(mutex_);
    ++idle_;
    wake_.wait(lock, [&] { return !handed_on_.empty() || ended_ || can_find(); });
    --idle_;
    if (!handed_on_.empty()) {
      const int index = handed_on_.front();
      handed_on_.pop_front();
      return index;
    }
    // A thread stays at a pipe for as long as idle ones can take its chunks. If they took turns
    // instead, the pipe would stand still while each woke up.
    while (!ended_) {
      const int index = reserve_slot();
      is_pipe_taken_ = shape_.reads_pipe;
      const bool has_handed_on = !handed_on_.empty();
      lock.unlock();
      if (has_handed_on) wake_.notify_one();
      if (!find_chunk(index)) break;
      if (!shape_.reads_pipe) return index;
      lock.lock();
      is_pipe_taken_ = false;
      if (ended_ || !can_find() || idle_ <= std::ssize(handed_on_)) return index;
      handed_on_.push_back(index);
    }
    return std::nullopt;
  }

  // A slot of this thread's memory node if one is free, or else a new one, or else any.
  int reserve_slot() {
    ++reserved_;
    const int node = detail::current_node();
    const auto best = std::ranges::min_element(slots_, {}, [&](const Slot& slot) {
      return slot.taken ? 3 : slot.node == node ? 0 : !slot.node ? 1 : 2;
    });
    best->taken = true;
    if (!best->node) best->node = node;
    return static_cast<int>(best - slots_.begin());
  }

  // A failed read is the last chunk, so that the errors of earlier ones come first.
  bool find_chunk(int index) {
    const std::lock_guard lock(reader_mutex_);
    if (input_ended_) return false;
    slots_[index].chunk = found_++;
    try {
      input_ended_ = !stages_.find(index);
      return !input_ended_;
    } catch (...) {
      slots_[index].error = std::current_exception();
      input_ended_ = true;
      return true;
    }
  }

  // Whoever finds nobody delivering takes that over, until the next chunk is not ready.
  void deliver_in_order(int done) {
    std::unique_lock lock(mutex_);
    finished_[slots_[done].chunk % shape_.slots] = done;
    if (std::exchange(delivering_, true)) return;
    while (!error_ && finished_[delivered_ % shape_.slots]) {
      const int index = *std::exchange(finished_[delivered_ % shape_.slots], std::nullopt);
      lock.unlock();
      const std::exception_ptr error = deliver(index);
      lock.lock();
      error_ = error;
      ended_ = ended_ || error;
      slots_[index].taken = false;
      ++delivered_;
      // Only if those awake are falling behind, since a wake-up costs a good part of a chunk.
      if (can_find() && 2 * (reserved_ - delivered_) <= shape_.slots) wake_.notify_one();
    }
    delivering_ = false;
  }

  std::exception_ptr deliver(int index) const {
    const Slot& slot = slots_[index];
    if (slot.error) return slot.error;
    try {
      stages_.deliver(index);
    } catch (...) {
      return std::current_exception();
    }
    return nullptr;
  }

  const StreamShape& shape_;
  const StreamStages& stages_;
  std::vector<Slot> slots_;

  std::mutex reader_mutex_;
  Index found_ = 0;
  bool input_ended_ = false;

  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<std::optional<int>> finished_;  // slots, in a ring by their chunks
  std::deque<int> handed_on_;                 // slots whose chunks are found, and wait for a thread
  int idle_ = 0;
  bool is_pipe_taken_ = false;
  Index reserved_ = 0;
  Index delivered_ = 0;
  bool delivering_ = false;
  bool ended_ = false;
  std::exception_ptr error_;
};

}  // namespace

StreamShape shape_stream(const formats::Description& input, Index result_samples, Index value_bytes,
                         const Device& device, bool combines_records) {
  constexpr Index kMetadataBytes = 512;
  const Index chunk_bytes = device.memory().is_host() ? kCpuChunkBytes : kGpuChunkBytes;
  const Index trace_bytes = kMetadataBytes + std::max(input.samples, result_samples) * value_bytes;

  StreamShape shape{.threads = device.threads(),
                    .most_traces = std::max<Index>(chunk_bytes / trace_bytes, 1),
                    .most_samples = chunk_bytes / value_bytes,
                    .slots = kSlotsPerThread * device.threads(),
                    .reads_pipe = input.is_pipe};
  // A trace may be held as piped and read bytes, samples, results and encoded bytes. A stack adds
  // the record that it is reading, and sums in float64.
  const Index affordable = (kSharedBudgetBytes + kThreadBudgetBytes * shape.threads) /
                           ((combines_records ? 10 : 5) * trace_bytes);
  // A pipe holds the chunks that are under way, and should do so in memory.
  if (input.is_pipe) shape.slots = std::min<Index>(shape.slots, kPipeBudgetBytes / chunk_bytes);
  shape.shares_chunks = affordable < shape.threads;
  shape.slots = static_cast<int>(std::clamp<Index>(affordable, 1, shape.slots));
  return shape;
}

void stream_chunks(const StreamShape& shape, const StreamStages& stages) {
  Pipeline(shape, stages).run();
}

}  // namespace lagwise::job
