#include "cpu/correlation/transform_filter.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/filter_response.hpp"
#include "cpu/correlation/pass_schedule.hpp"

namespace lagwise::cpu {
namespace {

using namespace detail;

template <class T>
class TransformFilter final : public WindowFilter<T> {
 public:
  TransformFilter(const VectorCode<T>& code, const CorrelationPlan& plan, const Radices& radices,
                  std::span<const Filter> filters)
      : radices_(radices), cyclic_(plan.transform.cyclic), partitions_(plan.partitions) {
    SpectrumOrder order;
    schedule_ = schedule_passes(code, plan, radices, order);
    spectrum_size_ = 2 * std::ssize(order.entries);
    spectra_ = AlignedBuffer<T>(std::ssize(filters) * partitions_ * spectrum_size_);
    T* spectrum = spectra_.data();
    for (const Filter& filter : filters) {
      for (Index partition = 0; partition < partitions_; ++partition, spectrum += spectrum_size_) {
        scramble(filter_response(plan, filter, partition), order, code.rows.lanes, spectrum);
      }
    }
  }

  typename WindowFilter<T>::Needs needs() const override {
    return {schedule_.work, schedule_.prefetches, schedule_.leaves};
  }

  void apply(Index filter, Index partition, Index, PassOperands<T> operands) const override {
    operands.spectrum = spectra_.data() + (filter * partitions_ + partition) * spectrum_size_;
    for (const Pass<T>& pass : schedule_.passes) pass.run(pass, operands);
  }

  std::string describe() const override {
    return fmt::format("{} {}{}{}", cyclic_ ? "folds and radices" : "radices", radices_.outer,
                       radices_.middle.empty() ? "" : " x ", fmt::join(radices_.middle, " x "));
  }

 private:
  static void scramble(const std::vector<Complex>& response, const SpectrumOrder& order, int lanes,
                       T* spectrum) {
    for (Index first = 0; first < std::ssize(order.entries); first += lanes) {
      for (int lane = 0; lane < lanes; ++lane) {
        const Complex factor = response[order.entries[first + lane]] * order.scales[first + lane];
        spectrum[2 * first + lane] = static_cast<T>(factor.real());
        spectrum[2 * first + lanes + lane] = static_cast<T>(factor.imag());
      }
    }
  }

  Radices radices_;
  bool cyclic_;
  Index partitions_;
  PassSchedule<T> schedule_;
  Index spectrum_size_ = 0;
  AlignedBuffer<T> spectra_;
};

}  // namespace

template <class T>
std::unique_ptr<WindowFilter<T>> make_transform_filter(const VectorCode<T>& code,
                                                       const CorrelationPlan& plan,
                                                       const Radices& radices,
                                                       std::span<const Filter> filters) {
  return std::make_unique<TransformFilter<T>>(code, plan, radices, filters);
}

template std::unique_ptr<WindowFilter<float>> make_transform_filter(const VectorCode<float>&,
                                                                    const CorrelationPlan&,
                                                                    const Radices&,
                                                                    std::span<const Filter>);
template std::unique_ptr<WindowFilter<double>> make_transform_filter(const VectorCode<double>&,
                                                                     const CorrelationPlan&,
                                                                     const Radices&,
                                                                     std::span<const Filter>);

}  // namespace lagwise::cpu
