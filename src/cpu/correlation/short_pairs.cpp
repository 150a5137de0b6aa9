#include "cpu/correlation/short_pairs.hpp"

#include <algorithm>
#include <limits>

#include "cpu/correlation/kernel.hpp"
#include "cpu/fft/lane_fft.hpp"
#include "cpu/flush_denormals.hpp"

namespace lagwise::cpu {
namespace {

using namespace detail;

// Taps and lags together. Batches would gain up to twice this, but a lone pair pays for every lane.
constexpr Index kLongestWindow = 96;
// Of a trace, a filter or a result, so that a group stays in the first two caches.
constexpr Index kLongestRow = 384;

IndexRange samples_read(const CorrelationProblem& problem) {
  if (problem.periodic || problem.divide_by_norm) return {0, problem.samples};
  return {std::max<Index>(problem.first_lag, 0), std::min(problem.sample_end(), problem.samples)};
}

bool is_short(const CorrelationProblem& problem) {
  const IndexRange samples = samples_read(problem);
  return problem.lags > 0 && problem.taps_met() + problem.lags <= kLongestWindow &&
         std::max(samples.end - samples.begin, problem.outputs) <= kLongestRow &&
         (!problem.periodic || problem.reads_much());
}

IndexRange taps_read(const RowPlan& plan) {
  if (plan.filter_norm_power > 0) return {0, plan.filter_samples};
  const Index first =
      plan.convolves ? plan.filter_samples - plan.first_tap - plan.taps : plan.first_tap;
  return {first, first + plan.taps};
}

Index longest_row(const RowPlan& plan) {
  const IndexRange samples = samples_read(plan), taps = taps_read(plan);
  return std::max({samples.end - samples.begin, taps.end - taps.begin, plan.outputs});
}

}  // namespace

double short_pair_nanoseconds(const CorrelationProblem& problem, int lanes) {
  if (!is_short(problem)) return std::numeric_limits<double>::infinity();
  return 0.25 * static_cast<double>(problem.taps_met() * problem.lags) / lanes;
}

template <class T>
bool ShortPairs<T>::suit(const RowPlan& plan) {
  return plan.method == Method::direct && is_short(plan) && longest_row(plan) <= kLongestRow;
}

template <class T>
ShortPairs<T>::ShortPairs(InstructionSet set, const RowPlan& plan)
    : program_{plan, samples_read(plan), taps_read(plan), fft::move_kernels<T>(set), {}},
      routine_(lane_sums<T>(set, plan.parts)) {
  program_.slots = fft::even_slots(plan.parts * longest_row(plan), program_.moves.lanes);
}

template <class T>
void ShortPairs<T>::run(const Device& device, const RowBatch<T>& batch,
                        const int* exponents) const {
  const int lanes = program_.moves.lanes;
  const double nanoseconds = lanes * (program_.plan.nanoseconds + 20);
  RangeQueue groups(device.threads(), divide_up(batch.rows(), lanes),
                    static_cast<Index>(kGrainNanoseconds / nanoseconds));
  const auto take_groups = [&] {
    const FlushDenormals mode;
    routine_(program_, batch, exponents, groups);
  };
  run_workers(groups.threads(), std::cref(take_groups));
}

template class ShortPairs<float>;
template class ShortPairs<double>;

}  // namespace lagwise::cpu
