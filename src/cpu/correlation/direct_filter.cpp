#include "cpu/correlation/direct_filter.hpp"

#include <algorithm>
#include <vector>

#include "core/correlation/filter_response.hpp"

namespace lagwise::cpu {
namespace {

using namespace detail;

// Sliding puts a lag in each lane. Its sums are plain, which limits the taps of one window.
constexpr Index kSlidingTaps = 32;
constexpr Index kSlidingLags = 1024;
constexpr Index kSlidingVectors = 8;
// A dot product for each lag puts a tap in each lane.
constexpr Index kDotTaps = 2048;
constexpr Index kDotLags = 64;

constexpr double kWindowNanoseconds = 25;

double sliding_nanoseconds(Index taps, Index lags, int lanes) {
  const Index parts = divide_up(taps, kSlidingTaps);
  const Index hop = parts > 1 ? kSlidingVectors * lanes : kSlidingLags;
  const double vectors = static_cast<double>(std::max<Index>(divide_up(lags, lanes), 4));
  return vectors * (0.3 * taps + 0.8 * parts) + kWindowNanoseconds * parts * divide_up(lags, hop);
}

double dot_nanoseconds(Index taps, Index lags, int lanes) {
  const Index parts = divide_up(taps, kDotTaps);
  return (0.35 * divide_up(taps, lanes) + 15.0 * parts) * lags +
         kWindowNanoseconds * parts * divide_up(lags, kDotLags);
}

bool slides(const CorrelationPlan& plan, int lanes) {
  const Index taps = plan.taps_met();
  return sliding_nanoseconds(taps, plan.lags, lanes) <= dot_nanoseconds(taps, plan.lags, lanes);
}

template <class T>
class DirectFilter final : public WindowFilter<T> {
 public:
  DirectFilter(const RowRoutines<T>& code, const CorrelationPlan& plan,
               std::span<const Filter> filters)
      : sum_(code, plan), plan_(plan), taps_(taps_in_rows<T>(filters)) {}

  typename WindowFilter<T>::Needs needs() const override { return sum_.needs(); }

  void apply(Index filter, Index partition, Index lags, PassOperands<T>&& operands) const override {
    const Index first = partition * plan_.partition_taps;
    sum_.apply(taps_.data() + filter * plan_.taps + first,
               std::min(plan_.partition_taps, plan_.taps - first), lags, operands);
  }

  std::string describe() const override { return sum_.describe(); }

 private:
  DirectSum<T> sum_;
  CorrelationPlan plan_;
  std::vector<T> taps_;
};

}  // namespace

template <class T>
DirectSum<T>::DirectSum(const RowRoutines<T>& code, const CorrelationPlan& plan)
    : code_(code), slides_(slides(plan, code.lanes)) {
  const Index lines = plan.hop * static_cast<Index>(sizeof(T)) / 64;
  needs_ = {round_up(plan.transform.length, code.lanes), slides_ ? lines : 0, 0};
}

template <class T>
void DirectSum<T>::apply(const T* taps, Index count, Index lags,
                         const PassOperands<T>& operands) const {
  const Index reach = (slides_ ? round_up(lags, code_.lanes) : lags) + count - 1;
  const T* samples = operands.window.samples;
  if (operands.window.begin > 0 || operands.window.end < reach) {
    code_.pad(operands.window, round_up(reach, code_.lanes), operands.work);
    samples = operands.work;
  }
  if (slides_) {
    code_.slide(samples, taps, count, lags, operands.result, operands.background);
  } else {
    for (Index k = 0; k < lags; ++k) operands.result[k] = code_.dot(samples + k, taps, count);
  }
}

template class DirectSum<float>;
template class DirectSum<double>;

double direct_nanoseconds(Index taps, Index lags, int lanes) {
  return std::min(sliding_nanoseconds(taps, lags, lanes), dot_nanoseconds(taps, lags, lanes));
}

CorrelationPlan with_direct_windows(CorrelationPlan plan, int lanes) {
  const bool sliding = slides(plan, lanes);
  plan.partition_taps = std::min(plan.taps, sliding ? kSlidingTaps : kDotTaps);
  plan.partitions = divide_up(plan.taps, plan.partition_taps);
  // Short hops let a long filter skip the taps that miss a short trace.
  const Index sliding_hop = plan.partitions > 1 ? kSlidingVectors * lanes : kSlidingLags;
  plan.hop = std::clamp<Index>(plan.lags, 1, sliding ? sliding_hop : kDotLags);
  plan.segments = divide_up(plan.lags, plan.hop);
  plan.transform.length = round_up(plan.hop, lanes) + plan.partition_taps - 1;
  return plan;
}

template <class T>
std::unique_ptr<WindowFilter<T>> make_direct_filter(const RowRoutines<T>& code,
                                                    const CorrelationPlan& plan,
                                                    std::span<const Filter> filters) {
  return std::make_unique<DirectFilter<T>>(code, plan, filters);
}

template std::unique_ptr<WindowFilter<float>> make_direct_filter(const RowRoutines<float>&,
                                                                 const CorrelationPlan&,
                                                                 std::span<const Filter>);
template std::unique_ptr<WindowFilter<double>> make_direct_filter(const RowRoutines<double>&,
                                                                  const CorrelationPlan&,
                                                                  std::span<const Filter>);

}  // namespace lagwise::cpu
