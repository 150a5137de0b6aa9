#include "plan/image/image_correlator.hpp"

#include <algorithm>
#include <limits>

#include "core/backend.hpp"
#include "core/fail.hpp"
#include "core/memory/run_batch.hpp"
#include "core/views/layout.hpp"
#include "plan/connections.hpp"
#include "plan/correlation/checks.hpp"
#include "plan/image/complex_kernel.hpp"
#include "plan/image/cost_model.hpp"

namespace lagwise::detail {
namespace {

Shape<2> last_two_axes(const AnyView& view) {
  return {view.shape[view.rank - 2], view.shape[view.rank - 1]};
}

template <class T>
View<T, 4> with_channels(const AnyView& view) {
  return view.rank == 4 ? view.as<T, 4>() : view.as<T, 3>().as_batch().transposed(0, 1);
}

}  // namespace

template <class T>
ImageCorrelator<T>::ImageCorrelator(const Device& device, Pairing pairing, const Operand& filters,
                                    Shape<2> image, const ImageOptions& options,
                                    const std::vector<std::vector<Link>>& table)
    : pairing_(pairing),
      geometry_(image, last_two_axes(filters.view), options),
      filter_count_(filters.view.rank == 2 ? 1 : filters.view.shape[0]) {
  if (filter_count_ == 0 || filter_count_ > std::numeric_limits<std::int32_t>::max()) {
    fail(filter_count_ == 0 ? ErrorCode::invalid_argument : ErrorCode::limit_exceeded,
         "expected at least one filter and fewer than 2^31, but got the shape {}",
         describe(filters.view));
  }
  if (pairing == Pairing::table) check_table(kIsComplex<T>, options.scale, "image");
  table_ = pairing == Pairing::table
               ? checked_connections(table, filter_count_)
               : Connections::bank(pairing == Pairing::bank ? filter_count_ : 1);

  const Shape<2> filter = geometry_.filter();
  std::vector<T> taps(filter_count_ * filter.size());
  const View<T, 3> copy(taps, {filter_count_, filter[0], filter[1]});
  read_to_host(device, filters, filters.view.rank == 2 ? AnyView(copy[0]) : AnyView(copy));
  compile(device, geometry_.problem(), copy);
}

template <class T>
ImageCorrelator<T>::ImageCorrelator(const Device& device, Shape<2> image,
                                    const ImageOptions& options)
    : pairing_(Pairing::autocorrelation),
      geometry_(image, image, options),
      table_(Connections::bank(1)) {
  compile(device, geometry_.autocorrelation_problem(), {});
}

template <class T>
void ImageCorrelator<T>::compile(const Device& device, ImageProblem problem,
                                 const View<const T, 3>& filters) {
  const ImageOptions& options = geometry_.options();
  if (pairing_ != Pairing::by_item && options.images_per_filter != 1) {
    fail(ErrorCode::invalid_argument, "{}, so images_per_filter must be 1, but it is {}", usage(),
         options.images_per_filter);
  }
  problem.inputs = std::ssize(table_.inputs_read());
  problem.links = std::ssize(table_.links);
  problem.outputs = table_.outputs();
  if constexpr (kIsComplex<T>) {
    auto kernel = std::make_unique<ComplexImageKernel<T>>(
        device, geometry_, filters,
        problem.autocorrelation ? RowUse::autocorrelation : RowUse::kept_filters);
    plan_ = {problem, kernel->method()};
    kernel_ = std::move(kernel);
  } else {
    std::vector<Filter> reduced;
    for (Index f = 0; f < filters.shape(0); ++f) {
      const T* taps = filters[f].data();
      reduced.push_back(geometry_.reduce_filter({taps, taps + filters[f].size()}));
    }
    Connections renumbered = table_;
    if (pairing_ == Pairing::table) share_exponents(renumbered, reduced);
    const ImageEngine<T>& engine = *device.backend().engines<T>().images;
    plan_ = choose_image_plan(problem, engine, options);
    kernel_ = engine.compile(plan_, renumbered, reduced);
  }
}

template <class T>
std::string ImageCorrelator<T>::usage() const {
  switch (pairing_) {
    case Pairing::bank:
      return "this correlator is a bank, which takes [B x H x W] to [B x F x h x w]";
    case Pairing::table:
      return "this correlator has a connection table, which takes [B x C x H x W] to "
             "[B x O x h x w]";
    default:
      return "this correlator has no bank or table, and takes [B x H x W] to [B x h x w]";
  }
}

template <class T>
Shape<4> ImageCorrelator<T>::result_shape(Index items, int rank) const {
  if (rank != output_rank()) {
    fail(ErrorCode::shape_mismatch, "{}; ask for its {}", usage(),
         rank == 3 ? "channels_shape()" : "result_shape()");
  }
  const Index group = geometry_.options().images_per_filter;
  if (filter_for_each_item() && items > 1 &&
      (items % filter_count_ != 0 || items / filter_count_ != group)) {
    fail(ErrorCode::shape_mismatch,
         "images of shape [{} x {} x {}] do not go with filters of shape [{} x {} x {}]; expected "
         "one image, or images_per_filter ({}) for each filter. For every filter on every image, "
         "build a bank",
         items, geometry_.image()[0], geometry_.image()[1], filter_count_, geometry_.filter()[0],
         geometry_.filter()[1], group);
  }
  return {filter_for_each_item() && items == 1 ? filter_count_ : items, table_.outputs(),
          plan_.axes[0].outputs, plan_.axes[1].outputs};
}

template <class T>
void ImageCorrelator<T>::check_call(const AnyView& images, const AnyView& results) const {
  if (images.rank != input_rank() || results.rank != output_rank()) {
    fail(ErrorCode::shape_mismatch, "{}, but got images of shape {} and an output of shape {}",
         usage(), describe(images), describe(results));
  }
  if (last_two_axes(images) != geometry_.image()) {
    fail(ErrorCode::shape_mismatch,
         "this correlator takes images of shape {}, but got a batch of shape {}; axis 0 is the "
         "batch, and rows and columns come last",
         describe(geometry_.image().extents), describe(images));
  }
  if (pairing_ == Pairing::table) check_inputs(table_, images.shape[1]);
  const Shape<4> expected = result_shape(images.shape[0], results.rank);
  if (expected != with_channels<T>(results).shape()) {
    const auto [rows, columns] = lags();
    fail(ErrorCode::shape_mismatch,
         "images of shape {} give results of shape {} (lags {} to {} by {} to {}), but the output "
         "has shape {}",
         describe(images),
         results.rank == 4 ? describe(expected.extents)
                           : describe(Shape<3>(expected[0], expected[2], expected[3]).extents),
         rows.first, rows.last, columns.first, columns.last, describe(results));
  }
}

template <class T>
void ImageCorrelator<T>::run(const Device& device, Operand images, const Operand& results) const {
  check_call(images.view, results.view);
  if (byte_count(results.view) == 0) return;

  const Index items = results.view.shape[0];
  Index items_per_filter = filter_for_each_item() ? geometry_.options().images_per_filter : items;
  if (images.view.shape[0] != items) {  // one image for every filter
    images.view.shape[0] = items;
    images.view.strides[0] = 0;
    items_per_filter = 1;
  }
  run_batch(device, {&images, 1}, {&results, 1}, [&](const Chunk& chunk) {
    kernel_->run(chunk.device,
                 {with_channels<const T>(chunk.inputs[0]), with_channels<T>(chunk.outputs[0]),
                  chunk.first_item, items_per_filter});
  });
}

template <class T>
std::string ImageCorrelator<T>::explain() const {
  const std::string channels = output_rank() == 3
                                   ? ""
                                   : fmt::format("{} channels to {} through {} links; ",
                                                 plan_.inputs, plan_.outputs, plan_.links);
  if (kIsComplex<T>) return channels + kernel_->describe();
  return fmt::format("{}{}; {}", channels, describe(plan_), kernel_->describe());
}

template class ImageCorrelator<float>;
template class ImageCorrelator<double>;
template class ImageCorrelator<std::complex<float>>;
template class ImageCorrelator<std::complex<double>>;

}  // namespace lagwise::detail
