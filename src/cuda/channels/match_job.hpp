// A batch of records to match, as kernels see it.
#pragma once

#include "core/correlation.hpp"
#include "core/template_matching.hpp"
#include "cuda/correlation/size_class.hpp"
#include "cuda/runtime.hpp"

namespace lagwise::cuda {

template <class T>
struct MatchJob {
  detail::CorrelationPlan plan;
  View<const T, 2> records;
  Index templates;

  /// Every score goes here, unless `found` is set.
  View<T, 3> scores;
  detail::PeakRule<T> rule;
  /// Counts every candidate, even those past `capacity`.
  unsigned long long* found;
  detail::Candidate<T>* candidates;
  Index capacity;

  FusedArguments<T> tables;
  /// Among which the templates of each segment are shared.
  Index groups;
  /// For each block, the spectra of a piece's partitions after the first.
  ComplexPair<T>* later_partitions;
};

template <class T>
struct MatchClass {
  SizeClass<T> size;  // without a fused kernel
  void (*match_segments)(MatchJob<T>);
};

/// In order of length.
template <class T>
std::vector<MatchClass<T>> match_classes();

/// `taps` is [template][tap].
template <class T>
void match_directly(const Card& card, const MatchJob<T>& job, const double* taps,
                    cudaStream_t stream);

}  // namespace lagwise::cuda
