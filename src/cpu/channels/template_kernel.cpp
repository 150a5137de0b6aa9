#include "cpu/channels/template_kernel.hpp"

#include <atomic>
#include <mutex>

#include "core/correlation/filter_response.hpp"
#include "core/threads/parallel.hpp"
#include "cpu/channels/piece.hpp"
#include "cpu/correlation/kernel.hpp"
#include "cpu/flush_denormals.hpp"

namespace lagwise::cpu {
namespace {

using namespace detail;

// What all workers share. Without a transform, every lag is a piece of its own.
template <class T>
struct Program {
  Program(InstructionSet set, const CorrelationPlan& chosen, std::span<const Filter> filters)
      : rows(TransformKit<T>::of(set).code.rows),
        scores(score_routines<T>(set)),
        plan(chosen),
        templates(std::ssize(filters)),
        taps(taps_in_rows<T>(filters)) {
    if (plan.method == Method::direct) {
      constexpr Index kHop = 256;
      few_lags = plan.hop = kHop;
      plan.segments = divide_up(plan.lags, plan.hop);
    } else {
      transform.emplace(TransformKit<T>::of(set), plan, filters);
      few_lags = plan.transform.nanoseconds / 2 /
                 (kLoneLagNanoseconds + kLoneTapNanoseconds * static_cast<double>(plan.taps));
    }
  }

  const RowRoutines<T>& rows;
  ScoreRoutines<T> scores;
  CorrelationPlan plan;
  Index templates;
  std::vector<T> taps;
  std::optional<TransformFilter<T>> transform;
  Index few_lags;
};

// Consecutive scores of one template on one record.
template <class T>
struct Run {
  Index record;
  Index pattern;
  Index first_lag;
  std::span<T> scores;
  T bound;  // on their absolute values
};

template <class T>
class Worker {
 public:
  Worker(const Program<T>& program, bool streaming)
      : program_(program),
        plan_(program.plan),
        pieces_(program.rows, program.scores, plan_.taps, plan_.hop, program.few_lags),
        result_size_(round_up(std::max(plan_.transform.length, plan_.hop), kLine<T>)),
        slot_size_(program.transform ? round_up(program.transform->needs().work, kLine<T>) : 0),
        scratch_((2 * result_size_ + plan_.partitions * slot_size_ +
                  (program.transform ? program.transform->inverse_work() : 0)) *
                 sizeof(T)),
        products_(plan_.partitions),
        writer_(program.rows, streaming,
                program.transform
                    ? divide_up(plan_.hop / kLine<T>, program.transform->needs().store_slots)
                    : 0) {}

  BlockWriter<T>& writer() { return writer_; }

  /// Calls take(run) until every score of these templates in one segment has been in one run.
  template <class Take>
  void score(const View<const T, 2>& records, Index record, Index segment, IndexRange templates,
             const Take& take) {
    const Index first = segment * plan_.hop;
    const Index end = std::min(first + plan_.hop + plan_.taps - 1, records.shape(1));
    pieces_.start(part_of(records[record], first, end));
    while (pieces_.next()) {
      // Only now, because denormal samples have scores like any others.
      const FlushDenormals mode;
      const Index lags = pieces_.lags().end - pieces_.lags().begin;
      if (pieces_.kind() == Pieces<T>::Kind::ordinary && lags > 1) transform_piece();
      for (Index pattern = templates.begin; pattern < templates.end; ++pattern) {
        turn_ ^= 1;
        T* scores = scratch_.as<T>() + turn_ * result_size_;
        const T bound = score_piece(pattern, lags, scores);
        for (const IndexRange& run : pieces_.settled()) {
          take(Run<T>{record,
                      pattern,
                      first + pieces_.lags().begin + run.begin,
                      {scores + run.begin, scores + run.end},
                      bound});
        }
      }
    }
  }

 private:
  // The inverse transform's work area follows the last partition's.
  T* slot(Index partition) const {
    return scratch_.as<T>() + 2 * result_size_ + partition * slot_size_;
  }

  void transform_piece() {
    const std::span<const T> centred = pieces_.centred();
    for (Index p = 0; p < plan_.partitions; ++p) {
      const Index start = p * plan_.partition_taps;
      const Index count = std::min(plan_.transform.length, std::ssize(centred) - start);
      program_.transform->forward({&centred[start], 0, count}, slot(p), writer_.background());
    }
  }

  T score_piece(Index pattern, Index lags, T* scores) {
    if (pieces_.kind() != Pieces<T>::Kind::ordinary) {
      const bool flat = pieces_.kind() == Pieces<T>::Kind::flat;
      std::fill_n(scores, lags, flat ? 0 : std::numeric_limits<T>::quiet_NaN());
      return 0;
    }
    if (lags == 1) {
      const T sum = program_.rows.dot(pieces_.centred().data(),
                                      &program_.taps[pattern * plan_.taps], plan_.taps);
      scores[0] = std::clamp<T>(sum * pieces_.weights()[0], -1, 1);
      return std::abs(scores[0]);
    }
    for (Index p = 0; p < plan_.partitions; ++p) {
      products_[p] = {slot(p), program_.transform->spectrum(pattern, p)};
    }
    const Index next = pattern + 1 < program_.templates ? pattern + 1 : 0;
    writer_.background().prefetcher = {
        reinterpret_cast<std::uintptr_t>(program_.transform->spectrum(next, 0)), kCacheLineBytes};
    program_.transform->inverse(products_, slot(plan_.partitions), scores, writer_.background());
    return program_.scores.normalise(scores, pieces_.weights(), lags);
  }

  const Program<T>& program_;
  const CorrelationPlan& plan_;
  Pieces<T> pieces_;
  Index result_size_;
  Index slot_size_;
  Scratch scratch_;
  std::vector<Product<T>> products_;
  BlockWriter<T> writer_;
  int turn_ = 0;  // one result buffer fills while the other is stored
};

template <class T>
class Kernel final : public TemplateKernel<T> {
 public:
  Kernel(InstructionSet set, const CorrelationPlan& plan, std::span<const Filter> templates)
      : program_(set, plan, templates) {}

  void score(const Device& device, const View<const T, 2>& records,
             const View<T, 3>& scores) const override {
    const bool streaming = scores.size() * Index{sizeof(T)} > kStreamingBytes;
    const auto store = [&](Worker<T>& worker, const Run<T>& run) {
      const View<T, 1> row = scores[run.record][run.pattern];
      worker.writer().store(run.scores.data(), {},
                            part_of(row, run.first_lag, run.first_lag + std::ssize(run.scores)));
    };
    spread(device, records, streaming, std::atomic<bool>(false), store);
  }

  std::optional<std::vector<Candidate<T>>> search(const Device& device,
                                                  const View<const T, 2>& records, PeakRule<T> rule,
                                                  Index most) const override {
    constexpr T kUnknown = std::numeric_limits<T>::quiet_NaN();
    std::vector<Candidate<T>> candidates;
    std::mutex mutex;
    std::atomic<bool> too_many(false);
    spread(device, records, false, too_many, [&](Worker<T>&, const Run<T>& run) {
      if (run.bound <= rule.threshold) return;
      const Index count = std::ssize(run.scores);
      std::vector<Candidate<T>> found;
      for (Index k = 0; k < count; ++k) {
        const T score = run.scores[k];
        if (rule.height(score) <= rule.threshold) continue;
        const T before = k > 0 ? run.scores[k - 1] : kUnknown;
        const T after = k + 1 < count ? run.scores[k + 1] : kUnknown;
        if (!rule.is_candidate(before, score, after)) continue;
        found.push_back({run.record * program_.templates + run.pattern, run.first_lag + k, score,
                         rule.beaten(before, score, after)});
      }
      const std::scoped_lock lock(mutex);
      if (std::ssize(candidates) + std::ssize(found) > most) too_many = true;
      if (!too_many) candidates.insert(candidates.end(), found.begin(), found.end());
    });
    if (too_many) return std::nullopt;
    return candidates;
  }

  std::string describe() const override {
    return program_.transform ? program_.transform->describe() : "a tap in each lane";
  }

 private:
  // Where segments are few, their templates are shared out too.
  template <class Take>
  void spread(const Device& device, const View<const T, 2>& records, bool streaming,
              const std::atomic<bool>& stop, const Take& take) const {
    const CorrelationPlan& plan = program_.plan;
    const Index segments = plan.segments;
    const Index groups =
        std::min(program_.templates, divide_up(device.threads(), records.shape(0) * segments));
    RangeQueue queue(device.threads(), records.shape(0) * segments * groups,
                     kGrainNanoseconds * plan.segments * groups / (plan.nanoseconds + 20));
    run_workers(queue.threads(), [&] {
      Worker<T> worker(program_, streaming);
      while (const auto range = queue.take()) {
        for (Index task = range->begin; task < range->end && !stop; ++task) {
          const Index group = task % groups;
          worker.score(
              records, task / groups / segments, task / groups % segments,
              {program_.templates * group / groups, program_.templates * (group + 1) / groups},
              [&](const Run<T>& run) { take(worker, run); });
        }
      }
    });
  }

  Program<T> program_;
};

}  // namespace

template <class T>
std::unique_ptr<TemplateKernel<T>> make_template_kernel(InstructionSet set,
                                                        const CorrelationPlan& plan,
                                                        std::span<const Filter> templates) {
  return std::make_unique<Kernel<T>>(set, plan, templates);
}

template decltype(make_template_kernel<float>) make_template_kernel<float>;
template decltype(make_template_kernel<double>) make_template_kernel<double>;

}  // namespace lagwise::cpu
