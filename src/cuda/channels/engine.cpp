#include "cuda/channels/engine.hpp"

#include <algorithm>

#include "cuda/channels/channel_kernel.hpp"
#include "cuda/channels/template_kernel.hpp"

namespace lagwise::cuda {
namespace {

using detail::Filter;
using detail::PriceList;

/// Size classes, and what the planner sees of them. Times are a Hopper card's: they only have to
/// rank the methods.
template <class Class>
class Catalogue {
 public:
  explicit Catalogue(std::vector<Class> classes) : classes_(std::move(classes)) {
    for (const Class& each : classes_) {
      transforms_.push_back({2 * each.size.points(), false, each.size.nanoseconds});
    }
  }

  std::span<const detail::Transform> transforms() const { return transforms_; }

  /// Null for the direct method.
  const Class* class_of(const detail::CorrelationPlan& plan) const {
    if (plan.method == Method::direct) return nullptr;
    return &*std::ranges::find(classes_, plan.transform.length,
                               [](const Class& each) { return 2 * each.size.points(); });
  }

 private:
  std::vector<Class> classes_;
  std::vector<detail::Transform> transforms_;
};

template <class T>
class Engine final : public detail::ChannelEngine<T> {
 public:
  explicit Engine(const Card& card) : workspace_(card) {}

  PriceList price_list() const override { return {channels_.transforms(), kProduct, 0.01, 0.001}; }

  std::unique_ptr<detail::ChannelKernel<T>> compile(
      const detail::ChannelPlan& plan, const detail::CompactTable& compact,
      std::span<const Filter> filters) const override {
    const CurrentDevice current(workspace_.card().ordinal);
    return make_channel_kernel(workspace_, channels_.class_of(plan), plan, compact, filters);
  }

  // The direct sum is priced to take templates of under about 10 samples. Their windows are often
  // nearly flat, and each such one would cost a transform.
  PriceList matching_price_list() const override {
    return {matchers_.transforms(), kProduct, 0, 0.00005 * sizeof(T)};
  }

  std::unique_ptr<detail::TemplateKernel<T>> compile_matcher(
      const detail::CorrelationPlan& plan, std::span<const Filter> templates) const override {
    const CurrentDevice current(workspace_.card().ordinal);
    return make_template_kernel(workspace_, matchers_.class_of(plan), plan, templates);
  }

 private:
  static constexpr double kProduct = 0.0003 * sizeof(T);

  Workspace workspace_;
  Catalogue<ChannelClass<T>> channels_{channel_classes<T>()};
  Catalogue<MatchClass<T>> matchers_{match_classes<T>()};
};

}  // namespace

template <class T>
std::unique_ptr<detail::ChannelEngine<T>> make_channel_engine(const Card& card) {
  return std::make_unique<Engine<T>>(card);
}

template std::unique_ptr<detail::ChannelEngine<float>> make_channel_engine(const Card&);
template std::unique_ptr<detail::ChannelEngine<double>> make_channel_engine(const Card&);

}  // namespace lagwise::cuda
