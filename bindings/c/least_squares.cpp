// Deconvolution and matching filters.
#include "handles.hpp"
#include "lagwise/matching_filter.hpp"

using namespace lagwise;
using namespace lagwise::c;

namespace {

constexpr const char* kDeconvolver = "a deconvolver";
constexpr const char* kMatchingFilter = "a matching filter";

std::optional<DesignWindow> to_window(const lagwise_range* window) {
  if (window == nullptr) return std::nullopt;
  return DesignWindow{window->first, window->last};
}

template <class Work>
lagwise_status with_matching(const lagwise_plan* plan, const Work& work) {
  return guarded([&] {
    with_plan<MatchingFilter<float>, MatchingFilter<double>>(plan, kMatchingFilter, work);
  });
}

template <class T, int Rank = 3>
View<T, Rank> channels(const lagwise_array* array, const char* name) {
  return Argument(array, name).with_axis<T, Rank>(1);
}

std::optional<OutputStatus> to_statuses(const lagwise_array* statuses) {
  if (!Argument::is_given(statuses)) return std::nullopt;
  return channels<TraceStatus, 2>(statuses, "statuses");
}

}  // namespace

lagwise_status lagwise_deconvolver_create(const lagwise_device* device, lagwise_type type,
                                          int64_t length, int64_t gap, double prewhitening,
                                          const lagwise_range* window, lagwise_plan** plan) {
  return guarded([&] {
    auto& made = cleared(plan, "plan");
    const DeconOptions options{
        .gap = gap, .window = to_window(window), .prewhitening = prewhitening};
    with_precision(type, "type", [&]<class T>(T) {
      made = new Held(kDeconvolver, Deconvolver<T>(to_device(device), length, options));
    });
  });
}

lagwise_status lagwise_deconvolve(const lagwise_plan* plan, const lagwise_array* traces,
                                  const lagwise_array* results, const lagwise_array* statuses,
                                  const lagwise_array* operators) {
  return guarded([&] {
    DeconExtras extras;
    if (Argument::is_given(statuses)) extras.status = view<TraceStatus, 1>(statuses, "statuses");
    if (Argument::is_given(operators)) extras.operators = view<double, 2>(operators, "operators");
    with_plan<Deconvolver<float>, Deconvolver<double>>(
        plan, kDeconvolver, [&]<class T>(const Deconvolver<T>& deconvolve) {
          deconvolve(view<T, 2>(traces, "traces"), view<T, 2>(results, "results"), extras);
        });
  });
}

lagwise_status lagwise_matching_create(const lagwise_device* device, lagwise_type type,
                                       int64_t length, int64_t lag, double prewhitening,
                                       const lagwise_range* window, const lagwise_table* table,
                                       lagwise_plan** plan) {
  return guarded([&] {
    auto& made = cleared(plan, "plan");
    const Device& owner = to_device(device);
    const MatchingOptions options{
        .lag = lag, .window = to_window(window), .prewhitening = prewhitening};
    with_precision(type, "type", [&]<class T>(T) {
      made =
          new Held(kMatchingFilter,
                   table == nullptr ? MatchingFilter<T>(owner, length, options)
                                    : MatchingFilter<T>(owner, length, to_table(table), options));
    });
  });
}

lagwise_status lagwise_matching_design(const lagwise_plan* plan, const lagwise_array* inputs,
                                       const lagwise_array* desired, const lagwise_array* filters,
                                       const lagwise_array* statuses) {
  return with_matching(plan, [&]<class T>(const MatchingFilter<T>& matching) {
    matching.design(channels<T>(inputs, "inputs"), channels<T>(desired, "desired"),
                    channels<double>(filters, "filters"), to_statuses(statuses));
  });
}

lagwise_status lagwise_matching_apply(const lagwise_plan* plan, const lagwise_array* inputs,
                                      const lagwise_array* filters, const lagwise_array* matched) {
  return with_matching(plan, [&]<class T>(const MatchingFilter<T>& matching) {
    matching.apply(channels<T>(inputs, "inputs"), channels<double>(filters, "filters"),
                   channels<T>(matched, "matched"));
  });
}

lagwise_status lagwise_matching_subtract(const lagwise_plan* plan, const lagwise_array* inputs,
                                         const lagwise_array* desired,
                                         const lagwise_array* residuals,
                                         const lagwise_array* statuses,
                                         const lagwise_array* filters) {
  return with_matching(plan, [&]<class T>(const MatchingFilter<T>& matching) {
    MatchingExtras extras{.status = to_statuses(statuses)};
    if (Argument::is_given(filters)) extras.filters = channels<double>(filters, "filters");
    matching.subtract(channels<T>(inputs, "inputs"), channels<T>(desired, "desired"),
                      channels<T>(residuals, "residuals"), extras);
  });
}
