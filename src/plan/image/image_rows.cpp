#include "plan/image/image_rows.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/backend.hpp"
#include "core/memory/device_scratch.hpp"
#include "core/threads/parallel.hpp"
#include "core/views/layout.hpp"
#include "plan/correlation/checks.hpp"

namespace lagwise::detail {
namespace {

// A core's chunk stays in its cache, unless a longer one saves transforms of a shared filter. A
// GPU's has to fill the card.
constexpr Index kCoreChunkBytes = 256 << 10;
constexpr Index kSharingChunkBytes = 4 << 20;
constexpr Index kSharingItems = 16;
constexpr Index kGpuChunkBytes = 128 << 20;

constexpr Index kAlignedElements = 16;

template <class T>
bool has_pitch(const View<T, 3>& items, Index pitch) {
  return items.shape(1) == 1 || items.stride(1) == pitch * items.stride(2);
}

template <class T>
View<T, 3> with_pitch(T* data, Shape<3> shape, Index item_stride, Index pitch, Memory memory) {
  return View<T, 3>::unchecked(data, shape, {item_stride, pitch, 1}, memory);
}

// `count` traces that start where the items do. A single item is repeated.
template <class T>
auto as_traces(const View<T, 3>& items, Index count, Index samples) {
  return real_parts(View<T, 2>::unchecked(
      items.data(), {count, samples},
      {items.shape(0) < count ? 0 : items.stride(0), items.stride(2)}, items.memory()));
}

}  // namespace

FlatLayout::FlatLayout(const ImageGeometry& geometry) {
  const ImageOptions& given = geometry.options();
  const Shape<2> image = geometry.image(), filter = geometry.filter();
  const ImageProblem problem = geometry.untrimmed_problem();
  const auto& [y, x] = problem.axes;
  lags = {y.lags, x.lags};
  if (given.circular) lags = {std::min(y.lags, image[0]), std::min(x.lags, image[1])};
  leading_zeros = {y.leading_zeros, x.leading_zeros};

  Index first_column = x.first_lag;
  if (given.circular && 2 * first_column > image[1]) {
    margin = image[1] - first_column;
    first_column = 0;
  }
  pitch = std::max({margin + image[1] - std::min<Index>(first_column, 0), filter[1],
                    first_column + lags[1] + filter[1] - 1});
  checked_size(Shape<2>(std::max({image[0], filter[0], lags[0]}), pitch).extents);
  samples = given.circular ? image[0] * pitch : span(image);

  const bool convolves = given.operation == Operation::convolve;
  const Index first = y.first_lag * pitch + first_column + (convolves ? span(filter) - 1 : 0);
  const Index beyond = samples + span(filter);
  const Index side = std::min(given.longest_transform, Index{1} << 18);
  options = {.lags = lags.size() > 0 ? Lags(first, first + span(lags) - 1) : Lags(beyond, beyond),
             .operation = given.operation,
             .circular = given.circular,
             .scale = pitch > image[1] && given.circular && given.scale == Scale::coefficient
                          ? Scale::norm
                          : given.scale,
             .method = given.method,
             .longest_transform = side * side};
  check_correlation(samples, span(filter), options);
}

Reach::Reach(const ImageGeometry& whole, RowUse use) : geometry(whole) {
  ImageOptions options = whole.options();
  const ImageProblem trimmed = whole.problem(), untrimmed = whole.untrimmed_problem();
  const bool crops = !options.circular && use != RowUse::autocorrelation &&
                     trimmed.axes[0].lags > 0 && trimmed.axes[1].lags > 0;
  const bool convolves = options.operation == Operation::convolve;
  Lags lags[] = {whole.lags().rows, whole.lags().columns};
  for (const int axis : {0, 1}) {
    const CorrelationProblem& read = trimmed.axes[axis];
    const Index samples = whole.image()[axis], taps = whole.filter()[axis];
    image[axis] = {0, samples};
    filter[axis] = {0, taps};
    if (crops && options.scale != Scale::coefficient) {
      image[axis] = {std::max<Index>(0, read.first_lag), std::min(samples, read.sample_end())};
    }
    if (crops && options.scale == Scale::none) {
      const Index skipped = read.first_lag - untrimmed.axes[axis].first_lag;
      const Index first = convolves ? taps - skipped - read.taps : skipped;
      filter[axis] = {first, first + read.taps};
    }
    const Index shift = image[axis].begin + (convolves ? 1 : -1) * filter[axis].begin;
    lags[axis] = {lags[axis].first - shift, lags[axis].last - shift};
  }
  if (!crops) return;
  options.lags = {lags[0], lags[1]};
  const auto shape_of = [](const IndexRange(&part)[2]) {
    return Shape<2>(part[0].end - part[0].begin, part[1].end - part[1].begin);
  };
  geometry = {shape_of(image), shape_of(filter), options};
}

template <class T>
ImageRows<T>::ImageRows(const Device& device, const ImageGeometry& geometry, RowUse use)
    : geometry_(geometry),
      reach_(geometry, use),
      layout_(reach_.geometry),
      trace_is_filter_(use == RowUse::autocorrelation && !layout_.options.circular),
      rows_(device, layout_.samples, layout_.span(reach_.geometry.filter()), layout_.options,
            use == RowUse::autocorrelation && !trace_is_filter_ ? RowUse::pairs : use) {
  if (layout_.options.scale == geometry.options().scale) return;
  unit_norm_ = std::make_unique<CompiledRows<T>>(
      device, geometry.image().size(), 1,
      CorrelatorOptions{.scale = Scale::coefficient, .method = Method::direct});
  const T one[] = {1};
  one_ = Array<T, 2>(device, View<const T, 2>(one, {1, 1}));
}

template <class T>
auto ImageRows<T>::room_for(const Batch& batch) const -> Room {
  const Index pitch = layout_.pitch;
  const auto room = [&](const auto& items, bool is_flat) {
    return is_flat && has_pitch(items, pitch) ? 0
                                              : round_up(items.shape(1) * pitch, kAlignedElements);
  };
  const auto fills_pitch = [&](const auto& items) { return items.shape(2) == pitch; };
  const bool all_live = layout_.lags == Shape<2>(batch.results.shape(1), batch.results.shape(2));
  return {room(batch.images, fills_pitch(batch.images)),
          unit_norm_ ? round_up(geometry_.image().size(), kAlignedElements) : 0,
          trace_is_filter_ ? 0 : room(batch.filters, fills_pitch(batch.filters)),
          all_live && fills_pitch(batch.results) && has_pitch(batch.results, pitch)
              ? 0
              : round_up(layout_.lags[0] * pitch, kAlignedElements)};
}

template <class T>
void ImageRows<T>::run(const Device& device, Batch batch) const {
  const Index items = batch.results.shape(0);
  if (layout_.lags.size() == 0) {
    const auto nothing = batch.results.slice(1, 0, 0).slice(2, 0, 0);
    return device.backend().pad(device, {nothing, batch.results});
  }
  for (const int axis : {0, 1}) {
    const IndexRange image = reach_.image[axis], filter = reach_.filter[axis];
    batch.images = batch.images.slice(axis + 1, image.begin, image.end);
    batch.filters = batch.filters.slice(axis + 1, filter.begin, filter.end);
  }
  const bool one_image = batch.images.stride(0) == 0;
  const bool one_filter = batch.filters.stride(0) == 0 || batch.filters.shape(0) == 1;
  if (one_filter) {
    batch.first_item = 0;
    batch.items_per_filter = items;
  }
  const Room room = room_for(batch);
  const auto bytes_for = [&](Index count) -> Index {
    const Index filters = one_filter ? 1 : divide_up(count - 1, batch.items_per_filter) + 1;
    return sizeof(T) * ((one_image ? 1 : count) * (room.image + room.unit_image) +
                        filters * room.filter + count * room.lags);
  };
  const Index item_bytes = std::max<Index>(1, bytes_for(2) - bytes_for(1));
  Index chunk = kGpuChunkBytes / item_bytes;
  if (device.memory().is_host()) {
    chunk = std::max(kCoreChunkBytes / item_bytes, std::min({batch.items_per_filter, kSharingItems,
                                                             kSharingChunkBytes / item_bytes}));
  }
  chunk = std::clamp<Index>(chunk, 1, items);

  // Threads take a chunk each. If those are too few, they work on every chunk together.
  const Index chunks = divide_up(items, chunk);
  const int workers = chunks >= 2 * workers_for(device) ? workers_for(device) : 1;
  const Device own = with_threads(device, workers > 1 ? 1 : device.threads());
  RangeQueue queue(workers, chunks, 1);
  const auto take_chunks = [&] {
    const Block scratch = device.backend().scratch(own, bytes_for(chunk));
    while (const auto range = queue.take()) {
      for (Index begin = range->begin * chunk; begin < range->end * chunk; begin += chunk) {
        const Index end = std::min(begin + chunk, items), each = batch.items_per_filter;
        const Index first = batch.first_item + begin, last = batch.first_item + end - 1;
        run_chunk(own,
                  {batch.images.slice(0, begin, one_image ? begin + 1 : end),
                   batch.filters.slice(0, first / each, last / each + 1),
                   batch.results.slice(0, begin, end), first % each, each},
                  room, reinterpret_cast<T*>(scratch.get()));
      }
    }
  };
  run_workers(queue.threads(), std::cref(take_chunks));
}

template <class T>
void ImageRows<T>::run_chunk(const Device& device, const Batch& chunk, const Room& room,
                             T* scratch) const {
  const Index items = chunk.results.shape(0), pitch = layout_.pitch;
  const auto take = [&](Index count, Index rows, Index each) {
    return with_pitch(std::exchange(scratch, scratch + count * each), {count, rows, pitch}, each,
                      pitch, device.memory());
  };
  const Fill fill = layout_.options.circular ? Fill::wrap : Fill::zero;
  View<const T, 3> images = chunk.images, filters = chunk.filters;
  if (room.image > 0) {
    const View<T, 3> laid = take(images.shape(0), images.shape(1), room.image);
    if (unit_norm_) {
      images = to_unit_norm(device, images, laid.data(),
                            take(images.shape(0), 0, room.unit_image).data());
    }
    device.backend().pad(device, {images, laid, {0, 0, layout_.margin}, fill});
    images = laid;
  }
  if (trace_is_filter_) filters = images;
  if (room.filter > 0) {
    const View<T, 3> laid = take(filters.shape(0), filters.shape(1), room.filter);
    device.backend().pad(device, {filters, laid});
    filters = laid;
  }
  const View<T, 3> lags = room.lags > 0 ? take(items, layout_.lags[0], room.lags) : chunk.results;
  const Index filter_count = (chunk.first_item + items - 1) / chunk.items_per_filter + 1;
  rows_.kernel().run(device,
                     RowBatch<PartOf<T>>{as_traces(images, items, layout_.samples),
                                         as_traces(filters, filter_count, rows_.filter_samples()),
                                         as_traces(lags, items, layout_.span(layout_.lags)),
                                         chunk.first_item, chunk.items_per_filter});
  if (room.lags == 0) return;
  device.backend().pad(device, {lags.slice(2, 0, layout_.lags[1]),
                                chunk.results,
                                {0, layout_.leading_zeros[0], layout_.leading_zeros[1]},
                                fill});
}

template <class T>
View<const T, 3> ImageRows<T>::to_unit_norm(const Device& device, const View<const T, 3>& images,
                                            T* packed, T* scaled) const {
  const Index count = images.shape(0), pixels = geometry_.image().size();
  const View<T, 3> from =
      with_pitch(packed, images.shape(), pixels, images.shape(2), device.memory());
  const View<T, 3> to =
      with_pitch(scaled, images.shape(), pixels, images.shape(2), device.memory());
  device.backend().pad(device, {images, from});
  const auto one = one_.read(device);
  unit_norm_->kernel().run(
      device, RowBatch<PartOf<T>>{as_traces(from, count, pixels), real_parts(one.view()),
                                  as_traces(to, count, pixels), 0, count});
  return to;
}

template <class T>
std::string ImageRows<T>::explain() const {
  return fmt::format("images as traces, {} samples to a row; {}", layout_.pitch, rows_.explain());
}

template class ImageRows<float>;
template class ImageRows<double>;
template class ImageRows<std::complex<float>>;
template class ImageRows<std::complex<double>>;

}  // namespace lagwise::detail
