#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <vector>

#include "io/byte_input.hpp"
#include "io/header_fields.hpp"
#include "io/trace_framer.hpp"
#include "lagwise/array.hpp"

namespace lagwise::io {

/// Decoded traces of one length with their headers: what a reader gives, each processing step
/// changes and a writer takes. Its buffers are reused from one filling to the next.
template <class T>
class TraceBatch {
 public:
  /// For a GPU the samples are pinned, so that it reads and writes them with no further copy.
  explicit TraceBatch(const Device& device = Device::cpu(1)) : device_(device) {}

  /// Makes room for consecutive traces. Their headers and samples are left to be filled.
  void reset(Index first_trace, Index traces, TraceSize size, std::endian header_order) {
    numbers_.resize(traces);
    for (Index row = 0; row < traces; ++row) numbers_[row] = first_trace + row + 1;
    size_ = size;
    header_order_ = header_order;
    delay_shift_ms = 0;
    current_ = 0;
    room_for(headers_, traces * size.header_bytes);
    rows(current_, size.samples);
  }

  /// The same for traces that come from no seismic file: they get numbered headers of live data.
  void reset_with_new_headers(Index first_trace, Index traces, Index samples,
                              std::endian header_order) {
    reset(first_trace, traces, {kTraceHeaderBytes, samples}, header_order);
    for (Index row = 0; row < traces; ++row) {
      const HeaderEditor fresh = header(row);
      fresh.clear(1, kTraceHeaderBytes);
      fresh.set(trace_field::kNumberInLine, number(row));
      fresh.set(trace_field::kNumberInFile, number(row));
      fresh.set(trace_field::kKind, trace_field::kDataKind);
    }
  }

  Index traces() const { return std::ssize(numbers_); }
  Index samples() const { return size_.samples; }
  /// The trace's place in the input, counted from 1.
  Index number(Index row) const { return numbers_[row]; }

  std::span<std::byte> header_bytes(Index row) {
    return std::span(headers_).subspan(row * size_.header_bytes, size_.header_bytes);
  }
  HeaderEditor header(Index row) { return {header_bytes(row).data(), header_order_}; }
  std::span<T> trace(Index row) { return values_[current_].subspan(row * samples(), samples()); }

  /// Calls `compute(traces, results)`, and keeps the results as the new traces.
  template <class Compute>
  void transform(Index result_samples, const Compute& compute) {
    const View<const T, 2> before = rows(current_, samples());
    current_ = 1 - current_;
    size_.samples = result_samples;
    compute(before, rows(current_, result_samples));
  }

  /// Drops the traces for whose header `is_unwanted` holds.
  template <class Predicate>
  void remove_if(const Predicate& is_unwanted) {
    Index kept = 0;
    for (Index row = 0; row < traces(); ++row) {
      if (is_unwanted(header(row))) continue;
      if (kept != row) {
        numbers_[kept] = numbers_[row];
        std::ranges::copy(header_bytes(row), header_bytes(kept).begin());
        std::ranges::copy(trace(row), trace(kept).begin());
      }
      ++kept;
    }
    numbers_.resize(kept);
  }

  /// What the writer adds to each trace's delay. How that is stored depends on the output's type.
  double delay_shift_ms = 0;

 private:
  View<T, 2> rows(int buffer, Index length) {
    const Index count = traces() * length;
    if (std::ssize(values_[buffer]) < count) {
      accesses_[buffer].reset();
      values_[buffer] =
          accesses_[buffer].emplace(Array<T, 1>::pinned(device_, {count}).overwrite()).span();
    }
    return {values_[buffer].first(count), {traces(), length}};
  }

  Device device_;
  std::vector<Index> numbers_;
  TraceSize size_;
  std::endian header_order_ = std::endian::native;
  Bytes headers_;
  std::array<std::optional<Access<T, 1>>, 2> accesses_;  // each keeps its array's memory alive
  std::array<std::span<T>, 2> values_;
  int current_ = 0;
};

}  // namespace lagwise::io
