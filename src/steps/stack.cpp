#include "steps/stack.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <set>

#include "core/fail.hpp"
#include "steps/spot_check.hpp"
#include "steps/stack_misfires.hpp"
#include "steps/stack_weights.hpp"
#include "survey/forces.hpp"

namespace lagwise::steps {
namespace {

using options::Option;
using options::Type;
using survey::kSeparate;

constexpr std::string_view kStage = "stacking";
// Beyond this a chunk's records are not held together, but read once to weigh and once to sum.
constexpr Index kMostHeldSamples = 2 << 20;

constexpr Option kMixPoints{.name = "mix-points",
                            .help = "Sum the records even if their source points may differ",
                            .needs = "stack"};
constexpr Option kDiversity{
    .name = "diversity", .help = "Weight them by their inverse power", .needs = "stack"};
constexpr Option kDiversityWindow{.name = "diversity-window",
                                  .value = "SECONDS",
                                  .help = "The time over which that power is taken",
                                  .type = Type::real,
                                  .unit = options::Unit::seconds,
                                  .range = options::kPositive,
                                  .default_value = "0.5",
                                  .needs = "diversity"};

constexpr survey::CountKind kUnstacked{"unstacked", "Dead, and left out of their stacks: {0}"};
constexpr survey::CountKind kMissing{"missing", "Missing from some records of their stacks: {0}"};

constexpr survey::CountKind kSweepless{"sweepless",
                                       "Given no weight where they hold no sweep: {0}"};

template <class T>
struct Term {
  double weight;
  const T* samples;
};

// The compiler keeps a block of `Width` sums in vector registers.
template <int Width, bool Continues, class T, class Sum>
Index add_blocks(const std::vector<Term<T>>& terms, Index t, Index end, Sum* sums) {
  for (; t + Width <= end; t += Width) {
    std::array<double, Width> block{};
    if constexpr (Continues) std::copy_n(sums + t, Width, block.begin());
    for (const auto [weight, samples] : terms) {
#pragma GCC unroll 16
      for (int i = 0; i < Width; ++i) block[i] += weight * samples[t + i];
    }
#pragma GCC unroll 16
    for (int i = 0; i < Width; ++i) sums[t + i] = static_cast<Sum>(block[i]);
  }
  return t;
}

/// One thread's chunk. Correlation asks for the sum of each set of records that share a pilot.
template <class T>
class ChunkStack {
 public:
  void sum(const Work<T>& work, std::optional<Index> window) {
    if (std::exchange(chunk_number_, work.chunk_number) != work.chunk_number) weigh(work, window);
    TraceBatch<T>& batch = work.batch;
    const Index rows = headers_.traces();
    batch.reset(rows, samples_);
    sums_.assign(holds_all_ ? 0 : rows * samples_, 0);
    checked_.clear();
    const std::size_t at_once = holds_all_ ? work.records.size() : 1;
    for (std::size_t first = 0; first < work.records.size(); first += at_once) {
      const std::span<const Index> records = work.records.subspan(first, at_once);
      if (!holds_all_) work.pull_from(records, records_[0], true);
      for (Index row = 0; row < rows; ++row) {
        holds_all_ ? add<false>(records, row, batch.trace(row).data())
                   : add<true>(records, row, &sums_[row * samples_]);
      }
      work.times.lap(kStage);
    }
    std::ranges::copy(sums_, batch.values().begin());
    for (Index row = 0; row < rows; ++row) {
      batch.describe_like(row, headers_, row);
      batch.share(row) = weights_.share(work.records, row);
    }
    work.times.lap(kStage);
    if (!checked_.empty()) check(work);
  }

 private:
  /// The terms of one sample, summed on their own.
  struct Checked {
    long double sum = 0;
    double magnitude = 0;
  };

  TraceBatch<T>& held(Index record) { return records_[holds_all_ ? record : 0]; }

  void weigh(const Work<T>& work, std::optional<Index> window) {
    const Index records = work.chunk.records();
    const Index rows = work.chunk.run.traces;
    holds_all_ = records * rows * work.chunk.run.samples <= kMostHeldSamples;
    formats::room_for(records_, holds_all_ ? records : 1);
    headers_.reset(rows, 0);
    std::vector<int> folds(rows);
    std::vector<std::pair<Index, Index>> left_out;  // rows and positions
    for (Index record = 0; record < records; ++record) {
      TraceBatch<T>& batch = held(record);
      work.pull_from({&record, 1}, batch, false);
      samples_ = batch.samples();
      if (record == 0) weights_.reset(records, rows, samples_, window);
      for (Index row = 0; row < rows; ++row) {
        const bool is_live = weights_.measure<T>(record, row, batch.trace(row), batch.health(row));
        const bool is_missing = batch.health(row) == Health::missing;
        const bool leads =
            is_live ? folds[row] == 0
                    : record == 0 || (!is_missing && headers_.health(row) == Health::missing);
        if (leads) headers_.describe_like(row, batch, row);
        if (leads && !is_live && !is_missing) headers_.health(row) = Health::dead;
        if (batch.health(row) == Health::not_finite) headers_.health(row) = Health::not_finite;
        if (is_live) folds[row] += std::max(batch.info(row).fold, 1);
        if (!is_live) left_out.emplace_back(row, is_missing ? -1 : batch.position(row));
      }
      work.times.lap(kStage);
    }
    std::ranges::stable_sort(left_out, {}, &std::pair<Index, Index>::first);
    for (const auto& [row, position] : left_out) {
      if (folds[row] == 0) continue;
      work.findings.add(position < 0 ? kMissing : kUnstacked,
                        work.inputs.label(position < 0 ? headers_.position(row) : position));
    }
    for (Index row = 0; row < rows; ++row) {
      if (folds[row] > 0) headers_.info(row).fold = folds[row];
    }
    for (Index row = 0; window && row < rows; ++row) mute_misfires(work, row);
    work.times.lap(kStage);
    weights_.settle();
  }

  void mute_misfires(const Work<T>& work, Index row) {
    const auto pilot = [&](Index record) { return work.chunk.shot(record)->pilot; };
    if (headers_.health(row) != Health::live || headers_.info(row).is_auxiliary() || !pilot(0))
      return;
    std::map<Index, Index> positions;
    const auto read = [&](Index record, double gain, std::span<float> trace) {
      if (!holds_all_) work.pull_from({&record, 1}, records_[0], true);
      const std::span<const T> samples = held(record).trace(row);
      const double mean = std::reduce(samples.begin(), samples.end(), 0.0) / samples_;
      std::ranges::transform(samples, trace.begin(),
                             [&](T x) { return static_cast<float>((x - mean) * gain); });
      positions[record] = held(record).position(row);
    };
    for (const Index record : misfires_.mute(weights_, {row, pilot, read})) {
      work.findings.add(kSweepless, work.inputs.label(positions[record]));
    }
  }

  template <bool Continues, class Sum>
  void add(std::span<const Index> records, Index row, Sum* sums) {
    const bool is_checked =
        headers_.health(row) == Health::live && is_spot_checked(headers_.position(row));
    for (Index index = 0; index < weights_.windows(); ++index) {
      terms_.clear();
      for (const Index record : records) {
        if (!weights_.is_live(record, row)) continue;
        terms_.push_back({weights_.at(row, index)[record], held(record).trace(row).data()});
      }
      const auto [begin, end] = weights_.window(index);
      add_blocks<1, Continues>(terms_, add_blocks<16, Continues>(terms_, begin, end, sums), end,
                               sums);
      if (!is_checked || (index > 0 && index + 1 < weights_.windows())) continue;
      for (const Index t : std::set{begin, (begin + end) / 2, end - 1}) note_terms(row, t);
    }
  }

  void note_terms(Index row, Index t) {
    Checked& checked = checked_[{row, t}];
    for (const auto [weight, samples] : terms_) {
      checked.sum += static_cast<long double>(weight) * samples[t];
      checked.magnitude += std::abs(weight * samples[t]);
    }
  }

  void check(const Work<T>& work) {
    constexpr double kEpsilon = std::numeric_limits<T>::epsilon();
    const double terms = std::ssize(work.records);
    for (const auto& [place, checked] : checked_) {
      const auto [row, t] = place;
      Judge judge{"trace " + work.label(row)};
      judge(
          "stacked sample", t + 1, std::abs(work.batch.trace(row)[t] - checked.sum),
          (kEpsilon + 0x1p-51 * terms) * checked.magnitude + terms * std::numeric_limits<T>::min());
      const std::span<const double> weights = weights_.at(row, weights_.window_of(t));
      const double total = std::reduce(weights.begin(), weights.end());
      if (total > 0)
        judge("the weights at sample", t + 1, std::abs(total - 1), 0x1p-50 * weights.size());
      work.add_checks(judge.checks);
    }
  }

  Index chunk_number_ = -1;
  Index samples_ = 0;
  bool holds_all_ = true;
  std::vector<TraceBatch<T>> records_;
  TraceBatch<T> headers_;  // the first live trace's, in each row
  StackWeights weights_;
  Misfires misfires_;
  std::vector<Term<T>> terms_;
  std::vector<double> sums_;                            // only if the records come one at a time
  std::map<std::pair<Index, Index>, Checked> checked_;  // by row and sample
};

class Stack final : public RunningStep<Stack> {
 public:
  explicit Stack(Setup& setup) : records_(setup.settings.integer(kStack).value_or(0)) {
    if (setup.settings.has(kDiversity)) set_window(setup);
    setup.grouping = {std::string(kStack.name), records_, setup.settings.has(kMixPoints)};
    setup.traces.stacked = records_;
    setup.traces.traces.reset();
    setup.traces.history.push_back(history_line("STACK", {{"Sum", describe()}}));
  }

  StepSummary summary() const override { return {"stack", "stacked", {{"Stack", describe()}}}; }

  template <class T>
  void process(const Work<T>& work) const {
    work.template state<ChunkStack<T>>().sum(work, window_);
  }

 private:
  void set_window(const Setup& setup) {
    constexpr double kLongestLikelySeconds = 10;
    const double interval_us = setup.interval_us(kDiversity.name);
    const double record_seconds = setup.traces.samples * interval_us / 1e6;
    seconds_ = *setup.settings.real(kDiversityWindow);
    window_ = survey::samples_in(seconds_, interval_us, "a diversity window") - 1;
    if (*window_ < 2 || seconds_ > std::max(2 * record_seconds, kLongestLikelySeconds)) {
      fail(ErrorCode::invalid_argument,
           "expected a `diversity-window` from two intervals ({:g} s) to the record's {:g} s, but "
           "got {:g} s; give it in seconds, or with its unit, as 256ms",
           2 * interval_us / 1e6, record_seconds, seconds_);
    }
  }

  std::string describe() const {
    return fmt::format(
        "{}, {}", records_ > 0 ? fmt::format("{} records", records_) : "Each source point",
        window_ ? fmt::format("diversity in windows of {:g} s", seconds_) : "vertical");
  }

  Index records_;  // 0 for each source point's
  double seconds_ = 0;
  std::optional<Index> window_;
};

}  // namespace

const StepKind kStackStep{
    "correlate",
    [](std::string_view) {
      return options::OptionGroup{"Stack", {&kStack, &kMixPoints, &kDiversity, &kDiversityWindow}};
    },
    [](Setup& setup) -> std::unique_ptr<Step> {
      if (setup.settings.has(kSeparate)) {
        setup.grouping = {std::string(kSeparate.name), setup.settings.integer(kStack).value_or(0),
                          setup.settings.has(kMixPoints)};
        setup.traces.traces.reset();
        return nullptr;
      }
      if (setup.settings.has(kStack) && setup.settings.integer(kStack) != 1) {
        return std::make_unique<Stack>(setup);
      }
      if (setup.settings.has(kDiversity)) {
        fail(ErrorCode::invalid_argument, "`diversity` needs a `stack` of at least 2 records");
      }
      return nullptr;
    }};

}  // namespace lagwise::steps
