// A batch for a bank or a table, as kernels see it.
#pragma once

#include "core/channels/engine.hpp"
#include "cuda/correlation/size_class.hpp"
#include "cuda/runtime.hpp"

namespace lagwise::cuda {

/// A link, with its filter's exponent at hand.
struct Term {
  int input;  // its place in `ChannelJob::inputs`
  int filter;
  int exponent;
};

template <class T>
struct ChannelJob {
  detail::ChannelPlan plan;
  detail::ChannelBatch<T> batch;
  const std::int32_t* inputs;
  Index input_count;
  const Index* offsets;  // of each output's terms
  const Term* terms;
  const WideNumber* inverse_norms;  // if the plan divides by them

  /// What an item's results are multiplied by.
  LAGWISE_HOST_DEVICE WideNumber gain_of(Index item) const {
    return plan.divide_by_norm ? inverse_norms[item] : WideNumber{};
  }
};

/// Some consecutive segments, counted over all items, and room for the spectra of their windows.
template <class T>
struct SpectrumRound {
  ChannelJob<T> job;
  FusedArguments<T> tables;
  Index first_segment;
  Index segments;
  Index partitions;         // the most that are live
  ComplexPair<T>* spectra;  // [segment][input][partition]
  int* exponents;           // by which each of those windows was divided

  LAGWISE_HOST_DEVICE Index slot(Index segment, Index input, Index partition) const {
    return (segment * job.input_count + input) * partitions + partition;
  }
};

/// A whole batch in which each output has one link, all to one input, and one partition.
template <class T>
struct BankRound {
  ChannelJob<T> job;
  FusedArguments<T> tables;
  Index shares;  // the blocks that divide a window's outputs among them
};

template <class T>
struct ChannelClass {
  SizeClass<T> size;  // without a fused kernel
  void (*transform_windows)(SpectrumRound<T>);
  void (*sum_and_invert)(SpectrumRound<T>);
  void (*filter_by_bank)(BankRound<T>);
};

/// In order of length.
template <class T>
std::vector<ChannelClass<T>> channel_classes();

/// `taps` is [filter][tap].
template <class T>
void sum_directly(const Card& card, const ChannelJob<T>& job, const double* taps,
                  cudaStream_t stream);

/// Writes the columns outside the overlap.
template <class T>
void zero_margins(const Card& card, const ChannelJob<T>& job, cudaStream_t stream);

}  // namespace lagwise::cuda
