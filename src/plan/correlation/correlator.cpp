#include "lagwise/correlator.hpp"

#include "core/fail.hpp"
#include "core/memory/host_allocation.hpp"
#include "core/views/layout.hpp"
#include "plan/channels/channel_correlator.hpp"
#include "plan/correlation/checks.hpp"
#include "plan/correlation/trace_correlator.hpp"
#include "plan/device_choice.hpp"
#include "plan/devices.hpp"
#include "plan/rows/compiled_rows.hpp"

namespace lagwise {
namespace {

constexpr const char* kPlainUsage =
    "this correlator has no bank or table, and takes [B x N] to [B x lags]";

}  // namespace

template <class T>
Correlator<T>::Correlator(const Device& device, const Input<T, 1>& filter, Shape<1> trace,
                          const CorrelatorOptions& options)
    : device_(device),
      plan_(detail::make_plan<detail::TraceCorrelator<T>>(device, filter, trace[0], options)) {}

template <class T>
Correlator<T>::Correlator(const Device& device, const Input<T, 2>& filters, Shape<1> trace,
                          const CorrelatorOptions& options)
    : device_(device),
      plan_(detail::make_plan<detail::TraceCorrelator<T>>(device, filters, trace[0], options)) {}

template <class T>
Correlator<T>::Correlator(const Device& device, const Input<T, 2>& filters,
                          const Ragged<Link, 2>& table, Shape<1> trace,
                          const CorrelatorOptions& options)
    : device_(device) {
  const std::vector<std::vector<Link>> links = table.to_vectors();
  channels_ = detail::make_plan<Channels>(device, filters, &links, trace[0], options);
}

template <class T>
Correlator<T>::Correlator(Device device, std::shared_ptr<const Channels> channels)
    : device_(std::move(device)), channels_(std::move(channels)) {}

template <class T>
Correlator<T> Correlator<T>::bank(const Device& device, const Input<T, 2>& filters, Shape<1> trace,
                                  const CorrelatorOptions& options) {
  return {device, detail::make_plan<Channels>(device, filters, nullptr, trace[0], options)};
}

template <class T>
Correlator<T> Correlator<T>::autocorrelation(const Device& device, Shape<1> trace,
                                             const CorrelatorOptions& options) {
  return {device, detail::make_plan<Channels>(device, trace[0], options)};
}

template <class T>
void Correlator<T>::operator()(const Input<T, 2>& traces, const Output<T, 2>& results) const {
  if (channels_) return run_channels(traces, results);
  plan_->run(device_, traces, results);
}

template <class T>
void Correlator<T>::operator()(const Input<T, 2>& traces, const Output<T, 3>& results) const {
  run_channels(traces, results);
}

template <class T>
void Correlator<T>::operator()(const Input<T, 3>& traces, const Output<T, 3>& results) const {
  run_channels(traces, results);
}

template <class T>
void Correlator<T>::run_channels(const detail::Operand& traces,
                                 const detail::Operand& results) const {
  if (!channels_) {
    fail(ErrorCode::shape_mismatch, "{}, but got traces of shape {} and an output of shape {}",
         kPlainUsage, detail::describe(traces.view), detail::describe(results.view));
  }
  channels_->run(device_, traces, results);
}

template <class T>
const detail::TraceCorrelator<T>& Correlator<T>::ragged_plan() const {
  if (channels_) {
    fail(ErrorCode::shape_mismatch, "{}, but got a ragged batch; pad its traces to one length",
         channels_->usage());
  }
  return *plan_;
}

template <class T>
Ragged<T, 2> Correlator<T>::operator()(const Ragged<T, 2>& traces) const {
  Ragged<T, 2> results = ragged_plan().make_results(device_, traces);
  plan_->run(device_, traces, results);
  return results;
}

template <class T>
void Correlator<T>::operator()(const Ragged<T, 2>& traces, Ragged<T, 2>& results) const {
  ragged_plan().run(device_, traces, results);
}

template <class T>
Lags Correlator<T>::lags() const {
  return channels_ ? channels_->lags() : plan_->lags();
}

template <class T>
Shape<2> Correlator<T>::result_shape(Index traces) const {
  if (channels_) return {traces, channels_->result_shape(traces, 2)[2]};
  return plan_->result_shape(traces);
}

template <class T>
Shape<3> Correlator<T>::channels_shape(Index items) const {
  if (!channels_) fail(ErrorCode::shape_mismatch, "{}; ask for its result_shape()", kPlainUsage);
  return channels_->result_shape(items, 3);
}

template <class T>
Correlator<T> Correlator<T>::on(const Device& device) const {
  detail::check_can_move("correlator", device_, device);
  Correlator moved = *this;
  moved.device_ = device;
  return moved;
}

template <class T>
Method Correlator<T>::method() const {
  return (channels_ ? channels_->plan() : plan_->plan()).method;
}

template <class T>
std::string Correlator<T>::explain() const {
  return fmt::format("{}: {}", device_.name(), channels_ ? channels_->explain() : plan_->explain());
}

template <class T>
Device Correlator<T>::fastest_device(Shape<2> traces, Index taps, const CorrelatorOptions& options,
                                     Memory memory, int threads) {
  detail::check_correlation(traces[1], taps, options);
  if (!memory.is_host()) return Device::cuda(memory.ordinal(), nullptr, threads);
  const detail::CorrelationProblem problem = detail::reduce(traces[1], taps, options).problem;
  // A complex trace is about as much work as two real ones.
  const Index real_traces = traces[0] * (detail::kIsComplex<T> ? 2 : 1);
  return detail::fastest_for_host_data<detail::PartOf<T>>(problem, real_traces, threads);
}

template class Correlator<float>;
template class Correlator<double>;
template class Correlator<std::complex<float>>;
template class Correlator<std::complex<double>>;

}  // namespace lagwise
