#include "plan/connections.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <optional>

#include "core/fail.hpp"

namespace lagwise::detail {
namespace {

void check_range(const Connections& table, std::int32_t Link::* field, const char* what,
                 Index count) {
  for (Index output = 0; output < table.outputs(); ++output) {
    const std::span<const Link> links = table.links_of(output);
    for (std::size_t i = 0; i < links.size(); ++i) {
      const Index value = links[i].*field;
      if (value >= 0 && (count < 0 || value < count)) continue;
      fail(
          ErrorCode::invalid_argument,
          "link {} of output channel {} is (input {}, filter {}), but {}; correct the table, which "
          "counts from 0",
          i, output, links[i].input, links[i].filter,
          count < 0    ? fmt::format("no {} is negative", what)
          : count == 0 ? fmt::format("there is no {}", what)
                       : fmt::format("the {}s run from 0 to {}", what, count - 1));
    }
  }
}

// A filter of zeros has no size, so it has no say.
int exponent_for(std::span<const Link> links, const std::vector<Filter>& filters) {
  std::optional<int> largest;
  for (const Link link : links) {
    const Filter& filter = filters[link.filter];
    if (std::ranges::all_of(filter.taps, [](double tap) { return tap == 0; })) continue;
    largest = std::max(largest.value_or(filter.exponent), filter.exponent);
  }
  return largest ? *largest + static_cast<int>(std::bit_width(links.size() - 1)) : 0;
}

}  // namespace

Connections checked_connections(const std::vector<std::vector<Link>>& table, Index filters) {
  Connections flat;
  for (const std::vector<Link>& links : table) {
    flat.links.insert(flat.links.end(), links.begin(), links.end());
    flat.offsets.push_back(std::ssize(flat.links));
  }
  check_range(flat, &Link::filter, "filter", filters);
  check_range(flat, &Link::input, "input channel", -1);
  return flat;
}

void check_inputs(const Connections& table, Index channels) {
  check_range(table, &Link::input, "input channel", channels);
}

void share_exponents(Connections& table, std::vector<Filter>& filters) {
  std::vector<Filter> shared;
  std::map<std::pair<std::int32_t, int>, std::int32_t> numbers;
  for (Index output = 0; output < table.outputs(); ++output) {
    const int exponent = exponent_for(table.links_of(output), filters);
    for (Index i = table.offsets[output]; i < table.offsets[output + 1]; ++i) {
      std::int32_t& number = table.links[i].filter;
      const auto [entry, is_new] = numbers.try_emplace({number, exponent}, shared.size());
      if (is_new) {
        Filter& filter = shared.emplace_back(filters[number]);
        for (double& tap : filter.taps) tap = std::ldexp(tap, filter.exponent - exponent);
        filter.exponent = exponent;
      }
      number = entry->second;
    }
  }
  filters = std::move(shared);
}

}  // namespace lagwise::detail
