#include "lagwise/correlator.hpp"

#include "core/fail.hpp"
#include "plan/device_choice.hpp"
#include "plan/trace_correlator.hpp"

namespace lagwise {

template <class T>
Correlator<T>::Correlator(const Device& device, const Input<T, 1>& filter, Shape<1> trace,
                          const CorrelatorOptions& options)
    : device_(device),
      plan_(std::make_shared<detail::TraceCorrelator<T>>(device, filter, trace[0], options)) {}

template <class T>
Correlator<T>::Correlator(const Device& device, const Input<T, 2>& filters, Shape<1> trace,
                          const CorrelatorOptions& options)
    : device_(device),
      plan_(std::make_shared<detail::TraceCorrelator<T>>(device, filters, trace[0], options)) {}

template <class T>
void Correlator<T>::operator()(const Input<T, 2>& traces, const Output<T, 2>& results) const {
  plan_->run(device_, traces, results);
}

template <class T>
Ragged<T, 2> Correlator<T>::operator()(const Ragged<T, 2>& traces) const {
  Ragged<T, 2> results = plan_->make_results(device_, traces);
  plan_->run(device_, traces, results);
  return results;
}

template <class T>
void Correlator<T>::operator()(const Ragged<T, 2>& traces, Ragged<T, 2>& results) const {
  plan_->run(device_, traces, results);
}

template <class T>
Lags Correlator<T>::lags() const {
  return plan_->lags();
}

template <class T>
Shape<2> Correlator<T>::result_shape(Index traces) const {
  return plan_->result_shape(traces);
}

template <class T>
Correlator<T> Correlator<T>::on(const Device& device) const {
  if (&device.backend() != &device_.backend()) {
    fail(ErrorCode::invalid_argument,
         "this correlator was built for {}, and cannot move to {}; build another one there",
         device_.name(), device.name());
  }
  Correlator moved = *this;
  moved.device_ = device;
  return moved;
}

template <class T>
Method Correlator<T>::method() const {
  return plan_->plan().method;
}

template <class T>
std::string Correlator<T>::explain() const {
  return fmt::format("{}: {}", device_.name(), plan_->explain());
}

template <class T>
Device Correlator<T>::fastest_device(Shape<2> traces, Index taps, const CorrelatorOptions& options,
                                     Memory memory, int threads) {
  detail::check_correlation(traces[1], taps, options);
  if (!memory.is_host()) return Device::cuda(memory.ordinal(), nullptr, threads);
  const detail::CorrelationProblem problem = detail::reduce(traces[1], taps, options).problem;
  return detail::fastest_for_host_data<T>(problem, traces[0], threads);
}

template class Correlator<float>;
template class Correlator<double>;

}  // namespace lagwise
