#include "reference/fft.hpp"

#include <vector>

#include "core/compensated_sum.hpp"
#include "core/unit_roots.hpp"

namespace lagwise::reference {
namespace {

using namespace detail;

/// The defining sum, in place, over `length` values that lie `step` apart.
void transform_line(Complex* line, Index length, Index step, FftDirection direction) {
  const UnitRoots roots(length);
  std::vector<Complex> samples(length);
  for (Index j = 0; j < length; ++j) samples[j] = line[j * step];
  for (Index k = 0; k < length; ++k) {
    CompensatedSum real;
    CompensatedSum imaginary;
    for (Index j = 0; j < length; ++j) {
      const Index turn = j * k % length;
      const Complex term =
          times(samples[j], roots(direction == FftDirection::forward ? -turn : turn));
      real.add(term.real());
      imaginary.add(term.imag());
    }
    line[k * step] = {real.value(), imaginary.value()};
  }
}

/// Fills in the negative frequencies of a real signal.
void complete_spectrum(Complex* bins, Index length) {
  bins[0].imag(0);
  if (length % 2 == 0) bins[length / 2].imag(0);
  for (Index k = 1; 2 * k < length; ++k) bins[length - k] = std::conj(bins[k]);
}

template <class T>
class ReferencePlan final : public FftPlan<T> {
 public:
  explicit ReferencePlan(const FftProblem& problem) : problem_(problem) {}

  void run(const Device&, FftDirection direction, T scale, const AnyView& input,
           const AnyView& output) const override {
    const Index rows = problem_.size[0];
    const Index columns = problem_.size[1];
    for (Index item = 0; item < input.shape[0]; ++item) {
      std::vector<Complex> grid(rows * columns);
      for_each_element(input, item, [&](Index at, const T* parts, bool real) {
        grid[at] = {parts[0], real ? 0 : parts[1]};
      });
      for (Index column = 0; column < columns && rows > 1; ++column) {
        transform_line(&grid[column], rows, columns, direction);
      }
      for (Index row = 0; row < rows; ++row) {
        Complex* line = &grid[row * columns];
        if (problem_.real && direction == FftDirection::inverse) complete_spectrum(line, columns);
        transform_line(line, columns, 1, direction);
      }
      for_each_element(output, item, [&](Index at, T* parts, bool real) {
        parts[0] = static_cast<T>(grid[at].real() * scale);
        if (!real) parts[1] = static_cast<T>(grid[at].imag() * scale);
      });
    }
  }

  std::string explain() const override { return "the defining sum"; }

 private:
  template <class Visit>
  void for_each_element(const AnyView& view, Index item, Visit visit) const {
    const Index parts = view.element_bytes / sizeof(T);
    for (Index row = 0; row < view.shape[1]; ++row) {
      for (Index column = 0; column < view.shape[2]; ++column) {
        const Index offset =
            item * view.strides[0] + row * view.strides[1] + column * view.strides[2];
        visit(row * problem_.size[1] + column, static_cast<T*>(view.data) + offset * parts,
              parts == 1);
      }
    }
  }

  FftProblem problem_;
};

template <class T>
class ReferenceEngine final : public FftEngine<T> {
 public:
  std::unique_ptr<FftPlan<T>> plan(const FftProblem& problem) const override {
    return std::make_unique<ReferencePlan<T>>(problem);
  }

  void multiply(const Device&, const Product<T>& product) const override {
    const Shape<3> shape = product.result.shape();
    for (Index item = 0; item < shape[0]; ++item) {
      for (Index row = 0; row < shape[1]; ++row) {
        for (Index column = 0; column < shape[2]; ++column) {
          const Complex b = product.b(item, row, column);
          Complex value =
              times(product.a(item, row, column), product.options.conjugate ? std::conj(b) : b);
          if (product.options.accumulate) value += product.result(item, row, column);
          product.result(item, row, column) = value;
        }
      }
    }
  }
};

}  // namespace

template <class T>
std::unique_ptr<detail::FftEngine<T>> make_fft_engine() {
  return std::make_unique<ReferenceEngine<T>>();
}

template std::unique_ptr<detail::FftEngine<float>> make_fft_engine();
template std::unique_ptr<detail::FftEngine<double>> make_fft_engine();

}  // namespace lagwise::reference
