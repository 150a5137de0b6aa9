#include "lagwise/row_correlator.hpp"

#include "core/memory/host_allocation.hpp"
#include "core/memory/run_batch.hpp"
#include "core/rows/delay.hpp"
#include "core/views/layout.hpp"
#include "plan/correlation/checks.hpp"
#include "plan/correlation/lag_algebra.hpp"
#include "plan/devices.hpp"
#include "plan/rows/compiled_rows.hpp"

namespace lagwise {
namespace {

using namespace detail;

// Both with one row for each result. A single row is repeated.
std::array<Operand, 2> paired(const Operand& traces, Index samples, const Operand& filters,
                              Index taps) {
  if (traces.view.shape[1] != samples || filters.view.shape[1] != taps) {
    fail(ErrorCode::shape_mismatch,
         "expected traces of shape [B x {}] and filters of shape [B x {}], but got {} and {}; axis "
         "0 is the batch",
         samples, taps, describe(traces.view), describe(filters.view));
  }
  const Index rows = traces.view.shape[0] == 1 ? filters.view.shape[0] : traces.view.shape[0];
  std::array<Operand, 2> both{traces, filters};
  for (Operand& operand : both) {
    if (operand.view.shape[0] == rows) continue;
    if (operand.view.shape[0] != 1) {
      fail(ErrorCode::shape_mismatch,
           "traces of shape {} do not go with filters of shape {}; expected as many rows of each, "
           "or a single row of either",
           describe(traces.view), describe(filters.view));
    }
    operand.view.shape[0] = rows;
    operand.view.strides[0] = 0;
  }
  return both;
}

void check_output(const Operand& traces, const Operand& filters, std::span<const Index> expected,
                  const Operand& output) {
  if (std::equal(expected.begin(), expected.end(), output.view.shape)) return;
  fail(ErrorCode::shape_mismatch,
       "traces of shape {} and filters of shape {} give results of shape {}, but the output has "
       "shape {}",
       describe(traces.view), describe(filters.view), describe(expected), describe(output.view));
}

}  // namespace

template <class T>
RowCorrelator<T>::RowCorrelator(const Device& device, Shape<1> trace, Shape<1> filter,
                                const CorrelatorOptions& options)
    : device_(device) {
  check_correlation(trace[0], filter[0], options);
  if (options.traces_per_filter != 1) {
    fail(ErrorCode::invalid_argument,
         "each row has a filter of its own, so traces_per_filter must be 1, but it is {}",
         options.traces_per_filter);
  }
  plan_ = make_plan<CompiledRows<T>>(device, trace[0], filter[0], options);
}

template <class T>
void RowCorrelator<T>::operator()(const Input<T, 2>& traces, const Input<T, 2>& filters,
                                  const Output<T, 2>& results) const {
  const auto inputs = paired(traces, plan_->plan().samples, filters, plan_->filter_samples());
  check_output(traces, filters, result_shape(inputs[0].view.shape[0]).extents, results);
  const Operand output = results;
  run_batch(device_, inputs, {&output, 1},
            [&](const Chunk& chunk) {
              plan_->kernel().run(chunk.device,
                                  RowBatch<PartOf<T>>{real_parts(chunk.inputs[0].as<const T, 2>()),
                                                      real_parts(chunk.inputs[1].as<const T, 2>()),
                                                      real_parts(chunk.outputs[0].as<T, 2>())});
            },
            {.in_tiles = plan_->plan().reads_much()});
}

template <class T>
Lags RowCorrelator<T>::lags() const {
  return plan_->lags();
}

template <class T>
RowCorrelator<T> RowCorrelator<T>::on(const Device& device) const {
  check_can_move("correlator", device_, device);
  RowCorrelator moved = *this;
  moved.device_ = device;
  return moved;
}

template <class T>
Method RowCorrelator<T>::method() const {
  return plan_->plan().method;
}

template <class T>
std::string RowCorrelator<T>::explain() const {
  return fmt::format("{}: row with row; {}", device_.name(), plan_->explain());
}

template <class T>
DelayEstimator<T>::DelayEstimator(const Device& device, Shape<1> trace, Shape<1> filter,
                                  const DelayOptions& options)
    : device_(device), window_(options.lags), absolute_(options.absolute) {
  CorrelatorOptions search{
      .lags = options.lags, .circular = options.circular, .scale = Scale::coefficient};
  check_correlation(trace[0], filter[0], search);
  window_ = resolve_lags(trace[0], filter[0], search);
  if (!options.circular) {
    const Lags overlap = resolve_lags(trace[0], filter[0], {});
    if (window_.last < overlap.first || window_.first > overlap.last) {
      fail(ErrorCode::invalid_argument,
           "trace and filter overlap only at lags {} to {}, so lags {} to {} hold no delay",
           overlap.first, overlap.last, window_.first, window_.last);
    }
    window_ = {std::max(window_.first, overlap.first), std::min(window_.last, overlap.last)};
  }
  search.lags = {window_.first - kDelayMargin, window_.last + kDelayMargin};
  plan_ = make_plan<CompiledRows<T>>(device, trace[0], filter[0], search);
}

template <class T>
void DelayEstimator<T>::operator()(const Input<T, 2>& traces, const Input<T, 2>& filters,
                                   const Output<double, 1>& lags,
                                   const Output<T, 1>& scores) const {
  const auto inputs = paired(traces, plan_->plan().samples, filters, plan_->filter_samples());
  const Operand outputs[] = {lags, scores};
  for (const Operand& output : outputs) {
    check_output(traces, filters, {inputs[0].view.shape, 1}, output);
  }
  const bool endless = plan_->plan().periodic && window_.count() >= plan_->plan().samples;
  run_batch(device_, inputs, outputs,
            [&](const Chunk& chunk) {
              plan_->kernel().run(
                  chunk.device,
                  DelayBatch<T>{chunk.inputs[0].as<const T, 2>(), chunk.inputs[1].as<const T, 2>(),
                                chunk.outputs[0].as<double, 1>(), chunk.outputs[1].as<T, 1>(),
                                window_, absolute_, endless});
            },
            {.in_tiles = plan_->plan().reads_much()});
}

template <class T>
DelayEstimator<T> DelayEstimator<T>::on(const Device& device) const {
  check_can_move("delay estimator", device_, device);
  DelayEstimator moved = *this;
  moved.device_ = device;
  return moved;
}

template <class T>
std::string DelayEstimator<T>::explain() const {
  return fmt::format("{}: delays; {}", device_.name(), plan_->explain());
}

template class RowCorrelator<float>;
template class RowCorrelator<double>;
template class RowCorrelator<std::complex<float>>;
template class RowCorrelator<std::complex<double>>;
template class DelayEstimator<float>;
template class DelayEstimator<double>;

}  // namespace lagwise
