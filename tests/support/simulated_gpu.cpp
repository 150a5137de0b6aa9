#include "support/simulated_gpu.hpp"

#include <sys/mman.h>

#include <cstring>
#include <deque>
#include <list>
#include <map>
#include <mutex>
#include <stdexcept>

#include "core/fail.hpp"
#include "core/views/host_copy.hpp"

namespace lagwise::test {
namespace {

using namespace detail;

constexpr int kPoison = 0xFF;  // NaN as a float, -1 as an integer

struct Queue {
  std::deque<std::function<void()>> waiting;
  Index started = 0;

  Index end() const { return started + std::ssize(waiting); }

  void run_until(Index point) {
    while (started < point) {
      const std::function<void()> task = std::move(waiting.front());
      waiting.pop_front();
      ++started;
      task();
    }
  }
};

struct Blocks {
  std::map<std::byte*, Index, std::less<>> sizes;
  Index bytes = 0;

  bool hold(const std::byte* start, Index count) const {
    auto block = sizes.upper_bound(start);
    if (block == sizes.begin()) return false;
    --block;
    return start + count <= block->first + block->second;
  }
};

Memory next_memory() {
  static std::atomic<int> ordinal{100};
  return Memory::cuda(ordinal++);
}

}  // namespace

struct SimulatedGpu::Machine {
  std::recursive_mutex mutex;
  std::list<Queue> queues{1};  // the first is the default stream
  Blocks device;
  Blocks pinned;
  Index capacity = Index{1} << 30;
  Traffic copied;
  Index copies = 0;
  std::function<bool()> refuses = [] { return false; };

  void admit() const {
    if (refuses()) fail(ErrorCode::out_of_memory, "the simulated GPU has no memory to give");
  }

  Queue& queue_of(Stream stream) {
    return stream ? *reinterpret_cast<Queue*>(stream) : queues.front();
  }

  void protect(int access) const {
    for (const auto& [start, bytes] : device.sizes) mprotect(start, bytes, access);
  }

  void run(Queue& queue, Index point) {
    if (queue.started >= point) return;
    protect(PROT_READ | PROT_WRITE);
    queue.run_until(point);
    protect(PROT_NONE);
  }

  // Newest stream first, so that work which relies on the order of submission goes wrong.
  void run_everything() {
    for (auto queue = queues.rbegin(); queue != queues.rend(); ++queue) run(*queue, queue->end());
  }

  static Block allocate(const std::shared_ptr<Machine>& machine, Blocks& blocks, Index bytes,
                        int access, bool waits = true) {
    machine->admit();
    void* mapped = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) throw std::bad_alloc();
    std::memset(mapped, kPoison, bytes);
    mprotect(mapped, bytes, access);
    blocks.sizes[static_cast<std::byte*>(mapped)] = bytes;
    blocks.bytes += bytes;
    return {static_cast<std::byte*>(mapped), [machine, &blocks, bytes, waits](std::byte* start) {
              const std::scoped_lock lock(machine->mutex);
              if (waits) machine->run_everything();  // as cudaFree does
              blocks.sizes.erase(start);
              blocks.bytes -= bytes;
              munmap(start, bytes);
            }};
  }
};

class SimulatedGpu::SimulatedEvent final : public Event {
 public:
  explicit SimulatedEvent(std::shared_ptr<Machine> machine) : machine_(std::move(machine)) {}

  void record(Stream stream) override {
    const std::scoped_lock lock(machine_->mutex);
    queue_ = &machine_->queue_of(stream);
    point_ = queue_->end();
  }

  void hold(Stream stream) override {
    const std::scoped_lock lock(machine_->mutex);
    if (queue_ == nullptr) return;
    machine_->queue_of(stream).waiting.emplace_back(
        [queue = queue_, point = point_] { queue->run_until(point); });
  }

  void wait() override {
    const std::scoped_lock lock(machine_->mutex);
    if (queue_ != nullptr) machine_->run(*queue_, point_);
  }

 private:
  std::shared_ptr<Machine> machine_;
  Queue* queue_ = nullptr;
  Index point_ = 0;
};

SimulatedGpu::SimulatedGpu() : Accelerator(next_memory()), machine_(std::make_shared<Machine>()) {}

void SimulatedGpu::launch(Stream stream, std::function<void()> kernel) {
  const std::scoped_lock lock(machine_->mutex);
  machine_->queue_of(stream).waiting.push_back(std::move(kernel));
}

void SimulatedGpu::set_capacity(Index bytes) { machine_->capacity = bytes; }
void SimulatedGpu::set_refusal(std::function<bool()> refuses) {
  machine_->refuses = std::move(refuses);
}
Index SimulatedGpu::bytes_in_use() const { return machine_->device.bytes; }
Index SimulatedGpu::pinned_bytes_in_use() const { return machine_->pinned.bytes; }
Traffic SimulatedGpu::bytes_copied() const { return machine_->copied; }
Index SimulatedGpu::copy_count() const { return machine_->copies; }

Block SimulatedGpu::allocate(Index bytes) {
  const std::scoped_lock lock(machine_->mutex);
  const Index free_bytes = machine_->capacity - machine_->device.bytes;
  if (bytes > free_bytes) fail_to_allocate(memory(), bytes, free_bytes);
  return Machine::allocate(machine_, machine_->device, bytes, PROT_NONE);
}

Block SimulatedGpu::scratch(Index bytes, Stream stream) {
  const std::scoped_lock lock(machine_->mutex);
  const Block block = Machine::allocate(machine_, machine_->device, bytes, PROT_NONE, false);
  return {block.get(), [this, block, stream](std::byte*) { launch(stream, [block] {}); }};
}

Block SimulatedGpu::allocate_pinned(Index bytes) {
  const std::scoped_lock lock(machine_->mutex);
  return Machine::allocate(machine_, machine_->pinned, bytes, PROT_READ | PROT_WRITE);
}

OwnedStream SimulatedGpu::make_stream() {
  const std::scoped_lock lock(machine_->mutex);
  machine_->admit();
  return {machine_, reinterpret_cast<Stream>(&machine_->queues.emplace_back())};
}

std::unique_ptr<Event> SimulatedGpu::make_event() {
  machine_->admit();
  return std::make_unique<SimulatedEvent>(machine_);
}

void SimulatedGpu::synchronize(Stream stream) {
  const std::scoped_lock lock(machine_->mutex);
  Queue& queue = machine_->queue_of(stream);
  machine_->run(queue, queue.end());
}

void SimulatedGpu::synchronize_all_streams() {
  const std::scoped_lock lock(machine_->mutex);
  machine_->run_everything();
}

void SimulatedGpu::zero(std::byte* data, Index bytes, Stream stream) {
  launch(stream, [=] { std::memset(data, 0, bytes); });
}

void SimulatedGpu::copy(Crossing crossing, const RowCopy& rows, Stream stream) {
  if (!copy_if_pinned(crossing, rows, stream))
    throw std::logic_error("the host side is not pinned");
}

bool SimulatedGpu::copy_if_pinned(Crossing crossing, const RowCopy& rows, Stream stream) {
  const std::scoped_lock lock(machine_->mutex);
  const auto holds = [&](const Blocks& blocks, bool source) {
    const Index pitch = source ? rows.from_pitch : rows.to_pitch;
    return blocks.hold(source ? rows.from : rows.to, (rows.count - 1) * pitch + rows.bytes);
  };
  const bool upload = crossing == Crossing::to_device;
  if (!holds(machine_->device, !upload)) throw std::logic_error("a copy leaves the GPU's memory");
  if (!holds(machine_->pinned, upload)) return false;
  (upload ? machine_->copied.to_device : machine_->copied.to_host) += rows.count * rows.bytes;
  ++machine_->copies;
  launch(stream, [rows] {
    for (Index row = 0; row < rows.count; ++row) {
      std::memcpy(rows.to + row * rows.to_pitch, rows.from + row * rows.from_pitch, rows.bytes);
    }
  });
  return true;
}

void SimulatedGpu::rearrange(const AnyView& from, const AnyView& to, Stream stream) {
  launch(stream, [=] { copy_on_host(from, to, 1); });
}

void SimulatedGpu::check_resident(const void* data) {
  const std::scoped_lock lock(machine_->mutex);
  if (machine_->device.hold(static_cast<const std::byte*>(data), 1)) return;
  fail(ErrorCode::invalid_argument, "a view says that it is on cuda:{}, but its elements are not",
       memory().ordinal());
}

}  // namespace lagwise::test
