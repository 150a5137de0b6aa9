#include "cpu/correlation/transform_filter.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/correlation/filter_response.hpp"

namespace lagwise::cpu {
namespace {

using namespace detail;

template <class T>
TransformKit<T> make_kit(InstructionSet set) {
  const VectorCode<T> code{outer_passes<T>(set), inner_passes<T>(set), row_routines<T>(set)};
  std::vector<int> radices;
  for (int radix = 2; radix <= kLargestRadix; ++radix) {
    if (code.inner.middle[radix].forward != nullptr) radices.push_back(radix);
  }
  return {code, RadixCatalogue(code.rows.lanes, sizeof(T), std::move(radices))};
}

template <class T, InstructionSet Set>
const TransformKit<T>& kept_kit() {
  static const TransformKit<T> kit = make_kit<T>(Set);
  return kit;
}

// Stores factor_at(point) for every point, as complex vectors.
template <class T, class FactorAt>
void store_factors(Index points, int lanes, T* spectrum, FactorAt factor_at) {
  for (Index first = 0; first < points; first += lanes) {
    for (int lane = 0; lane < lanes; ++lane) {
      const Complex factor = factor_at(first + lane);
      spectrum[2 * first + lane] = static_cast<T>(factor.real());
      spectrum[2 * first + lanes + lane] = static_cast<T>(factor.imag());
    }
  }
}

}  // namespace

template <class T>
const TransformKit<T>& TransformKit<T>::of(InstructionSet set) {
  using enum InstructionSet;
  constexpr std::array kKits{kept_kit<T, avx512>, kept_kit<T, avx2>, kept_kit<T, sse4>,
                             kept_kit<T, neon>};
  return kKits[static_cast<int>(set)]();
}

template <class T>
TransformFilter<T>::TransformFilter(const TransformKit<T>& kit, const CorrelationPlan& plan,
                                    std::span<const Filter> filters)
    : code_(kit.code),
      radices_(kit.catalogue.radices_of(plan.transform)),
      cyclic_(plan.transform.cyclic),
      both_transformed_(filters.empty()),
      partitions_(plan.partitions) {
  const bool first_half_only = 2 * plan.hop <= plan.transform.length;
  schedule_ =
      kit.schedules.get(code_, {plan.transform, first_half_only, both_transformed_}, radices_);
  const SpectrumOrder& order = schedule_->order;
  const Index points = order.entries.size();
  const int lanes = code_.rows.lanes;
  const Index count = std::ssize(filters) * partitions_;
  spectrum_size_ = 2 * points;
  spectra_ = AlignedBuffer<T>((count + 1) * spectrum_size_);

  if (!both_transformed_) {
    for_each_response(plan, filters, [&](Index index, const std::vector<Complex>& response) {
      store_factors(points, lanes, spectra_.data() + index * spectrum_size_, [&](Index point) {
        return response[order.entries[point]] * order.scales[point];
      });
    });
  }

  T* after_sum = spectra_.data() + count * spectrum_size_;
  after_sum_ = after_sum;
  if (!both_transformed_) {
    store_factors(points, lanes, after_sum, [](Index) { return Complex(1); });
    return;
  }
  // The taps' transform lacks what a stored spectrum has, and has the forward passes' own gain.
  const Index turn = 2 * plan.transform.length;
  const Index shift = modulo(-plan.response_lag, turn);
  const UnitRoots root(turn);
  store_factors(points, lanes, after_sum, [&](Index point) {
    const Index entry = order.entries[point];
    const Complex response = root((cyclic_ ? 2 * entry : 4 * entry + 1) * shift % turn);
    const Complex gain = order.impulse[point];
    return times(response, gain) * (order.scales[point] / std::norm(gain));
  });
}

template <class T>
void TransformFilter<T>::apply(Index filter, Index partition, Index,
                               PassOperands<T>&& operands) const {
  operands.spectrum = spectrum(filter, partition);
  for (const Pass<T>& pass : schedule_->passes) pass.run(pass, operands);
}

template <class T>
std::string TransformFilter<T>::describe() const {
  return fmt::format("{} {}{}{}", cyclic_ ? "folds and radices" : "radices", radices_.outer,
                     radices_.middle.empty() ? "" : " x ", fmt::join(radices_.middle, " x "));
}

template <class T>
void TransformFilter<T>::forward(const Window<T>& window, T* transformed,
                                 Background<T>& background) const {
  const PassOperands<T> operands{window, nullptr, transformed, nullptr, background};
  for (const Pass<T>& pass : schedule_->forward) pass.run(pass, operands);
}

template <class T>
void TransformFilter<T>::inverse(std::span<const Product<T>> terms, T* work, T* result,
                                 Background<T>& background) const {
  PassOperands<T> operands{{}, terms[0].spectrum, work, result, background, terms[0].transformed};
  if (terms.size() > 1 || terms[0].weight != 1 || both_transformed_) {
    sum(terms, work);
    operands.transformed = work;
    operands.spectrum = after_sum_;
  }
  for (const Pass<T>& pass : schedule_->inverse) pass.run(pass, operands);
}

template <class T>
void TransformFilter<T>::sum(std::span<const Product<T>> terms, T* work) const {
  T* part = work + schedule_->work;
  T* errors = part + spectrum_size_;
  const Index count = std::ssize(terms);
  if (count > kLongestPlainSum) std::fill_n(errors, spectrum_size_, T{0});
  for (Index first = 0; first < count; first += kLongestPlainSum) {
    code_.inner.sum_products[both_transformed_](&terms[first],
                                                std::min<Index>(kLongestPlainSum, count - first),
                                                spectrum_size_, first == 0 ? work : part);
    if (first > 0) code_.rows.accumulate(part, 1, spectrum_size_, work, errors);
  }
}

template struct TransformKit<float>;
template struct TransformKit<double>;
template class TransformFilter<float>;
template class TransformFilter<double>;

}  // namespace lagwise::cpu
