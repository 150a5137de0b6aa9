// The vector code of short pairs. This header needs no Highway.
#pragma once

#include "core/rows/engine.hpp"
#include "core/threads/parallel.hpp"
#include "cpu/fft/kernels.hpp"

namespace lagwise::cpu {

template <class T>
struct LaneProgram {
  detail::RowPlan plan;
  /// What is read of a trace, and of a row of filters.
  detail::IndexRange samples, taps;
  fft::MoveKernels<T> moves;
  /// One vector after another, for the longest of those and of a result.
  std::vector<fft::Slot> slots;
};

/// Does the groups of rows that it can take from the queue. A group fills the lanes.
template <class T>
using LaneSums = void (*)(const LaneProgram<T>& program, const detail::RowBatch<T>& batch,
                          const int* exponents, detail::RangeQueue& groups);

template <class T>
LaneSums<T> lane_sums(InstructionSet set, int parts);

}  // namespace lagwise::cpu
