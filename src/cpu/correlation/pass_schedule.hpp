// Lays out one transform: its passes in running order, and their twiddles.
#pragma once

#include <vector>

#include "core/correlation/engine.hpp"
#include "core/unit_roots.hpp"
#include "cpu/aligned_buffer.hpp"
#include "cpu/correlation/radix_catalogue.hpp"
#include "cpu/correlation/vector_code.hpp"

namespace lagwise::cpu {

/// Where each lane of each complex vector finds its factor when the forward passes are done.
struct SpectrumOrder {
  AlignedBuffer<std::uint32_t> entries;  // of `filter_response`
  AlignedBuffer<double> scales;
  /// What the forward passes make of a unit impulse. Empty unless it was asked for.
  AlignedBuffer<detail::Complex> impulse;
};

template <class T>
struct PassSchedule {
  std::vector<Pass<T>> passes;
  /// The same work as two transforms. The product is in the second.
  std::vector<Pass<T>> forward;
  std::vector<Pass<T>> inverse;
  std::vector<AlignedBuffer<T>> tables;
  Index work = 0;  // elements of scratch memory
  Index prefetches = 0;
  Index leaves = 0;
  SpectrumOrder order;
};

struct ScheduleRequest {
  detail::Transform transform;
  bool first_half_only = false;
  bool with_impulse = false;
};

template <class T>
PassSchedule<T> schedule_passes(const VectorCode<T>& code, const ScheduleRequest& request,
                                const Radices& radices);

}  // namespace lagwise::cpu
