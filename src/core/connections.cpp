#include "core/connections.hpp"

#include <algorithm>

namespace lagwise::detail {

Connections Connections::bank(Index filters) {
  Connections table;
  for (Index filter = 0; filter < filters; ++filter) {
    table.links.push_back({0, static_cast<std::int32_t>(filter)});
    table.offsets.push_back(filter + 1);
  }
  return table;
}

std::vector<std::int32_t> Connections::inputs_read() const {
  std::vector<std::int32_t> inputs(links.size());
  std::ranges::transform(links, inputs.begin(), &Link::input);
  std::ranges::sort(inputs);
  inputs.erase(std::unique(inputs.begin(), inputs.end()), inputs.end());
  return inputs;
}

CompactTable::CompactTable(Connections connections)
    : inputs(connections.inputs_read()), table(std::move(connections)) {
  for (Link& link : table.links) {
    link.input = std::ranges::lower_bound(inputs, link.input) - inputs.begin();
  }
}

}  // namespace lagwise::detail
