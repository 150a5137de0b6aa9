// A window of a trace with its window of taps is all that the transform kernels know of their work.
#pragma once

#include "core/channels/engine.hpp"
#include "cuda/correlation/size_class.hpp"

namespace lagwise::cuda {

template <class T>
struct alignas(16) PairWindow {
  Source<T> trace;
  Source<T> taps;
  T* destination;
  int outputs;  // 0 for a window that is skipped
  /// The outputs are multiplied by factor x 2^exponent.
  int exponent;
  T factor;
};

template <class T>
struct PairList {
  PairWindow<T>* windows = nullptr;
  int count = 0;
  /// If it is not null, each window's power of two goes here and is left out of its outputs.
  int* exponents = nullptr;

  int parts = 1;
  /// In elements, from one sample to the next.
  Index trace_step = 1;
  Index taps_step = 1;
  Index result_step = 1;
  /// Whether every complex sample can be moved as one Complex<T>.
  bool aligned = false;
  bool conjugate_taps = false;
  /// Each window's taps are its own points.
  bool taps_are_trace = false;
  /// Every window has the same taps.
  bool shared_taps = false;
  /// Output k is the coefficient of z^(k - rotation).
  int rotation = 0;
};

template <class T>
struct PairArguments {
  PairList<T> list;
  FusedArguments<T> tables;
  ComplexPair<T>* kept;  // a spectrum for each block
};

template <class T>
struct PairClass {
  SizeClass<T> size;  // its time leaves out the taps' transform
  void (*kernel)(PairArguments<T>);
  bool keeps_in_memory;
};

/// In order of length.
template <class T>
std::vector<PairClass<T>> pair_classes();

}  // namespace lagwise::cuda
