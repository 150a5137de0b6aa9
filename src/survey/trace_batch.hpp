#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <vector>

#include "formats/byte_input.hpp"
#include "formats/finite_samples.hpp"
#include "lagwise/array.hpp"

namespace lagwise::survey {

using formats::TraceInfo;

/// What was found of a trace's input.
enum class Health {
  live,
  dead,  ///< By its header, or all zeros.
  not_finite,
  missing,  ///< Its record lacks a trace that others of the stack have. Its samples are zeros.
};

template <class T>
Health health_of(const TraceInfo& info, std::span<T> trace) {
  if (info.is_dead()) return Health::dead;
  if (!formats::all_finite(trace)) return Health::not_finite;
  return std::ranges::any_of(trace, [](T sample) { return sample != 0; }) ? Health::live
                                                                          : Health::dead;
}

/// Decoded traces of one length: what a source gives, each step changes and a writer takes. Its
/// buffers are reused from one filling to the next.
template <class T>
class TraceBatch {
 public:
  /// For a GPU the samples are pinned, so that it reads and writes them with no further copy.
  explicit TraceBatch(const Device& device) : device_(device) {}
  TraceBatch() : TraceBatch(Device::cpu(1)) {}

  /// Makes room for traces, which are left to be filled.
  void reset(Index traces, Index samples) {
    traces_ = traces;
    samples_ = samples;
    current_ = 0;
    formats::room_for(positions_, traces);
    formats::room_for(infos_, traces);
    formats::room_for(headers_, traces);
    std::ranges::fill(formats::room_for(health_, traces), Health::live);
    std::ranges::fill(formats::room_for(shares_, traces), 1.0);
    view_of(current_, samples);
  }

  Index traces() const { return traces_; }
  Index samples() const { return samples_; }

  /// The trace's place among those of all the inputs, counted from 0.
  Index& position(Index row) { return positions_[row]; }
  TraceInfo& info(Index row) { return infos_[row]; }
  Health& health(Index row) { return health_[row]; }
  /// In the sum of only some of a stack's records: their share of its live traces.
  double& share(Index row) { return shares_[row]; }
  std::span<const Index> positions() const { return std::span(positions_).first(traces_); }
  std::span<TraceInfo> infos() { return std::span(infos_).first(traces_); }
  std::span<formats::OriginalHeader> headers() { return std::span(headers_).first(traces_); }

  /// These three are not for samples that are on the device.
  std::span<T> values() { return {buffers_[current_]->data(), std::size_t(traces_ * samples_)}; }
  std::span<T> trace(Index row) { return values().subspan(row * samples_, samples_); }
  formats::TraceRows rows(Index first, Index count) {
    return {infos().subspan(first, count), headers().subspan(first, count),
            values().subspan(first * samples_, count * samples_)};
  }

  /// Gives a row all that `other` has of one, apart from its samples.
  void describe_like(Index row, TraceBatch& other, Index other_row) {
    positions_[row] = other.positions_[other_row];
    infos_[row] = other.infos_[other_row];
    headers_[row] = other.headers_[other_row];
    health_[row] = other.health_[other_row];
  }

  /// Calls `compute(traces, results)`, and keeps the results as the new traces. With `on_device`
  /// they stay in the device's memory, where only another `transform` can reach them.
  template <class Compute>
  void transform(Index result_samples, const Compute& compute, bool on_device = false) {
    const int spent = current_;
    const View<const T, 2> before = view_of(current_, samples_);
    current_ =
        on_device ? (current_ == kOnDevice ? kOnDevice + 1 : kOnDevice) : (current_ == 1 ? 0 : 1);
    samples_ = result_samples;
    compute(before, view_of(current_, result_samples));
    if (before.size() > kMostKeptValues) buffers_[spent].reset();
  }

  /// Drops the traces for whose row `is_unwanted` holds.
  template <class Predicate>
  void remove_if(const Predicate& is_unwanted) {
    Index kept = 0;
    for (Index row = 0; row < traces_; ++row) {
      if (is_unwanted(row)) continue;
      if (kept != row) {
        describe_like(kept, *this, row);
        std::ranges::copy(trace(row), trace(kept).begin());
      }
      ++kept;
    }
    traces_ = kept;
  }

 private:
  static constexpr int kOnDevice = 2;
  // A longer buffer is freed once it is spent, so that a huge trace is held only twice.
  static constexpr Index kMostKeptValues = 1 << 23;

  View<T, 2> view_of(int buffer, Index length) {
    const Shape<2> shape{traces_, length};
    std::optional<Access<T, 1>>& values = buffers_[buffer];
    if (!values || values->size() < shape.size()) {
      values.reset();
      values.emplace(buffer >= kOnDevice
                         ? Array<T, 1>({shape.size()}).overwrite(device_)
                         : Array<T, 1>::pinned(device_, {shape.size()}).overwrite());
    }
    return View<T, 2>::unchecked(values->data(), shape, row_major_strides(shape), values->memory());
  }

  Device device_;
  Index traces_ = 0;
  Index samples_ = 0;
  std::vector<Index> positions_;
  std::vector<TraceInfo> infos_;
  std::vector<formats::OriginalHeader> headers_;
  std::vector<Health> health_;
  std::vector<double> shares_;
  std::array<std::optional<Access<T, 1>>, 4> buffers_;  // each keeps its array's memory alive
  int current_ = 0;
};

}  // namespace lagwise::survey
