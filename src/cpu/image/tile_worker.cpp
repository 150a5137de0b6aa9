#include "cpu/image/tile_worker.hpp"

#include <utility>

#include "cpu/flush_denormals.hpp"

namespace lagwise::cpu {
namespace {

using namespace detail;

template <class T>
View<T, 2> part_of(const View<T, 2>& image, Shape<2> first, Shape<2> shape) {
  return View<T, 2>::unchecked(&image(first[0], first[1]), shape, image.strides());
}

template <class T>
void clear(const View<T, 2>& image, IndexRange rows, IndexRange columns) {
  if (columns.begin == columns.end) return;
  for (Index row = rows.begin; row < rows.end; ++row) {
    for (Index column = columns.begin; column < columns.end; ++column) image(row, column) = 0;
  }
}

}  // namespace

template <class T>
TileProgram<T>::TileProgram(const ImageCode<T>& routines, const ImagePlan& image_plan,
                            Connections connections, std::unique_ptr<TileFilter<T>> tile_filter,
                            std::span<const Filter> taps)
    : code(routines),
      plan(image_plan),
      compact(std::move(connections)),
      method(std::move(tile_filter)),
      needs(method->needs()),
      tiles(std::max<Index>(1, divide_up(plan.axes[0].lags, needs.hop[0])),
            std::max<Index>(1, divide_up(plan.axes[1].lags, needs.hop[1]))),
      filters(std::ssize(taps) * needs.filter) {
  Index used = needs.work;
  const auto take = [&](Index size) {
    return std::exchange(used, used + round_up(size, kCacheLineBytes / sizeof(T)));
  };
  scratch.inputs = take(std::ssize(compact.inputs) * needs.input);
  scratch.row = take(std::max(needs.window[1], ImageReader<T>::kNormColumns));
  scratch.block = take(ImageReader<T>::kNormRows * ImageReader<T>::kNormColumns);
  scratch.own_filter = take(plan.autocorrelation ? needs.filter : 0);
  scratch.end = used;

  const FlushDenormals mode;
  const Scratch work(needs.work * sizeof(T));
  T* next = filters.data();
  for (const Filter& filter : taps) {
    const std::vector<T> rounded(filter.taps.begin(), filter.taps.end());
    const View<const T, 2> view(rounded, {plan.axes[0].taps, plan.axes[1].taps});
    method->make_filter({code, view, false, nullptr}, 0, next, work.as<T>());
    next += needs.filter;
    exponents.push_back(filter.exponent);
    gains.push_back(gain_of<T>({1 / needs.factor, filter.exponent}));
  }
}

template <class T>
TileWorker<T>::TileWorker(const TileProgram<T>& program, const ImageBatch<T>& batch)
    : program_(program),
      batch_(batch),
      scratch_(program.scratch.end * sizeof(T)),
      space_{scratch_.as<T>()},
      slots_(program.compact.inputs.size()) {}

template <class T>
auto TileWorker<T>::place_of(Index tile) const -> TilePosition {
  const Shape<2> position(tile / program_.tiles[1], tile % program_.tiles[1]);
  TilePosition place;
  for (const int axis : {0, 1}) {
    const CorrelationProblem& problem = program_.plan.axes[axis];
    const Index first = position[axis] * program_.needs.hop[axis];
    const Index lags = std::min(program_.needs.hop[axis], problem.lags - first);
    // The plan's response_lag is not used: a lone window may as well hold its padding in front.
    Index start = problem.first_lag + first;
    if (problem.periodic) start = modulo(start, problem.samples);
    place.first_lag[axis] = first;
    place.lags[axis] = lags;
    place.window[axis] = {start,
                          start + std::min(lags + problem.taps - 1, program_.needs.window[axis])};
  }
  return place;
}

template <class T>
ImageReader<T> TileWorker<T>::reader_of(Index item, Index channel) const {
  return {program_.code, batch_.images[item][channel], program_.plan.axes[0].periodic,
          space_.work + program_.scratch.row};
}

// Whatever depends on the whole image: its norm, and the image as a filter.
template <class T>
void TileWorker<T>::study(Index item) {
  const ImagePlan& plan = program_.plan;
  if ((plan.norm_power == 0 && !plan.autocorrelation) || item == studied_item_) return;
  studied_item_ = item;
  const ImageReader<T> reader = reader_of(item, 0);
  const auto [peak, inverse_norm] = reader.measure(space_.work + program_.scratch.block);
  item_gain_ = {std::pow(inverse_norm.factor, plan.norm_power),
                inverse_norm.exponent * plan.norm_power};
  if (!plan.autocorrelation) return;
  const int exponent = exponent_of(peak);
  item_gain_.exponent += exponent;
  program_.method->make_filter(reader, exponent, space_.work + program_.scratch.own_filter,
                               space_.work);
}

// Without an exponent, takes the one that this window needs.
template <class T>
void TileWorker<T>::fill_slot(Index item, const TilePosition& place, Index input,
                              std::optional<int> exponent) {
  const ImageReader<T> reader = reader_of(item, program_.compact.inputs[input]);
  T* memory = space_.work + program_.scratch.inputs + input * program_.needs.input;
  const auto [tile, extent] = program_.method->landing(place.lags, memory, space_.work);
  const T peak = reader.load(place.window, exponent.value_or(0), tile, extent);
  if (!exponent) {
    exponent = safe_exponent(peak);
    if (*exponent != 0) reader.load(place.window, *exponent, tile, extent);
  }
  program_.method->make_input(reader.live_part(place.window)[1], place.lags, memory, space_);
  slots_[input] = {true, peak, *exponent};
}

template <class T>
void TileWorker<T>::compute(Index item, const TilePosition& place, std::span<const Link> links,
                            const View<T, 2>& to) {
  // The terms share the exponent of the loudest, so channels that are not linked have no say.
  T peak = 0;
  for (const Link link : links) {
    if (!slots_[link.input].loaded) fill_slot(item, place, link.input, std::nullopt);
    peak = std::max(peak, slots_[link.input].peak);
  }
  const int exponent = safe_exponent(peak);
  const bool own_filter = program_.plan.autocorrelation;
  const Index offset = batch_.filter_offset(item);
  terms_.clear();
  for (const Link link : links) {
    if (slots_[link.input].exponent != exponent) fill_slot(item, place, link.input, exponent);
    terms_.push_back(
        {space_.work + program_.scratch.inputs + link.input * program_.needs.input,
         own_filter ? space_.work + program_.scratch.own_filter
                    : program_.filters.data() + (offset + link.filter) * program_.needs.filter});
  }

  constexpr Index kBytes = sizeof(T);
  if (to.stride(1) == 1) {
    space_.target = {to.data(), to.shape(0), to.shape(1) * kBytes, to.stride(0) * kBytes};
  }
  const Tile<T> sum = program_.method->sum(terms_, place.lags, space_);
  const Index filter = offset + links[0].filter;
  if (exponent == 0 && !own_filter && program_.plan.norm_power == 0) {
    return store(sum, program_.gains[filter], to);
  }
  const int filter_exponent = own_filter ? 0 : program_.exponents[filter];
  store(sum,
        gain_of<T>({item_gain_.factor / program_.needs.factor,
                    item_gain_.exponent + exponent + filter_exponent}),
        to);
}

template <class T>
void TileWorker<T>::store(const Tile<T>& tile, Gain<T> gain, const View<T, 2>& to) const {
  const auto store_rows = program_.code.tiles.store;
  const IndexRange columns{0, to.shape(1)};
  if (to.stride(1) == 1) {
    return store_rows(tile, gain, {to.data(), to.stride(0), {0, to.shape(0)}, columns});
  }
  T* buffer = space_.work + program_.scratch.row;
  for (Index row = 0; row < to.shape(0); ++row) {
    store_rows(tile, gain, {buffer, 0, {row, row + 1}, columns});
    for (Index column = 0; column < columns.end; ++column) to(row, column) = buffer[column];
  }
}

template <class T>
void TileWorker<T>::clear_margins(const View<T, 2>& result) const {
  const auto& [y, x] = program_.plan.axes;
  const IndexRange rows{y.leading_zeros, y.leading_zeros + y.lags};
  clear(result, {0, rows.begin}, {0, x.outputs});
  clear(result, rows, {0, x.leading_zeros});
  clear(result, rows, {x.leading_zeros + x.lags, x.outputs});
  clear(result, {rows.end, y.outputs}, {0, x.outputs});
}

template <class T>
void TileWorker<T>::run(const TileJob& job, const TileJob& next) {
  const auto& [y, x] = program_.plan.axes;
  const TilePosition place = place_of(job.tile);
  study(job.item);
  std::ranges::fill(slots_, Slot{});
  if (slots_.size() == 1) {
    space_.source =
        reader_of(next.item, program_.compact.inputs[0]).walk(place_of(next.tile).window);
  }
  for (Index output = job.outputs.begin; output < job.outputs.end; ++output) {
    const View<T, 2> result = batch_.results[job.item][output];
    if (job.tile == 0) clear_margins(result);
    if (place.lags.size() == 0) continue;
    const View<T, 2> to = part_of(
        result, {y.leading_zeros + place.first_lag[0], x.leading_zeros + place.first_lag[1]},
        place.lags);
    const std::span<const Link> links = program_.compact.table.links_of(output);
    if (links.empty()) {
      clear(to, {0, place.lags[0]}, {0, place.lags[1]});
    } else {
      compute(job.item, place, links, to);
    }
  }
}

template struct TileProgram<float>;
template struct TileProgram<double>;
template class TileWorker<float>;
template class TileWorker<double>;

}  // namespace lagwise::cpu
