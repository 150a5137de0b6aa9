#include "plan/correlation/trace_correlator.hpp"

#include "core/backend.hpp"
#include "core/fail.hpp"
#include "core/memory/host_allocation.hpp"
#include "core/memory/run_batch.hpp"
#include "core/views/layout.hpp"
#include "plan/correlation/checks.hpp"
#include "plan/correlation/cost_model.hpp"
#include "plan/rows/adapters.hpp"

namespace lagwise::detail {

template <class T>
TraceCorrelator<T>::TraceCorrelator(const Device& device, const Operand& filters, Index samples,
                                    const CorrelatorOptions& options)
    : options_(options), samples_(samples) {
  check_correlation(samples_, filters.view.shape[filters.view.rank - 1], options_);
  filters_ = FilterRows<T>(device, filters);
  compiled_ = compile(device, samples_, false);
}

template <class T>
auto TraceCorrelator<T>::compile(const Device& device, Index samples, bool shorter_traces) const
    -> Compiled {
  if constexpr (kIsComplex<T>) {
    auto kernel = std::make_unique<KeptFilters<T>>(device, filters_.view(), samples, options_,
                                                   shorter_traces);
    const CorrelationPlan plan = kernel->plan();
    return {plan, std::move(kernel)};
  } else {
    const CorrelationEngine<T>& engine = *device.backend().engines<T>().correlation;
    const Reduction reduction = reduce(samples, filters_.taps(), options_, shorter_traces);
    CorrelationPlan plan =
        choose_plan(reduction.problem, prices_of(engine), options_, shorter_traces);
    plan.threads = device.threads();
    return {plan, engine.compile(plan, filters_.reduce(reduction, options_, plan.threads))};
  }
}

template <class T>
Shape<2> TraceCorrelator<T>::result_shape(Index traces) const {
  const Index outputs = plan().outputs;
  if (filters_.count() == 1 || traces == 0) return {traces, outputs};
  if (traces == 1) return {filters_.count(), outputs};
  if (traces % filters_.count() != 0 || traces / filters_.count() != options_.traces_per_filter) {
    fail(ErrorCode::shape_mismatch,
         "traces of shape [{} x {}] do not go with filters of shape [{} x {}]; expected one trace, "
         "or traces_per_filter ({}) for each filter. For every filter on every trace, build a bank",
         traces, samples_, filters_.count(), filters_.taps(), options_.traces_per_filter);
  }
  return {traces, outputs};
}

template <class T>
void TraceCorrelator<T>::run(const Device& device, Operand traces, const Operand& results) const {
  const Index count = traces.view.shape[0];
  if (traces.view.shape[1] != samples_) {
    fail(ErrorCode::shape_mismatch,
         "this correlator takes traces of shape [{} x {}], but got {}; axis 0 is the batch", count,
         samples_, describe(traces.view));
  }
  const Shape<2> expected = result_shape(count);
  if (expected != Shape<2>(results.view.shape[0], results.view.shape[1])) {
    fail(ErrorCode::shape_mismatch,
         "traces of shape {} give results of shape {} (lags {} to {}), but the output has shape {}",
         describe(traces.view), describe(expected.extents), lags().first, lags().last,
         describe(results.view));
  }
  if (count == 0) return;

  Index rows_per_filter = filters_.count() == 1 ? count : options_.traces_per_filter;
  if (count != expected[0]) {  // one trace for every filter
    traces.view.shape[0] = expected[0];
    traces.view.strides[0] = 0;
    rows_per_filter = 1;
  }
  run_batch(device, {&traces, 1}, {&results, 1},
            [&](const Chunk& chunk) {
              compiled_.kernel->run(
                  chunk.device,
                  CorrelationBatch<T>{chunk.inputs[0].as<const T, 2>(), chunk.outputs[0].as<T, 2>(),
                                      chunk.first_item, rows_per_filter});
            },
            {.in_tiles = plan().reads_much()});
}

template <class T>
std::shared_ptr<const RaggedLengths> TraceCorrelator<T>::lengths(const Device& device,
                                                                 const Ragged<T, 2>& traces) const {
  if (filters_.count() != 1) {
    fail(ErrorCode::shape_mismatch,
         "a ragged batch takes one filter, but this correlator has {}; build one for each filter",
         filters_.count());
  }
  const bool named = options_.lags.window != Lags::Window::given;
  Index reach = named ? samples_ : plan().sample_end();
  // A method that was asked for may not suit shorter traces, and a given window of a periodic trace
  // costs the same for any length.
  if (options_.method != Method::automatic || (options_.circular && !named)) reach = 0;
  return lengths_of(device, *traces.layout(), {samples_, plan().outputs, named, reach});
}

template <class T>
const CorrelationKernel<T>& TraceCorrelator<T>::kernel_for(const Device& device,
                                                           const LengthClass& lengths) const {
  const std::scoped_lock lock(mutex_);
  Compiled& compiled = classes_[lengths.longest];
  if (!compiled.kernel) {
    compiled =
        allocating_for("a plan's tables", [&] { return compile(device, lengths.longest, true); });
  }
  return *compiled.kernel;
}

template <class T>
Ragged<T, 2> TraceCorrelator<T>::make_results(const Device& device,
                                              const Ragged<T, 2>& traces) const {
  return Ragged<T, 2>::with_layout(lengths(device, traces)->result_layout());
}

template <class T>
void TraceCorrelator<T>::run(const Device& device, const Ragged<T, 2>& traces,
                             Ragged<T, 2>& results) const {
  if (&traces == &results) {
    fail(ErrorCode::access_conflict, "the results are the traces; write to a separate array");
  }
  const std::shared_ptr<const RaggedLengths> rows = lengths(device, traces);
  rows->check_results(device, results.layout());
  // Compiling may throw, which must leave the results as they were.
  std::vector<const CorrelationKernel<T>*> kernels;
  for (const LengthClass& lengths : rows->classes())
    kernels.push_back(&kernel_for(device, lengths));

  const auto input = traces.read(device);
  const auto output = results.overwrite(device);
  rows->clear_results_of_empty_traces(device, output.values());
  allocating_for("the working memory of a call", [&] {
    for (std::size_t i = 0; i < kernels.size(); ++i) {
      kernels[i]->run(device, RaggedCorrelationBatch<T>{traces.size(), rows->classes()[i].shortest,
                                                        input.values().data(), input.offsets(0),
                                                        output.values().data(), output.offsets(0)});
    }
  });
}

template <class T>
std::string TraceCorrelator<T>::explain() const {
  return fmt::format("{}; {}", describe(plan()), compiled_.kernel->describe());
}

template class TraceCorrelator<float>;
template class TraceCorrelator<double>;
template class TraceCorrelator<std::complex<float>>;
template class TraceCorrelator<std::complex<double>>;

}  // namespace lagwise::detail
