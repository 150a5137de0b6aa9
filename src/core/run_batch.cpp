#include "core/run_batch.hpp"

#include <cstring>
#include <vector>

namespace lagwise::detail {

void run_batch(const Device& device, std::span<const Operand> inputs,
               std::span<const Operand> outputs, const std::function<void(const Chunk&)>& work) {
  std::vector<AnyView> views;
  for (const Operand& operand : inputs) views.push_back(operand.view);
  for (const Operand& operand : outputs) views.push_back(operand.view);
  const std::span all(views);
  work({device, all.first(inputs.size()), all.last(outputs.size()), 0});
}

void read_to_host(const Device&, const Operand& source, const AnyView& target) {
  const AnyView& from = source.view;
  const int last = from.rank - 1;
  const Index bytes = from.element_bytes;
  for (Index row = 0; row < (last > 0 ? from.shape[0] : 1); ++row) {
    for (Index i = 0; i < from.shape[last]; ++i) {
      std::memcpy(
          static_cast<char*>(target.data) +
              (row * target.strides[0] + i * target.strides[last]) * bytes,
          static_cast<char*>(from.data) + (row * from.strides[0] + i * from.strides[last]) * bytes,
          bytes);
    }
  }
}

}  // namespace lagwise::detail
