// Lays out one transform: its passes in running order, and their twiddles.
#pragma once

#include <optional>
#include <vector>

#include "core/correlation.hpp"
#include "core/unit_roots.hpp"
#include "cpu/aligned_buffer.hpp"
#include "cpu/correlation/radix_catalogue.hpp"
#include "cpu/correlation/vector_code.hpp"

namespace lagwise::cpu {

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
};

/// Where each lane of each complex vector finds its factor when the forward passes are done.
struct SpectrumOrder {
  std::vector<std::uint32_t> entries;  // of `filter_response`
  std::vector<double> scales;
  /// What the forward passes make of a unit impulse. Filled if it is given a value beforehand.
  std::optional<std::vector<detail::Complex>> impulse;
};

template <class T>
PassSchedule<T> schedule_passes(const VectorCode<T>& code, const detail::CorrelationPlan& plan,
                                const Radices& radices, SpectrumOrder& order);

}  // namespace lagwise::cpu
