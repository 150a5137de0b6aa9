// A bank as plain correlations, for where those are the faster.
#pragma once

#include "core/channels/engine.hpp"

namespace lagwise::detail {

/// Saving the forward transforms is not always a gain: a GPU's plain kernel is faster at two
/// filters, and it has more transform lengths.
template <class T>
class FilterByFilter final : public ChannelKernel<T> {
 public:
  explicit FilterByFilter(std::unique_ptr<CorrelationKernel<T>> plain) : plain_(std::move(plain)) {}

  /// Each call costs a start, so they run along the shorter axis.
  void run(const Device& device, const ChannelBatch<T>& batch) const override {
    const View<const T, 2> traces = batch.traces.transposed(0, 1)[0];
    const Index items = traces.shape(0), filters = batch.results.shape(1);
    for (Index i = 0; i < std::min(items, filters); ++i) {
      if (filters <= items) {
        plain_->run(device, CorrelationBatch<T>{traces, batch.results.transposed(0, 1)[i],
                                                i * items, items});
      } else {
        const auto repeated = View<const T, 2>::unchecked(
            traces[i].data(), {filters, traces.shape(1)}, {0, traces.stride(1)}, traces.memory());
        plain_->run(device, CorrelationBatch<T>{repeated, batch.results[i]});
      }
    }
  }

  std::string describe() const override { return "filter by filter; " + plain_->describe(); }

 private:
  std::unique_ptr<CorrelationKernel<T>> plain_;
};

}  // namespace lagwise::detail
