// The stages of pairs in vector code, for one thread. This header needs no Highway.
#pragma once

#include "core/pairs/stages.hpp"
#include "cpu/instruction_set.hpp"

namespace lagwise::cpu {

/// Rows have one part, and vectors of bins have `lanes` lanes.
template <class T>
struct PairRoutines {
  int lanes;
  int block_a;
  int block_b;
  void (*measure)(const detail::pairs::Measure<T>& stage, detail::IndexRange rows);
  void (*prepare)(const detail::pairs::Prepare<T>& stage);
  void (*find_amplitudes)(const detail::pairs::FindAmplitudes<T>& stage);
  void (*pack)(const detail::pairs::Pack<T>& stage);
  void (*multiply)(const detail::pairs::Multiply<T>& stage, detail::IndexRange vectors);
  void (*store)(const detail::pairs::Store<T>& stage);
};

template <class T>
PairRoutines<T> pair_routines(InstructionSet set);

}  // namespace lagwise::cpu
