// Runs a file through any number of threads, a chunk of traces at a time.
#pragma once

#include <algorithm>
#include <functional>

#include "formats/source.hpp"
#include "lagwise/device.hpp"

namespace lagwise::job {

/// The size of a chunk, and how many may be under way within the memory bound.
struct StreamShape {
  int threads = 1;
  Index most_traces = 1;
  Index most_samples = 1;
  /// Chunks under way. Each has a slot for what it hands from `process` to `deliver`.
  int slots = 1;
  /// Traces are so long that threads share out each chunk, rather than take one each.
  bool shares_chunks = false;
  /// Finding a chunk takes in all its bytes, and so is most likely what limits the job.
  bool reads_pipe = false;

  /// The sets of working buffers that `process` needs.
  int workspaces() const { return std::min(slots, threads); }
};

/// `result_samples` is the length of a processed trace, and `value_bytes` the size of a sample.
StreamShape shape_stream(const formats::Description& input, Index result_samples, Index value_bytes,
                         const Device& device, bool combines_records = false);

struct StreamStages {
  /// Runs on one thread at a time. It puts the next chunk in the slot, or returns false at the end.
  std::function<bool(int slot)> find;
  /// Runs on many threads at once. No other call has the same workspace meanwhile.
  std::function<void(int workspace, int slot)> process;
  /// Runs on one thread at a time, in the order of the file.
  std::function<void(int slot)> deliver;
};

/// If several chunks fail, throws the error of the earliest.
void stream_chunks(const StreamShape& shape, const StreamStages& stages);

}  // namespace lagwise::job
