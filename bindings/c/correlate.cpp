#include "core/fail.hpp"
#include "core/views/layout.hpp"
#include "handles.hpp"
#include "lagwise/image_correlator.hpp"
#include "lagwise/row_correlator.hpp"

using namespace lagwise;
using namespace lagwise::c;

namespace {

/// Which operands have an axis of channels: none, the results, or both.
enum class Channels { none, bank, layer };

template <class T, int Rank>
struct Correlation {
  Correlation on(const Device& device) const { return {correlator.on(device), channels}; }
  std::string explain() const { return correlator.explain(); }

  Correlator<T, Rank> correlator;
  Channels channels = Channels::none;
};

template <int Rank>
auto to_options(const lagwise_correlator_options* given) {
  const lagwise_correlator_options options = or_defaults(given);
  const Lags first_axis = to_lags(options.lags[0]);
  const Lags second_axis = to_lags(options.lags[1]);
  const Index items_per_filter = options.items_per_filter == 0 ? 1 : options.items_per_filter;
  std::conditional_t<Rank == 1, CorrelatorOptions, ImageOptions> converted{
      .operation = to_enum(options.operation, Operation::convolve, "an operation"),
      .circular = options.circular != 0,
      .scale = to_enum(options.scale, Scale::coefficient, "a scale"),
      .method = to_enum(options.method, Method::partitioned, "a method"),
      .longest_transform = options.longest_transform};
  if constexpr (Rank == 1) {
    if (second_axis != Lags::full()) {
      fail(ErrorCode::invalid_argument, "a trace has one axis, so leave the second lags as zeros");
    }
    converted.lags = first_axis;
    converted.traces_per_filter = items_per_filter;
  } else {
    converted.lags = {first_axis, second_axis};
    converted.images_per_filter = items_per_filter;
  }
  return converted;
}

/// Calls `work` with a zero of that type, and with `item` as a `Shape<1>` or a `Shape<2>`.
template <class Work>
void with_item(lagwise_type type, const lagwise_shape* item, const char* name, const Work& work) {
  const bool is_trace = extents_of(item, name, 1, 2).size() == 1;
  with_real_or_complex(type, "filters", [&](auto zero) {
    is_trace ? work(zero, to_shape<1>(item, name)) : work(zero, to_shape<2>(item, name));
  });
}

template <class T, int Rank>
lagwise_plan* hold(Correlator<T, Rank> correlator, Channels channels = Channels::none) {
  return new Held<Correlation<T, Rank>>(Rank == 1 ? "a correlator" : "a correlator of images",
                                        {std::move(correlator), channels});
}

/// Calls `work` with the plan, which has one of these ranks and any type of sample.
template <template <class, int> class Plan, int... Ranks, class Work>
void with_any_samples(const lagwise_plan* plan, const char* expected, const Work& work) {
  with_plan<Plan<float, Ranks>..., Plan<double, Ranks>..., Plan<std::complex<float>, Ranks>...,
            Plan<std::complex<double>, Ranks>...>(plan, expected, work);
}

template <class Work>
lagwise_status with_correlation(const lagwise_plan* plan, const Work& work) {
  return guarded([&] { with_any_samples<Correlation, 1, 2>(plan, "a correlator", work); });
}

template <class Work>
void with_traces(const lagwise_plan* plan, const Work& work) {
  with_any_samples<Correlation, 1>(plan, "a correlator of traces",
                                   [&](const auto& held) { work(held.correlator); });
}

constexpr const char* kRows = "a row correlator";
constexpr const char* kDelays = "a delay estimator";

template <class Work>
lagwise_status with_rows(const lagwise_plan* plan, const Work& work) {
  return guarded([&] { with_any_samples<RowCorrelator, 1, 2>(plan, kRows, work); });
}

lagwise_range lags_along(const ImageLags& both, int32_t axis, int rank) {
  check_range(axis, 0, rank - 1, "an axis");
  const Lags& window = axis == 0 ? both.rows : both.columns;
  return {window.first, window.last};
}

}  // namespace

lagwise_status lagwise_correlator_create(const lagwise_device* device, const lagwise_array* filters,
                                         const lagwise_shape* item,
                                         const lagwise_correlator_options* options,
                                         lagwise_plan** plan) {
  return guarded([&] {
    auto& made = cleared(plan, "plan");
    const Argument taps(filters, "filters");
    with_item(taps.type(), item, "item", [&]<class T, int Rank>(T, Shape<Rank> shape) {
      const auto build = [&](const auto& typed) {
        return Correlator<T, Rank>(to_device(device), typed, shape, to_options<Rank>(options));
      };
      made = hold(taps.rank() > Rank ? build(taps.as<T, Rank + 1>()) : build(taps.as<T, Rank>()));
    });
  });
}

lagwise_status lagwise_bank_create(const lagwise_device* device, const lagwise_array* filters,
                                   const lagwise_shape* item,
                                   const lagwise_correlator_options* options, lagwise_plan** plan) {
  return guarded([&] {
    auto& made = cleared(plan, "plan");
    const Argument taps(filters, "filters");
    with_item(taps.type(), item, "item", [&]<class T, int Rank>(T, Shape<Rank> shape) {
      made = hold(Correlator<T, Rank>::bank(to_device(device), taps.as<T, Rank + 1>(), shape,
                                            to_options<Rank>(options)),
                  Channels::bank);
    });
  });
}

lagwise_status lagwise_layer_create(const lagwise_device* device, const lagwise_array* filters,
                                    const lagwise_table* table, const lagwise_shape* item,
                                    const lagwise_correlator_options* options,
                                    lagwise_plan** plan) {
  return guarded([&] {
    auto& made = cleared(plan, "plan");
    const Argument taps(filters, "filters");
    const Ragged<Link, 2> links = to_table(table);
    with_item(taps.type(), item, "item", [&]<class T, int Rank>(T, Shape<Rank> shape) {
      made = hold(Correlator<T, Rank>(to_device(device), taps.as<T, Rank + 1>(), links, shape,
                                      to_options<Rank>(options)),
                  Channels::layer);
    });
  });
}

lagwise_status lagwise_autocorrelator_create(const lagwise_device* device, lagwise_type type,
                                             const lagwise_shape* item,
                                             const lagwise_correlator_options* options,
                                             lagwise_plan** plan) {
  return guarded([&] {
    auto& made = cleared(plan, "plan");
    with_item(type, item, "item", [&]<class T, int Rank>(T, Shape<Rank> shape) {
      made = hold(Correlator<T, Rank>::autocorrelation(to_device(device), shape,
                                                       to_options<Rank>(options)));
    });
  });
}

lagwise_status lagwise_correlate(const lagwise_plan* plan, const lagwise_array* items,
                                 const lagwise_array* results) {
  return with_correlation(plan, [&]<class T, int Rank>(const Correlation<T, Rank>& held) {
    const Argument input(items, "items");
    const Argument output(results, "results");
    if (held.channels == Channels::none) {
      held.correlator(input.as<T, Rank + 1>(), output.as<T, Rank + 1>());
    } else if (held.channels == Channels::bank) {
      held.correlator(input.as<T, Rank + 1>(), output.as<T, Rank + 2>());
    } else {
      held.correlator(input.as<T, Rank + 2>(), output.as<T, Rank + 2>());
    }
  });
}

lagwise_status lagwise_correlator_shape(const lagwise_plan* plan, int64_t items,
                                        lagwise_shape* results) {
  return with_correlation(plan, [&](const auto& held) {
    check_range(items, 0, detail::kMostElements, "a number of items");
    required(results, "results") =
        held.channels == Channels::none
            ? from_extents(held.correlator.result_shape(items).extents)
            : from_extents(held.correlator.channels_shape(items).extents);
  });
}

lagwise_status lagwise_correlator_lags(const lagwise_plan* plan, int32_t axis,
                                       lagwise_range* lags) {
  return with_correlation(plan, [&]<class T, int Rank>(const Correlation<T, Rank>& held) {
    required(lags, "lags") = lags_along(held.correlator.lags(), axis, Rank);
  });
}

lagwise_status lagwise_correlate_ragged(const lagwise_plan* plan, const lagwise_ragged* traces,
                                        lagwise_ragged** results) {
  return guarded([&] {
    auto& made = cleared(results, "results");
    with_traces(plan, [&]<class T>(const Correlator<T>& correlate) {
      made = new lagwise_ragged{correlate.device(), correlate(rows_of<T, 2>(traces, "traces"))};
    });
  });
}

lagwise_status lagwise_correlate_ragged_into(const lagwise_plan* plan, const lagwise_ragged* traces,
                                             lagwise_ragged* results) {
  return guarded([&] {
    with_traces(plan, [&]<class T>(const Correlator<T>& correlate) {
      correlate(rows_of<T, 2>(traces, "traces"), rows_of<T, 2>(results, "results"));
    });
  });
}

lagwise_status lagwise_row_correlator_create(const lagwise_device* device, lagwise_type type,
                                             const lagwise_shape* item, const lagwise_shape* filter,
                                             const lagwise_correlator_options* options,
                                             lagwise_plan** plan) {
  return guarded([&] {
    auto& made = cleared(plan, "plan");
    with_item(type, item, "item", [&]<class T, int Rank>(T, Shape<Rank> shape) {
      made = new Held(
          kRows, RowCorrelator<T, Rank>(to_device(device), shape, to_shape<Rank>(filter, "filter"),
                                        to_options<Rank>(options)));
    });
  });
}

lagwise_status lagwise_correlate_rows(const lagwise_plan* plan, const lagwise_array* items,
                                      const lagwise_array* filters, const lagwise_array* results) {
  return with_rows(plan, [&]<class T, int Rank>(const RowCorrelator<T, Rank>& correlate) {
    correlate(view<T, Rank + 1>(items, "items"), view<T, Rank + 1>(filters, "filters"),
              view<T, Rank + 1>(results, "results"));
  });
}

lagwise_status lagwise_row_correlator_lags(const lagwise_plan* plan, int32_t axis,
                                           lagwise_range* lags) {
  return with_rows(plan, [&]<class T, int Rank>(const RowCorrelator<T, Rank>& correlator) {
    required(lags, "lags") = lags_along(correlator.lags(), axis, Rank);
  });
}

lagwise_status lagwise_delay_estimator_create(const lagwise_device* device, lagwise_type type,
                                              int64_t samples, int64_t taps,
                                              const lagwise_delay_options* options,
                                              lagwise_plan** plan) {
  return guarded([&] {
    auto& made = cleared(plan, "plan");
    const lagwise_delay_options given = or_defaults(options);
    const DelayOptions converted{to_lags(given.lags), given.circular != 0, given.absolute != 0};
    with_precision(type, "traces", [&]<class T>(T) {
      made = new Held(kDelays, DelayEstimator<T>(to_device(device), {samples}, {taps}, converted));
    });
  });
}

lagwise_status lagwise_delay(const lagwise_plan* plan, const lagwise_array* traces,
                             const lagwise_array* filters, const lagwise_array* lags,
                             const lagwise_array* scores) {
  return guarded([&] {
    with_plan<DelayEstimator<float>, DelayEstimator<double>>(
        plan, kDelays, [&]<class T>(const DelayEstimator<T>& estimate) {
          estimate(view<T, 2>(traces, "traces"), view<T, 2>(filters, "filters"),
                   view<double, 1>(lags, "lags"), view<T, 1>(scores, "scores"));
        });
  });
}

lagwise_status lagwise_device_fastest(lagwise_type type, const lagwise_shape* batch,
                                      const lagwise_shape* filter,
                                      const lagwise_correlator_options* options,
                                      lagwise_device** device) {
  return guarded([&] {
    auto& made = cleared(device, "device");
    with_item(type, filter, "filter", [&]<class T, int Rank>(T, Shape<Rank> taps) {
      const auto fastest = [&](auto size) {
        return Correlator<T, Rank>::fastest_device(to_shape<Rank + 1>(batch, "batch"), size,
                                                   to_options<Rank>(options));
      };
      if constexpr (Rank == 1) {
        made = new lagwise_device{fastest(taps[0])};
      } else {
        made = new lagwise_device{fastest(taps)};
      }
    });
  });
}
