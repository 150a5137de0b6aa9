#include "cpu/channels/engine.hpp"

#include "cpu/channels/channel_kernel.hpp"
#include "cpu/channels/template_kernel.hpp"

namespace lagwise::cpu {
namespace {

using namespace detail;

template <class T>
class Engine final : public ChannelEngine<T> {
 public:
  explicit Engine(InstructionSet set) : set_(set) {}

  PriceList price_list() const override {
    const TransformKit<T>& kit = TransformKit<T>::of(set_);
    const double lanes = kit.code.rows.lanes;
    return {kit.catalogue.transforms(), 0.8 / lanes, 1.5 / lanes, 0.33 / lanes};
  }

  std::unique_ptr<ChannelKernel<T>> compile(const ChannelPlan& plan, const CompactTable& compact,
                                            std::span<const Filter> filters) const override {
    return make_channel_kernel(TransformKit<T>::of(set_), plan, compact, filters);
  }

  PriceList matching_price_list() const override {
    PriceList prices = price_list();
    prices.lag_nanoseconds = kLoneLagNanoseconds;
    prices.tap_nanoseconds = kLoneTapNanoseconds;
    return prices;
  }

  std::unique_ptr<TemplateKernel<T>> compile_matcher(
      const CorrelationPlan& plan, std::span<const Filter> templates) const override {
    return make_template_kernel<T>(set_, plan, templates);
  }

 private:
  InstructionSet set_;
};

}  // namespace

template <class T>
std::unique_ptr<ChannelEngine<T>> make_channel_engine(InstructionSet set) {
  return std::make_unique<Engine<T>>(set);
}

template std::unique_ptr<ChannelEngine<float>> make_channel_engine(InstructionSet);
template std::unique_ptr<ChannelEngine<double>> make_channel_engine(InstructionSet);

}  // namespace lagwise::cpu
