#include "lagwise/deconvolution.hpp"

#include <algorithm>

#include "core/backend.hpp"
#include "core/fail.hpp"
#include "core/memory/run_batch.hpp"
#include "core/prediction/jobs.hpp"
#include "core/views/layout.hpp"
#include "plan/device_choice.hpp"
#include "plan/prediction/checks.hpp"

namespace lagwise {

using namespace detail;

template <class T>
Deconvolver<T>::Deconvolver(Device device, Index length, const DeconOptions& options)
    : device_(std::move(device)), length_(length), options_(options) {
  check_design(length, options.window, options.prewhitening);
  if (options.gap < 1 || options.gap > length) {
    fail(ErrorCode::invalid_argument,
         "expected a gap from 1 to the length, which is the operator's last lag, {}, but got {}",
         length, options.gap);
  }
}

template <class T>
void Deconvolver<T>::operator()(const Input<T, 2>& traces, const Output<T, 2>& results,
                                const DeconExtras& extras) const {
  const Index count = traces.view.shape[0];
  const IndexRange window = window_in(options_.window, traces.view.shape[1]);
  check_shape("results", results, shape_of(traces.view));
  if (extras.status) check_shape("a status", *extras.status, {&count, 1});
  if (extras.operators) {
    check_shape("operators", *extras.operators, operators_shape(count).extents);
    check_apart("operators", *extras.operators, traces);
  }

  Array<TraceStatus, 1> own_status;
  if (!extras.status) own_status = Array<TraceStatus, 1>({count});
  const Operand outputs[] = {results, extras.status.value_or(own_status),
                             extras.operators.value_or(View<double, 2>())};
  const auto work = [&](const Chunk& chunk) {
    device_.backend().engines<T>().prediction->deconvolve(
        chunk.device, {chunk.inputs[0].as<const T, 2>(), chunk.outputs[0].as<T, 2>(),
                       chunk.outputs[1].as<TraceStatus, 1>(),
                       extras.operators ? chunk.outputs[2].as<double, 2>() : View<double, 2>(),
                       length_, options_.gap, window, options_.prewhitening});
  };
  const Operand inputs[] = {traces};
  run_batch(device_, inputs, std::span(outputs).first(extras.operators ? 3 : 2), work,
            {.in_place = true, .in_tiles = true});
  if (!extras.status) raise_failures(own_status.read().span());
}

template <class T>
Device Deconvolver<T>::fastest_device(Shape<2> traces, Index length, int threads) {
  // A core sums about 40 products a nanosecond, and turns to transforms for long operators. A GPU
  // sums over a hundred times as many, and never does.
  const auto samples = static_cast<double>(traces[1]);
  const auto lags = static_cast<double>(length);
  const double cpu_nanoseconds = (2 * samples * std::min(lags, 200.0) + 3 * lags * lags) / 40;
  const double gpu_nanoseconds = (2 * samples * lags + 6 * lags * lags) / 5000;

  return fastest_for_host_data(
      traces[0], 2 * traces[1] * sizeof(T), threads, [&](const Device& device) {
        return device.memory().is_host() ? cpu_nanoseconds : gpu_nanoseconds;
      });
}

template class Deconvolver<float>;
template class Deconvolver<double>;

}  // namespace lagwise
