#include "plan/channels/channel_correlator.hpp"

#include <algorithm>

#include "core/backend.hpp"
#include "core/fail.hpp"
#include "core/memory/run_batch.hpp"
#include "core/views/layout.hpp"
#include "plan/channels/cost_model.hpp"
#include "plan/channels/filter_by_filter.hpp"
#include "plan/connections.hpp"
#include "plan/correlation/checks.hpp"
#include "plan/correlation/cost_model.hpp"
#include "plan/correlation/filter_rows.hpp"
#include "plan/rows/adapters.hpp"

namespace lagwise::detail {
namespace {

template <class T>
View<T, 3> with_channels(const AnyView& view) {
  return view.rank == 3 ? view.as<T, 3>() : view.as<T, 2>().as_batch().transposed(0, 1);
}

}  // namespace

template <class T>
ChannelCorrelator<T>::ChannelCorrelator(const Device& device, const Operand& filters,
                                        const std::vector<std::vector<Link>>* table, Index samples,
                                        const CorrelatorOptions& options)
    : kind_(table != nullptr ? Kind::table : Kind::bank) {
  const Index count = filters.view.shape[0];
  const Index taps = filters.view.shape[1];
  check_options(samples, taps, options);
  if (count > std::numeric_limits<std::int32_t>::max()) {
    fail(ErrorCode::limit_exceeded, "filters of shape {} are past the limit of 2^31 - 1 rows",
         describe(filters.view));
  }
  const FilterRows<T> rows(device, filters);
  table_ = table != nullptr ? checked_connections(*table, count) : Connections::bank(count);
  lags_ = resolve_lags(samples, taps, options);

  if constexpr (kIsComplex<T>) {
    auto plain = std::make_unique<KeptFilters<T>>(device, rows.view(), samples, options, false);
    plan_ = {plain->plan()};
    kernel_ = std::make_unique<FilterByFilter<T>>(std::move(plain));
  } else {
    const Reduction reduction = reduce(samples, taps, options);
    compile(device, reduction.problem, rows.reduce(reduction, options, device.threads()), options);
  }
}

template <class T>
ChannelCorrelator<T>::ChannelCorrelator(const Device& device, Index samples,
                                        const CorrelatorOptions& options)
    : kind_(Kind::autocorrelation), table_(Connections::bank(1)) {
  check_options(samples, samples, options);
  lags_ = resolve_lags(samples, samples, options);
  auto kernel = std::make_unique<Autocorrelation<T>>(device, samples, options);
  plan_ = {kernel->plan()};
  kernel_ = std::move(kernel);
}

template <class T>
void ChannelCorrelator<T>::check_options(Index samples, Index taps,
                                         const CorrelatorOptions& options) const {
  check_correlation(samples, taps, options);
  if (options.traces_per_filter != 1) {
    fail(ErrorCode::invalid_argument, "{}, so traces_per_filter must be 1, but it is {}", usage(),
         options.traces_per_filter);
  }
  if (kind_ == Kind::table) check_table(kIsComplex<T>, options.scale, "trace");
}

template <class T>
void ChannelCorrelator<T>::compile(const Device& device, const CorrelationProblem& problem,
                                   std::vector<Filter> filters, const CorrelatorOptions& options)
  requires std::is_floating_point_v<T>
{
  const ChannelEngine<T>& engine = *device.backend().engines<T>().channels;
  const CompactTable compact(table_);
  const ChannelLoad load{std::ssize(compact.inputs), std::ssize(table_.links), table_.outputs()};
  CorrelationProblem live = problem;
  if (table_.links.empty()) live.lags = 0;
  static_cast<CorrelationPlan&>(plan_) =
      choose_channel_plan(live, engine.price_list(), load, options);
  plan_.threads = device.threads();
  if (kind_ == Kind::bank && compile_plain_if_faster(device, filters, options)) return;
  for (Filter& filter : filters) {
    const bool silent = std::ranges::all_of(filter.taps, [](double tap) { return tap == 0; });
    if (silent) filter.exponent = kSilentExponent;
  }
  kernel_ = engine.compile(plan_, compact, filters);
}

template <class T>
bool ChannelCorrelator<T>::compile_plain_if_faster(const Device& device,
                                                   std::span<const Filter> filters,
                                                   const CorrelatorOptions& options)
  requires std::is_floating_point_v<T>
{
  if (options.method != Method::automatic) return false;
  const CorrelationEngine<T>& engine = *device.backend().engines<T>().correlation;
  CorrelationPlan plain = choose_plan(plan_, prices_of(engine), options);
  // Many filters mean many starts, which a small batch would feel.
  const double margin = filters.size() <= 16 ? 1 : 2;
  if (margin * plain.nanoseconds * std::ssize(filters) >= plan_.nanoseconds) return false;
  plain.threads = plan_.threads;
  static_cast<CorrelationPlan&>(plan_) = plain;
  kernel_ = std::make_unique<FilterByFilter<T>>(engine.compile(plain, filters));
  return true;
}

template <class T>
std::string ChannelCorrelator<T>::usage() const {
  switch (kind_) {
    case Kind::bank:
      return "this correlator is a bank, which takes [B x N] to [B x F x lags]";
    case Kind::table:
      return "this correlator has a connection table, which takes [B x C x N] to [B x O x lags]";
    default:
      return "this correlator is for autocorrelation, which takes [B x N] to [B x lags]";
  }
}

template <class T>
Shape<3> ChannelCorrelator<T>::result_shape(Index items, int rank) const {
  if (rank != output_rank()) {
    fail(ErrorCode::shape_mismatch, "{}; ask for its {}", usage(),
         rank == 2 ? "channels_shape()" : "result_shape()");
  }
  return {items, table_.outputs(), plan_.outputs};
}

template <class T>
void ChannelCorrelator<T>::check_call(const AnyView& traces, const AnyView& results) const {
  if (traces.rank != input_rank() || results.rank != output_rank()) {
    fail(ErrorCode::shape_mismatch, "{}, but got traces of shape {} and an output of shape {}",
         usage(), describe(traces), describe(results));
  }
  if (traces.shape[traces.rank - 1] != plan_.samples) {
    fail(ErrorCode::shape_mismatch,
         "this correlator takes traces of shape [{}], but got a batch of shape {}; axis 0 is the "
         "batch, and samples come last",
         plan_.samples, describe(traces));
  }
  if (kind_ == Kind::table) check_inputs(table_, traces.shape[1]);
  const Shape<3> expected = result_shape(traces.shape[0], results.rank);
  if (expected != with_channels<T>(results).shape()) {
    fail(ErrorCode::shape_mismatch,
         "traces of shape {} give results of shape {} (lags {} to {}), but the output has shape {}",
         describe(traces),
         results.rank == 3 ? describe(expected.extents)
                           : describe(Shape<2>(expected[0], expected[2]).extents),
         lags_.first, lags_.last, describe(results));
  }
}

template <class T>
void ChannelCorrelator<T>::run(const Device& device, const Operand& traces,
                               const Operand& results) const {
  check_call(traces.view, results.view);
  if (byte_count(results.view) == 0) return;
  run_batch(device, {&traces, 1}, {&results, 1},
            [&](const Chunk& chunk) {
              kernel_->run(chunk.device, {with_channels<const T>(chunk.inputs[0]),
                                          with_channels<T>(chunk.outputs[0])});
            },
            {.in_tiles = true});
}

template <class T>
std::string ChannelCorrelator<T>::explain() const {
  const std::string channels =
      kind_ == Kind::autocorrelation
          ? "autocorrelation"
          : fmt::format("{} channels to {} through {} links", table_.inputs_read().size(),
                        table_.outputs(), table_.links.size());
  return fmt::format("{}; {}; {}", channels, describe(plan_), kernel_->describe());
}

template class ChannelCorrelator<float>;
template class ChannelCorrelator<double>;
template class ChannelCorrelator<std::complex<float>>;
template class ChannelCorrelator<std::complex<double>>;

}  // namespace lagwise::detail
