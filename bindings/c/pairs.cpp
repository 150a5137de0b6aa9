#include "core/fail.hpp"
#include "core/memory/run_batch.hpp"
#include "handles.hpp"
#include "lagwise/pair_correlator.hpp"

using namespace lagwise;
using namespace lagwise::c;

namespace {

constexpr const char* kKind = "a pair correlator";

template <class Work>
lagwise_status with_pairs(const lagwise_plan* plan, const Work& work) {
  return guarded(
      [&] { with_plan<PairCorrelator<float>, PairCorrelator<double>>(plan, kKind, work); });
}

PairOptions to_options(const lagwise_pair_options& given) {
  PairOptions options{.lags = to_lags(given.lags),
                      .demean = given.demean != 0,
                      .taper = given.taper,
                      .one_bit = given.one_bit != 0,
                      .whiten = given.whiten,
                      .interval = given.interval};
  if (given.whiten_floor != 0) options.whiten_floor = given.whiten_floor;
  if (std::ranges::count(given.band, 0.0) < 4) options.band = std::to_array(given.band);
  if (given.scratch_bytes != 0) options.scratch_bytes = given.scratch_bytes;
  return options;
}

std::vector<ChannelPair> to_pairs(const Device& device, const View<Index, 2>& given) {
  if (given.shape(1) != 2) {
    fail(ErrorCode::shape_mismatch, "pairs: expected the shape [P x 2], but got [{} x {}]",
         given.shape(0), given.shape(1));
  }
  std::vector<Index> channels(given.size());
  detail::read_to_host(device, {given}, View<Index, 2>(channels, given.shape()));
  std::vector<ChannelPair> pairs(given.shape(0));
  for (Index i = 0; i < given.shape(0); ++i) pairs[i] = {channels[2 * i], channels[2 * i + 1]};
  return pairs;
}

lagwise_status stack(const lagwise_plan* plan, const lagwise_array* windows,
                     const lagwise_array* results, const lagwise_array* counts, bool adds) {
  return with_pairs(plan, [&]<class T>(const PairCorrelator<T>& correlator) {
    typename PairCorrelator<T>::Counts wanted;
    if (Argument::is_given(counts)) wanted = view<Index, 1>(counts, "counts");
    (correlator.*(adds ? &PairCorrelator<T>::add : &PairCorrelator<T>::operator()))(
        view<T, 3>(windows, "windows"), view<T, 2>(results, "results"), wanted);
  });
}

}  // namespace

lagwise_status lagwise_pair_correlator_create(const lagwise_device* device, lagwise_type type,
                                              int64_t samples, const lagwise_array* pairs,
                                              const lagwise_pair_options* options,
                                              lagwise_plan** plan) {
  return guarded([&] {
    auto& made = cleared(plan, "plan");
    const Device& place = to_device(device);
    const PairOptions converted = to_options(or_defaults(options));
    with_precision(type, "windows", [&]<class T>(T) {
      made = new Held(
          kKind, Argument::is_given(pairs)
                     ? PairCorrelator<T>(place, {samples},
                                         to_pairs(place, view<Index, 2>(pairs, "pairs")), converted)
                     : PairCorrelator<T>(place, {samples}, AllPairs(), converted));
    });
  });
}

lagwise_status lagwise_correlate_pairs(const lagwise_plan* plan, const lagwise_array* windows,
                                       const lagwise_array* results, const lagwise_array* counts) {
  return stack(plan, windows, results, counts, false);
}

lagwise_status lagwise_add_pairs(const lagwise_plan* plan, const lagwise_array* windows,
                                 const lagwise_array* results, const lagwise_array* counts) {
  return stack(plan, windows, results, counts, true);
}

lagwise_status lagwise_pair_correlator_shape(const lagwise_plan* plan, int64_t channels,
                                             lagwise_shape* results) {
  return with_pairs(plan, [&](const auto& correlator) {
    required(results, "results") = from_extents(correlator.result_shape(channels).extents);
  });
}

lagwise_status lagwise_pair_correlator_lags(const lagwise_plan* plan, lagwise_range* lags,
                                            int64_t* transform_length) {
  return with_pairs(plan, [&](const auto& correlator) {
    required(lags, "lags") = {correlator.lags().first, correlator.lags().last};
    if (transform_length != nullptr) *transform_length = correlator.transform_length();
  });
}
