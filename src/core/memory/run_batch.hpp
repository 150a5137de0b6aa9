// Brings an operation's operands to its device.
#pragma once

#include <span>

#include "core/function_ref.hpp"
#include "lagwise/device.hpp"
#include "lagwise/operand.hpp"

namespace lagwise::detail {

/// Inputs and outputs together.
inline constexpr std::size_t kMostOperands = 6;

/// Consecutive items of a batch, in the memory of `device`, whose stream orders the work.
struct Chunk {
  const Device& device;
  std::span<const AnyView> inputs;
  std::span<const AnyView> outputs;
  Index first_item;
};

struct BatchRules {
  /// An output may be an input, with the very same elements at every index. If they are staged,
  /// `work` sees two separate views.
  bool in_place = false;
  /// The work reads its outputs too, or leaves parts of them alone.
  bool reads_outputs = false;
  /// Threads may work on chunks at once, in any order. Rows that lie side by side then
  /// reach the work as contiguous copies. Not with `reads_outputs`.
  bool in_tiles = false;
};

/// Calls `work` until it has seen every item along axis 0, which all operands share.
///
/// Arrays are accessed on the device, and views in other memory are staged in chunks, packed in
/// row-major order. An input with stride 0 on axis 0 is staged once and keeps that stride. Every
/// chunk is worked on in order, on the device's own stream. Throws if an output overlaps another
/// operand or itself. Returns finished if it touched borrowed memory outside the device.
void run_batch(const Device& device, std::span<const Operand> inputs,
               std::span<const Operand> outputs, FunctionRef<void(const Chunk&)> work,
               BatchRules rules = {});

/// For operands that share no axis. Checks and accesses them as `run_batch` does, and calls `work`
/// once. Views stay in the memory where they are, so `work` must stage its parts of them.
void run_unstaged(const Device& device, std::span<const Operand> inputs,
                  std::span<const Operand> outputs, FunctionRef<void(const Chunk&)> work,
                  BatchRules rules = {});

/// Copies between operands of one shape and element type, in any memory, after the work on the
/// device's stream. An array that is the target ends up current on the device.
void copy_operand(const Device& device, const Operand& source, const Operand& target);

/// Copies an operand of the same shape and element type into host memory, and waits for it.
void read_to_host(const Device& device, const Operand& source, const AnyView& target);

/// Gives a new array the elements of a view. If the device can read them where they are, the array
/// borrows them, and must then be neither written nor kept longer than the view.
void borrow_or_copy(const Device& device, const Operand& source, const Operand& array);

}  // namespace lagwise::detail
