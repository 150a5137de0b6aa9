// Ragged arrays as Python holds them.
#pragma once

#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "core/fail.hpp"
#include "core/memory/run_batch.hpp"
#include "lagwise/link.hpp"
#include "lagwise/ragged.hpp"
#include "tensor.hpp"

namespace lagwise::python {

/// The offsets of each level, and the values.
using Rows = std::pair<std::vector<Tensor>, Tensor>;

/// To be read during this call only, since it may borrow the values.
template <class T, int Depth>
Ragged<T, Depth> ragged_of(const Device& device, const Rows& rows) {
  if (rows.first.size() != Depth - 1) {
    fail(ErrorCode::shape_mismatch, "expected a Ragged of depth {}, but got one of depth {}", Depth,
         rows.first.size() + 1);
  }
  std::vector<Input<Index, 1>> offsets;
  offsets.reserve(rows.first.size());
  for (const Tensor& level : rows.first) offsets.emplace_back(level.input<Index, 1>());
  const View<const T, 1> values = rows.second.input<T, 1>();
  auto ragged =
      Ragged<T, Depth>::with_layout(detail::layout_from_offsets(device, offsets, values.size()));
  detail::borrow_or_copy(device, {values}, ragged.values().operand());
  return ragged;
}

/// The (input, filter) pairs of each output channel.
using Table = std::vector<std::vector<std::pair<std::int32_t, std::int32_t>>>;

inline Ragged<Link, 2> links_of(const Table& table) {
  std::vector<std::vector<Link>> links;
  for (const auto& row : table) {
    links.emplace_back();
    for (const auto& [input, filter] : row) links.back().push_back({input, filter});
  }
  return Ragged<Link, 2>(links);
}

}  // namespace lagwise::python
