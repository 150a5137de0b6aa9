// Brings an operation's operands to its device.
#pragma once

#include <functional>
#include <span>

#include "lagwise/device.hpp"
#include "lagwise/operand.hpp"

namespace lagwise::detail {

/// Consecutive items of a batch, in the memory of `device`, whose stream orders the work.
struct Chunk {
  const Device& device;
  std::span<const AnyView> inputs;
  std::span<const AnyView> outputs;
  Index first_item;
};

/// Calls `work` until it has seen every item along axis 0, which all operands share.
///
/// Arrays are accessed on the device, and views in other memory are staged in chunks. Throws if an
/// output overlaps an input or itself. Returns finished if it touched borrowed host memory.
void run_batch(const Device& device, std::span<const Operand> inputs,
               std::span<const Operand> outputs, const std::function<void(const Chunk&)>& work);

/// Copies an operand of the same shape and element type into host memory, and waits for it.
void read_to_host(const Device& device, const Operand& source, const AnyView& target);

}  // namespace lagwise::detail
