#include "lagwise/row_correlator.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "core/memory/host_allocation.hpp"
#include "core/memory/run_batch.hpp"
#include "core/rows/delay.hpp"
#include "core/views/layout.hpp"
#include "plan/correlation/checks.hpp"
#include "plan/correlation/lag_algebra.hpp"
#include "plan/devices.hpp"
#include "plan/image/image_rows.hpp"
#include "plan/rows/compiled_rows.hpp"

namespace lagwise {
namespace {

using namespace detail;

const char* items_of_rank(const Operand& items) {
  return items.view.rank == 2 ? "traces" : "images";
}

// Both with one item for each result. A single item is repeated.
std::array<Operand, 2> paired(const Operand& items, std::span<const Index> item,
                              const Operand& filters, std::span<const Index> filter) {
  if (!std::ranges::equal(item, shape_of(items.view).subspan(1)) ||
      !std::ranges::equal(filter, shape_of(filters.view).subspan(1))) {
    fail(ErrorCode::shape_mismatch,
         "expected {} of shape [B x {}] and filters of shape [B x {}], but got {} and {}; axis 0 "
         "is the batch",
         items_of_rank(items), fmt::join(item, " x "), fmt::join(filter, " x "),
         describe(items.view), describe(filters.view));
  }
  const Index rows = items.view.shape[0] == 1 ? filters.view.shape[0] : items.view.shape[0];
  std::array<Operand, 2> both{items, filters};
  for (Operand& operand : both) {
    if (operand.view.shape[0] == rows) continue;
    if (operand.view.shape[0] != 1) {
      fail(ErrorCode::shape_mismatch,
           "{} of shape {} do not go with filters of shape {}; expected as many of each, or just "
           "one of either",
           items_of_rank(items), describe(items.view), describe(filters.view));
    }
    operand.view.shape[0] = rows;
    operand.view.strides[0] = 0;
  }
  return both;
}

void check_output(const Operand& items, const Operand& filters, std::span<const Index> expected,
                  const Operand& output) {
  if (std::equal(expected.begin(), expected.end(), output.view.shape)) return;
  fail(ErrorCode::shape_mismatch,
       "{} of shape {} and filters of shape {} give results of shape {}, but the output has "
       "shape {}",
       items_of_rank(items), describe(items.view), describe(filters.view), describe(expected),
       describe(output.view));
}

void check_unshared(const char* option, Index items_per_filter) {
  if (items_per_filter == 1) return;
  fail(ErrorCode::invalid_argument,
       "each item has a filter of its own, so {} must be 1, but it is {}", option,
       items_per_filter);
}

}  // namespace

template <class T, int Rank>
RowCorrelator<T, Rank>::RowCorrelator(const Device& device, Shape<Rank> item, Shape<Rank> filter,
                                      const Options& options)
    : device_(device), item_(item), filter_(filter) {
  if constexpr (Rank == 1) {
    check_correlation(item[0], filter[0], options);
    check_unshared("traces_per_filter", options.traces_per_filter);
    plan_ = make_plan<Plan>(device, item[0], filter[0], options);
  } else {
    check_unshared("images_per_filter", options.images_per_filter);
    plan_ = make_plan<Plan>(device, ImageGeometry(item, filter, options));
  }
}

template <class T, int Rank>
void RowCorrelator<T, Rank>::operator()(const Input<T, Rank + 1>& items,
                                        const Input<T, Rank + 1>& filters,
                                        const Output<T, Rank + 1>& results) const {
  const auto inputs = paired(items, item_.extents, filters, filter_.extents);
  check_output(items, filters, result_shape(inputs[0].view.shape[0]).extents, results);
  const Operand output = results;
  const auto work = [&](const Chunk& chunk) {
    const auto x = chunk.inputs[0].as<const T, Rank + 1>();
    const auto h = chunk.inputs[1].as<const T, Rank + 1>();
    const auto y = chunk.outputs[0].as<T, Rank + 1>();
    if constexpr (Rank == 1) {
      plan_->kernel().run(chunk.device,
                          RowBatch<PartOf<T>>{real_parts(x), real_parts(h), real_parts(y)});
    } else {
      plan_->run(chunk.device, {x, h, y});
    }
  };
  run_batch(device_, inputs, {&output, 1}, work,
            {.in_tiles = Rank == 1 && plan_->plan().reads_much()});
}

template <class T, int Rank>
auto RowCorrelator<T, Rank>::lags() const -> Window {
  return plan_->lags();
}

template <class T, int Rank>
Shape<Rank + 1> RowCorrelator<T, Rank>::result_shape(Index items) const {
  const Window window = lags();
  if constexpr (Rank == 1) {
    return {items, window.count()};
  } else {
    return {items, window.rows.count(), window.columns.count()};
  }
}

template <class T, int Rank>
RowCorrelator<T, Rank> RowCorrelator<T, Rank>::on(const Device& device) const {
  check_can_move("correlator", device_, device);
  RowCorrelator moved = *this;
  moved.device_ = device;
  return moved;
}

template <class T, int Rank>
Method RowCorrelator<T, Rank>::method() const {
  return plan_->plan().method;
}

template <class T, int Rank>
std::string RowCorrelator<T, Rank>::explain() const {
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
  const auto inputs = paired(traces, Shape<1>(plan_->plan().samples).extents, filters,
                             Shape<1>(plan_->filter_samples()).extents);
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
template class RowCorrelator<float, 2>;
template class RowCorrelator<double, 2>;
template class RowCorrelator<std::complex<float>, 2>;
template class RowCorrelator<std::complex<double>, 2>;
template class DelayEstimator<float>;
template class DelayEstimator<double>;

}  // namespace lagwise
