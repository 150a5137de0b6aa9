#include "core/views/layout.hpp"
#include "handles.hpp"
#include "lagwise/network_matcher.hpp"

using namespace lagwise;
using namespace lagwise::c;

namespace {

constexpr const char* kKind = "a template matcher";
constexpr const char* kNetwork = "a network matcher";

template <class Work>
void with_matcher(const lagwise_plan* plan, const Work& work) {
  with_plan<TemplateMatcher<float>, TemplateMatcher<double>>(plan, kKind, work);
}

template <class Work>
void with_network(const lagwise_plan* plan, const Work& work) {
  with_plan<NetworkMatcher<float>, NetworkMatcher<double>>(plan, kNetwork, work);
}

PeakOptions to_options(const lagwise_peak_options& options) {
  PeakOptions converted{.absolute = options.absolute != 0};
  if (options.separation != 0) converted.separation = options.separation;
  if (options.most != 0) converted.most = options.most;
  return converted;
}

}  // namespace

lagwise_status lagwise_matcher_create(const lagwise_device* device, const lagwise_array* templates,
                                      int64_t record_samples, lagwise_plan** plan) {
  return guarded([&] {
    auto& made = cleared(plan, "plan");
    const Argument rows(templates, "templates");
    with_precision(rows.type(), "templates", [&]<class T>(T) {
      made = new Held(
          kKind, TemplateMatcher<T>(to_device(device), rows.with_axis<T, 2>(0), {record_samples}));
    });
  });
}

lagwise_status lagwise_match(const lagwise_plan* plan, const lagwise_array* records,
                             const lagwise_array* scores) {
  return guarded([&] {
    with_matcher(plan, [&]<class T>(const TemplateMatcher<T>& match) {
      match(view<T, 2>(records, "records"), view<T, 3>(scores, "scores"));
    });
  });
}

lagwise_status lagwise_matcher_shape(const lagwise_plan* plan, int64_t records,
                                     lagwise_shape* scores) {
  return guarded([&] {
    check_range(records, 0, detail::kMostElements, "a number of records");
    with_matcher(plan, [&](const auto& match) {
      required(scores, "scores") = from_extents(match.result_shape(records).extents);
    });
  });
}

lagwise_status lagwise_find_peaks(const lagwise_plan* plan, const lagwise_array* records,
                                  double threshold, const lagwise_peak_options* options,
                                  lagwise_peak** peaks, size_t* count) {
  return guarded([&] {
    auto& made = cleared(peaks, "peaks");
    required(count, "count") = 0;
    with_matcher(plan, [&]<class T>(const TemplateMatcher<T>& match) {
      const std::vector<Peak<T>> found =
          match.peaks(view<T, 2>(records, "records"), threshold, to_options(or_defaults(options)));
      made = new lagwise_peak[found.size()];
      std::ranges::transform(found, made, [](const Peak<T>& peak) {
        return lagwise_peak{peak.record, peak.filter, peak.lag, peak.score};
      });
      *count = found.size();
    });
  });
}

void lagwise_peaks_destroy(lagwise_peak* peaks) { delete[] peaks; }

lagwise_status lagwise_network_matcher_create(const lagwise_device* device,
                                              const lagwise_array* templates,
                                              const lagwise_array* moveouts, int64_t record_samples,
                                              const lagwise_array* weights, lagwise_plan** plan) {
  return guarded([&] {
    auto& made = cleared(plan, "plan");
    const Argument waveforms(templates, "templates");
    with_precision(waveforms.type(), "templates", [&]<class T>(T) {
      std::optional<Input<T, 2>> shares;
      if (Argument::is_given(weights)) shares = view<T, 2>(weights, "weights");
      made = new Held(kNetwork, NetworkMatcher<T>(to_device(device), waveforms.as<T, 3>(),
                                                  view<Index, 2>(moveouts, "moveouts"),
                                                  {record_samples}, shares));
    });
  });
}

lagwise_status lagwise_match_network(const lagwise_plan* plan, const lagwise_array* record,
                                     const lagwise_array* scores) {
  return guarded([&] {
    with_network(plan, [&]<class T>(const NetworkMatcher<T>& match) {
      match(view<T, 2>(record, "record"), view<T, 2>(scores, "scores"));
    });
  });
}

lagwise_status lagwise_network_matcher_shape(const lagwise_plan* plan, lagwise_shape* scores) {
  return guarded([&] {
    with_network(plan, [&](const auto& match) {
      required(scores, "scores") = from_extents(match.result_shape().extents);
    });
  });
}

lagwise_status lagwise_find_network_peaks(const lagwise_plan* plan, const lagwise_array* record,
                                          double threshold, const lagwise_peak_options* options,
                                          lagwise_detection** detections, size_t* count) {
  return guarded([&] {
    auto& made = cleared(detections, "detections");
    required(count, "count") = 0;
    with_network(plan, [&]<class T>(const NetworkMatcher<T>& match) {
      const std::vector<Detection<T>> found =
          match.peaks(view<T, 2>(record, "record"), threshold, to_options(or_defaults(options)));
      made = new lagwise_detection[found.size()];
      std::ranges::transform(found, made, [](const Detection<T>& peak) {
        return lagwise_detection{peak.filter, peak.lag, peak.score, peak.deviations};
      });
      *count = found.size();
    });
  });
}

void lagwise_detections_destroy(lagwise_detection* detections) { delete[] detections; }
