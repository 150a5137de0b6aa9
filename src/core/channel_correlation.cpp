#include "core/channel_correlation.hpp"

#include <algorithm>

namespace lagwise::detail {

Wiring::Wiring(Connections connections)
    : inputs(connections.inputs_read()), table(std::move(connections)) {
  for (Link& link : table.links) {
    link.input = std::ranges::lower_bound(inputs, link.input) - inputs.begin();
  }
}

}  // namespace lagwise::detail
