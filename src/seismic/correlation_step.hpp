#pragma once

#include <list>
#include <mutex>
#include <utility>
#include <vector>

#include "io/trace_batch.hpp"
#include "lagwise/correlator.hpp"
#include "seismic/findings.hpp"

namespace lagwise::seismic {

/// Correlates chunks of any trace length with one pilot. Dead traces become zeros.
template <class T>
class CorrelationStep {
 public:
  CorrelationStep(Device device, std::vector<T> pilot, const CorrelatorOptions& options,
                  double delay_shift_ms);

  /// Any number of threads may call it.
  void operator()(io::TraceBatch<T>& batch, Findings& findings);

 private:
  Correlator<T> correlator_for(Index samples);
  Index estimated_bytes(Index samples) const;

  Device device_;
  std::vector<T> pilot_;
  CorrelatorOptions options_;
  double delay_shift_ms_;

  std::mutex mutex_;
  std::list<std::pair<Index, Correlator<T>>> plans_;  // by trace length, the last used first
  Index plan_bytes_ = 0;
};

}  // namespace lagwise::seismic
