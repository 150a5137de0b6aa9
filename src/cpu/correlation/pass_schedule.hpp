// Lays out one transform: its passes in running order, and their twiddles.
#pragma once

#include <vector>

#include "core/correlation.hpp"
#include "cpu/aligned_buffer.hpp"
#include "cpu/correlation/radix_catalogue.hpp"
#include "cpu/correlation/vector_code.hpp"

namespace lagwise::cpu {

template <class T>
struct PassSchedule {
  std::vector<Pass<T>> passes;
  std::vector<AlignedBuffer<T>> tables;
  Index work = 0;  // elements of scratch memory
  Index prefetches = 0;
  Index leaves = 0;
};

/// Where each lane of each complex vector finds its factor when the forward passes are done.
struct SpectrumOrder {
  std::vector<std::uint32_t> entries;  // of `filter_response`
  std::vector<double> scales;
};

template <class T>
PassSchedule<T> schedule_passes(const VectorCode<T>& code, const detail::CorrelationPlan& plan,
                                const Radices& radices, SpectrumOrder& order);

}  // namespace lagwise::cpu
