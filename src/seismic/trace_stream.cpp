#include "seismic/trace_stream.hpp"

#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <exception>
#include <vector>

namespace lagwise::seismic {
namespace {

// On the CPU a chunk's bytes, samples and results stay in the core's second-level cache from the
// read to the write. A GPU needs larger ones to hide the cost of a call.
constexpr Index kCpuChunkBytes = 256 << 10;
constexpr Index kGpuChunkBytes = 4 << 20;
// Spare slots let the others go on while one thread is held up.
constexpr int kSlotsPerThread = 3;
constexpr Index kSharedBudgetBytes = 96 << 20;
constexpr Index kThreadBudgetBytes = 8 << 20;

struct Slot {
  io::TraceRun run;
  std::exception_ptr error;
};

}  // namespace

StreamShape shape_stream(const io::TraceReader& reader, Index result_samples, Index value_bytes,
                         const Device& device) {
  const io::FileDescription& file = reader.description();
  const bool on_cpu = device.memory().is_host();
  const Index chunk_bytes = on_cpu ? kCpuChunkBytes : kGpuChunkBytes;
  const Index trace_bytes = std::max(file.framing.usual.header_bytes, io::kTraceHeaderBytes) +
                            std::max(file.samples, result_samples) * value_bytes;

  StreamShape shape{.threads = device.threads(),
                    .most_traces = std::max<Index>(chunk_bytes / trace_bytes, 1),
                    .most_samples = chunk_bytes / value_bytes,
                    .slots = kSlotsPerThread * device.threads()};
  // A trace may be held as piped or read bytes, samples, results and encoded bytes.
  const Index affordable =
      (kSharedBudgetBytes + kThreadBudgetBytes * shape.threads) / (5 * trace_bytes);
  shape.shares_chunks = affordable < shape.threads;
  shape.slots = static_cast<int>(std::clamp<Index>(affordable, 1, shape.slots));
  return shape;
}

void stream_traces(io::TraceReader& reader, const StreamShape& shape, const StreamStages& stages) {
  // Chunks leave in the order that they enter, so the slots can be used in rotation.
  std::vector<Slot> slots(shape.slots);
  Index chunks = 0;
  std::exception_ptr read_error;

  const auto find = [&](tbb::flow_control& control) {
    const int slot = static_cast<int>(chunks++ % shape.slots);
    try {
      if (reader.next(slots[slot].run, shape.most_traces, shape.most_samples)) return slot;
    } catch (...) {
      read_error = std::current_exception();
    }
    control.stop();
    return slot;
  };
  const auto process = [&](int slot) {
    const int workspace = shape.shares_chunks ? slot : tbb::this_task_arena::current_thread_index();
    try {
      stages.process(slots[slot].run, workspace, slot);
    } catch (...) {
      slots[slot].error = std::current_exception();
    }
    return slot;
  };
  const auto deliver = [&](int slot) {
    const auto& [run, error] = slots[slot];
    if (error) std::rethrow_exception(error);
    stages.deliver(slot);
    if (stages.progress)
      stages.progress({run.first_trace + run.traces, reader.fraction_after(run)});
  };

  tbb::task_arena(shape.threads).execute([&] {
    tbb::parallel_pipeline(
        shape.slots, tbb::make_filter<void, int>(tbb::filter_mode::serial_in_order, find) &
                         tbb::make_filter<int, int>(tbb::filter_mode::parallel, process) &
                         tbb::make_filter<int, void>(tbb::filter_mode::serial_in_order, deliver));
  });
  if (read_error) std::rethrow_exception(read_error);
}

}  // namespace lagwise::seismic
