// The kernel of a Correlator of complex images.
#pragma once

#include "plan/image/image_rows.hpp"

namespace lagwise::detail {

template <class T>
class ComplexImageKernel final : public ImageKernel<T> {
 public:
  /// Keeps the filters on the device. Without any, each image is its own.
  ComplexImageKernel(const Device& device, const ImageGeometry& geometry,
                     const View<const T, 3>& filters, RowUse use)
      : rows_(device, geometry, use), filters_(device, filters) {}

  Method method() const { return rows_.plan().method; }

  void run(const Device& device, const ImageBatch<T>& batch) const override {
    const View<const T, 3> images = batch.images.transposed(0, 1)[0];
    const View<T, 4> channels = batch.results.transposed(0, 1);
    if (filters_.size() == 0) return rows_.run(device, {images, images, channels[0]});
    const auto filters = filters_.read(device);
    const Index items = images.shape(0), outputs = channels.shape(0);
    if (outputs == 1) {
      return rows_.run(device,
                       {images, filters, channels[0], batch.first_item, batch.items_per_filter});
    }
    // A bank. Each call costs a start, so they run along the shorter axis.
    const auto repeated = [&](Index item) {
      return View<const T, 3>::unchecked(images[item].data(),
                                         {outputs, images.shape(1), images.shape(2)},
                                         {0, images.stride(1), images.stride(2)}, images.memory());
    };
    for (Index i = 0; i < std::min(items, outputs); ++i) {
      if (outputs <= items) {
        rows_.run(device, {images, filters.slice(0, i, i + 1), channels[i]});
      } else {
        rows_.run(device, {repeated(i), filters, batch.results[i]});
      }
    }
  }

  std::string describe() const override { return "complex " + rows_.explain(); }

 private:
  ImageRows<T> rows_;
  Array<T, 3> filters_;
};

}  // namespace lagwise::detail
