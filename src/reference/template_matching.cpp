#include "reference/template_matching.hpp"

#include <algorithm>
#include <numeric>

namespace lagwise::reference {
namespace {

using namespace detail;

template <class T>
class Kernel final : public TemplateKernel<T> {
 public:
  explicit Kernel(std::span<const Filter> templates)
      : templates_(templates.begin(), templates.end()) {}

  void score(const Device&, const View<const T, 2>& records,
             const View<T, 3>& scores) const override {
    for_each_score(records, [&](Index record, Index filter, Index lag, T score) {
      scores(record, filter, lag) = score;
    });
  }

  // Every lag is computed on its own, so every one above the threshold is a candidate.
  std::optional<std::vector<Candidate<T>>> search(const Device&, const View<const T, 2>& records,
                                                  PeakRule<T> rule, Index most) const override {
    std::vector<Candidate<T>> found;
    for_each_score(records, [&](Index record, Index filter, Index lag, T score) {
      if (rule.height(score) > rule.threshold && std::ssize(found) <= most) {
        found.push_back({record * std::ssize(templates_) + filter, lag, score, false});
      }
    });
    if (std::ssize(found) > most) return std::nullopt;
    return found;
  }

  std::string describe() const override { return "summed in float64"; }

 private:
  template <class Take>
  void for_each_score(const View<const T, 2>& records, Take take) const {
    const Index taps = std::ssize(templates_[0].taps);
    std::vector<double> window(taps);
    for (Index record = 0; record < records.shape(0); ++record) {
      for (Index lag = 0; lag + taps <= records.shape(1); ++lag) {
        for (Index j = 0; j < taps; ++j) window[j] = records(record, lag + j);
        standardise(window);
        for (Index filter = 0; filter < std::ssize(templates_); ++filter) {
          const double sum = std::inner_product(window.begin(), window.end(),
                                                templates_[filter].taps.begin(), 0.0);
          take(record, filter, lag, static_cast<T>(std::clamp(sum, -1.0, 1.0)));
        }
      }
    }
  }

  std::vector<Filter> templates_;
};

}  // namespace

template <class T>
std::unique_ptr<TemplateKernel<T>> make_template_kernel(std::span<const Filter> templates) {
  return std::make_unique<Kernel<T>>(templates);
}

template decltype(make_template_kernel<float>) make_template_kernel<float>;
template decltype(make_template_kernel<double>) make_template_kernel<double>;

}  // namespace lagwise::reference
