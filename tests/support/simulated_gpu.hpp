// A GPU's memory and streams without a GPU, as unforgiving as CUDA is allowed to be.
#pragma once

#include <functional>

#include "core/memory/accelerator.hpp"

namespace lagwise::test {

/// Its memory starts poisoned, and host code that touches it crashes. Queued work runs only when
/// something waits for it, so a missing wait gives a wrong result every time.
class SimulatedGpu final : public detail::Accelerator {
 public:
  /// Each has an ordinal of its own, past those of real cards.
  SimulatedGpu();

  /// Queues a kernel: code that may touch this memory.
  void launch(Stream stream, std::function<void()> kernel);

  /// Freed in the order of the stream, without a wait.
  detail::Block scratch(Index bytes, Stream stream);

  void set_capacity(Index bytes);
  /// Asked before it makes a block of either kind, a stream or an event, which fails on a yes.
  void set_refusal(std::function<bool()> refuses);
  Index bytes_in_use() const;
  Index pinned_bytes_in_use() const;
  /// Counted here, apart from the library's own count.
  Traffic bytes_copied() const;
  Index copy_count() const;

  detail::Block allocate(Index bytes) override;
  detail::Block allocate_pinned(Index bytes) override;
  detail::OwnedStream make_stream() override;
  std::unique_ptr<detail::Event> make_event() override;
  void synchronize(Stream stream) override;
  void synchronize_all_streams() override;
  void zero(std::byte* data, Index bytes, Stream stream) override;
  void copy(detail::Crossing crossing, const detail::RowCopy& rows, Stream stream) override;
  bool copy_if_pinned(detail::Crossing crossing, const detail::RowCopy& rows,
                      Stream stream) override;
  void rearrange(const detail::AnyView& from, const detail::AnyView& to, Stream stream) override;
  void check_resident(const void* data) override;

 private:
  struct Machine;
  class SimulatedEvent;

  std::shared_ptr<Machine> machine_;
};

/// A new simulated GPU, with the reference kernels for traces, row with row, templates, transforms
/// and padding, and a card's own stages for pairs and networks.
Device make_simulated_device(int threads = 0);

/// Null unless the device is simulated.
SimulatedGpu* simulated(const Device& device);

}  // namespace lagwise::test
