#include "cpu/prediction/worker.hpp"

#include <algorithm>
#include <limits>
#include <vector>

#include "core/prediction/equations.hpp"
#include "cpu/flush_denormals.hpp"

namespace lagwise::cpu::prediction {

using namespace detail;

namespace {

// A longer trace is taken in blocks, so that no whole copy of it is made.
constexpr Index kBlock = Index{1} << 18;

template <class T>
View<const T, 1> view_of(const T* values, Index count) {
  return View<const T, 1>::unchecked(values, {count}, {1});
}

template <class T>
void copy_trace(View<const T, 1> from, View<T, 1> to) {
  if (from.data() == to.data()) return;
  if (from.stride(0) == 1 && to.stride(0) == 1) {
    std::copy_n(from.data(), to.shape(0), to.data());
  } else {
    for (Index t = 0; t < to.shape(0); ++t) to[t] = from[t];
  }
}

}  // namespace

template <class T>
View<const T, 1> Worker<T>::packed(View<const T, 1> trace) {
  if (trace.stride(0) == 1) return trace;
  const auto copy = View<T, 1>::unchecked(packed_.take(trace.shape(0)), trace.shape(), {1});
  copy_trace(trace, copy);
  return copy;
}

template <class T>
Level Worker<T>::level_of(View<const T, 1> trace, IndexRange window) {
  const T* samples = packed(trace).data();
  const Index count = trace.shape(0);
  const Index begin = std::clamp<Index>(window.begin, 0, count);
  const Index end = std::clamp<Index>(window.end, begin, count);
  const double peak = own_.code().peak(samples, count);
  return {peak, end - begin == count ? peak : own_.code().peak(samples + begin, end - begin)};
}

template <class T>
void Worker<T>::deliver(const T* values, View<const T, 1> original, View<T, 1> result,
                        TraceStatus& status) const {
  if (values && !std::isfinite(own_.code().peak(values, result.shape(0)))) {
    status = TraceStatus::not_finite;
  }
  copy_trace(status == TraceStatus::fine ? view_of(values, result.shape(0)) : original, result);
}

template <class T>
const double* Worker<T>::design(const Deconvolving<T>& job, const Signal<T>& window) {
  const auto [begin, end] = job.window;
  std::vector<double> totals(end - begin > kBlock ? job.length + 1 : 0);
  for (Index first = begin; !totals.empty() && first < end; first += kBlock) {
    const Signal<T> block = window.from(first);
    const double* sums = precise_(block, std::min(kBlock, end - first), block, job.length + 1);
    for (Index k = 0; k <= job.length; ++k) totals[k] += sums[k];
  }
  const double* r = !totals.empty()
                        ? totals.data()
                        : precise_.autocorrelation(window.from(begin), end - begin, job.length + 1);
  const Index pitch = round_up(job.unknowns(), kSpare);
  double* arrays = numbers_.take(3 * pitch + kSpare);
  std::fill_n(arrays, 3 * pitch + kSpare, 0);
  const Levinson system{arrays, arrays + 2 * pitch + kSpare - 1,
                        job.gap == 1 ? arrays : arrays + pitch, job.unknowns(), job.gap};
  for (Index k = 1; k <= job.length; ++k) system.set_lag(k, r[k]);
  const FlushDenormals flush;
  const bool solved =
      precise_.code().solve(system, r[0] * (1 + job.prewhitening), kSmallestPivot * r[0]);
  return solved ? system.solution : nullptr;
}

template <class T>
void Worker<T>::deconvolve(const Deconvolving<T>& job, Index row) {
  const View<const T, 1> trace = packed(job.traces[row]);
  const Level level = level_of(trace, job.window);
  TraceStatus& status = job.status[row] = status_of(level);
  const double* minus_w = nullptr;
  if (status == TraceStatus::fine) {
    minus_w = design(job, Signal<T>(trace).within(job.window, scale_for(level.window_peak)));
    if (!minus_w) status = TraceStatus::singular;
  }
  for (Index k = 0; k < job.operators.shape(1); ++k) {
    job.operators(row, k) = job.operator_at(k, minus_w);
  }

  if (!minus_w) return deliver(nullptr, trace, job.results[row], status);

  // A result that overflows leaves the whole trace as it was, so blocks need that to be impossible.
  double gain = 1;
  for (Index k = 0; k < job.unknowns(); ++k) gain += std::abs(minus_w[k]);
  const Index samples = trace.shape(0);
  const Index block = 2 * gain * level.peak < std::numeric_limits<T>::max() ? kBlock : samples;
  const Signal<T> x = Signal<T>(trace).times(scale_for<T>(level.peak)).from(-job.length);
  // From the end, since the results may take the trace's place.
  for (Index first = (samples - 1) / block * block; first >= 0; first -= block) {
    const Index count = std::min(block, samples - first);
    T* values = own_(Signal<double>::reversed(view_of(minus_w, job.unknowns())), job.unknowns(),
                     x.from(first), count);
    own_.code().add_scaled(&trace[first], static_cast<T>(1 / x.scale), values, count, values);
    const View<T, 1> result = job.results[row];
    deliver(values, view_of(&trace[first], count),
            View<T, 1>::unchecked(&result[first], {count}, {result.stride(0)}), status);
  }
}

template <class T>
void Worker<T>::assemble(const Matching<T>& job, Index number) {
  const EquationBlock<T> block = EquationBlock<T>::numbered(job, number);
  const double* sums = precise_(block.first(), block.terms(), block.second(), block.diagonals());
  for (Index k = 0; k < block.diagonals(); ++k) block.fill_diagonal(k, sums[k]);
}

template <class T>
void Worker<T>::filter(const Filtering<T>& job, Index item, Index output) {
  const View<T, 1> result = job.results[item][output];
  const View<const T, 1> base = job.subtracts() ? job.desired[item][output] : View<const T, 1>();
  if (job.subtracts() && job.status(item, output) != TraceStatus::fine) {
    return copy_trace(base, result);
  }
  const Index count = result.shape(0);
  double* total = precise_.load(Signal<T>(base), count, numbers_);
  for (Index k = job.table.offsets[output]; k < job.table.offsets[output + 1]; ++k) {
    const Link link = job.table.links[k];
    const View<const T, 1> input = packed(job.inputs[item][link.input]);
    const double scale = scale_for(level_of(input, {}).peak);
    const double* sums = precise_(
        Signal<double>::reversed(job.filters[item][link.filter]).times(1 / scale), job.length(),
        Signal<T>(input).times(scale).from(job.lag - job.length() + 1), count);
    precise_.code().add_scaled(total, job.subtracts() ? -1 : 1, sums, count, total);
  }
  T* values = packed_.take(count);
  own_.code().scale_doubles(total, count, 1, values);
  if (job.subtracts()) return deliver(values, base, result, job.status(item, output));
  copy_trace(view_of(values, count), result);
}

template class Worker<float>;
template class Worker<double>;

}  // namespace lagwise::cpu::prediction
