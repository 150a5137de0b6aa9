// One thread's share of a batch of pairs: windows of both rows in, finished lags out.
#pragma once

#include <optional>

#include "core/rows/engine.hpp"
#include "cpu/correlation/block_writer.hpp"
#include "cpu/correlation/direct_filter.hpp"
#include "cpu/correlation/transform_filter.hpp"
#include "cpu/rows/sample_reader.hpp"

namespace lagwise::cpu {

/// A segment's partitions are summed in groups of this many, and then the groups in order. So
/// threads can share the groups of one segment, and give the bits that one thread gives.
inline constexpr Index kGroupPartitions = kLongestPlainSum;

/// What all workers of a plan share. It has either a transform or a direct sum.
template <class T>
struct PairProgram {
  PairProgram(InstructionSet set, const detail::RowPlan& chosen);

  auto needs() const { return transform ? transform->needs() : direct->needs(); }

  const RowRoutines<T>& code;
  SampleRoutines<T> routines;
  detail::RowPlan plan;
  std::optional<TransformFilter<T>> transform;
  std::optional<DirectSum<T>> direct;
  /// From the real parts of a window or of its lags to their imaginary parts.
  Index plane = 0;
  /// Taps that peak near 2^-headroom sum to under 1/16, so that no sum of products overflows.
  int headroom = 0;
  /// Whether products of spectra are summed. Otherwise each window is filtered in one go.
  bool sums_spectra = false;
  /// The bytes from one prefetch to the next that just cover a window of each.
  std::uintptr_t trace_step = 0;
  std::uintptr_t taps_step = 0;
  /// Offsets in a worker's scratch memory, after the work area.
  struct {
    Index results[2], joined, trace, taps, terms[3], errors[3], slots, slot_size, end;
  } scratch{};
};

/// The sums of every group of one segment, for a worker that did not compute them.
template <class T>
struct GroupSums {
  T* lags;  // [group][part][plane]
  int* exponents;
  Index plane;
};

template <class T>
class PairWorker {
 public:
  /// Energies are summed over blocks of this many samples, in order.
  static constexpr Index kEnergyBlock = 1 << 15;

  /// `gains`, unless it is null, has what each row's results are multiplied by.
  PairWorker(const PairProgram<T>& program, const detail::RowBatch<T>& batch,
             const WideNumber* gains);

  /// Writes the lags of a segment, and with segment 0 the zeros outside the overlap.
  void run(Index row, Index segment, const GroupSums<T>* computed = nullptr);
  void run_group(Index row, Index segment, Index group, const GroupSums<T>& to);

  Energy block_energy(const View<const T, 1>& row, Index block) const;
  static WideNumber gain_from(const detail::RowPlan& plan, const Energy& trace,
                              const Energy& filter);

 private:
  /// The partition of a filter that a slot holds.
  struct KeptTaps {
    const T* filter = nullptr;
    Index partition = 0;
    Level level;
  };

  T* at(Index offset) const { return scratch_.as<T>() + offset; }
  T* slot(Index index) const;
  SampleReader<T> trace_reader() const;
  SampleReader<T> taps_reader() const;
  detail::IndexRange window_of(Index partition) const;
  Window<T> safe_taps(Index partition, Level& level) const;
  LagSums<T> new_sums(T* sums, int depth) const;

  void move_to(Index row, Index segment);
  WideNumber row_gain();
  void prefetch_trace(Index partition);
  void prefetch_taps(Index partition);

  // These leave the segment's lags in `result`, and return the exponent that those lack.
  int sum_group(Index group, T* result);
  int sum_spectra(detail::IndexRange partitions, T* result);
  int filter_window(Index partition, T* result);

  bool try_dot_products(Index partition, T* result) const;
  bool claim(KeptTaps& kept, Index partition);
  void prepare_taps(Index partition);
  void apply_taps(const Window<T>& window, Index partition, T* result);
  void write_zeros(Index begin, Index end) const;
  void store(T* result, WideNumber gain);

  const PairProgram<T>& program_;
  const detail::RowPlan& plan_;
  const detail::RowBatch<T>& batch_;
  const WideNumber* gains_;
  Scratch scratch_;
  BlockWriter<T> writer_;
  int turn_ = 0;  // one result buffer fills while the other is stored

  Index row_ = -1;
  detail::RowPair<T> pair_{};
  std::optional<WideNumber> row_gain_;
  Index segment_ = 0;
  Index count_ = 0;  // of its lags
  detail::IndexRange live_;

  // What is known of the latest filter, for rows and segments that share it.
  KeptTaps kept_[kGroupPartitions];
  const T* measured_filter_ = nullptr;
  Energy filter_energy_;
  WideNumber last_gain_;
  Gain<T> last_factors_;
};

extern template struct PairProgram<float>;
extern template struct PairProgram<double>;
extern template class PairWorker<float>;
extern template class PairWorker<double>;

}  // namespace lagwise::cpu
