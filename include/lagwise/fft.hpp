#pragma once

#include <complex>
#include <memory>
#include <string>
#include <type_traits>

#include "lagwise/device.hpp"
#include "lagwise/operand.hpp"

namespace lagwise {

/// Which direction is divided by the number of points n, named as in NumPy.
enum class Norm {
  backward,  ///< The inverse, by n.
  ortho,     ///< Both, by sqrt(n).
  forward,   ///< The forward transform, by n.
};

namespace detail {
template <class T>
class BatchedFft;
}

/// Fourier transforms of batches of rows (Rank 1) or images (Rank 2). T is float or double.
///
/// Forward is X[k] = sum over j of x[j] exp(-2 pi i j k / n). Along each axis, an input shorter
/// than `size` is padded with zeros, and an inverse's output may be shorter, which crops it.
/// Operands may have any strides and live in any memory. An input is left unchanged unless the
/// transform is in place: the signals are the spectra, or each row of them starts its spectrum's.
///
/// Build it once and call it from any number of threads. Copies share their tables.
template <class T, int Rank = 1>
class Fft {
  static_assert(Rank == 1 || Rank == 2);

 public:
  using Complex = std::complex<T>;

  /// `size` is that of one transform, `{length}` or `{rows, columns}`, of up to 2^31 points.
  Fft(const Device& device, Shape<Rank> size, Norm norm = Norm::backward);

  void forward(const Input<Complex, Rank + 1>& signals,
               const Output<Complex, Rank + 1>& spectra) const;
  void inverse(const Input<Complex, Rank + 1>& spectra,
               const Output<Complex, Rank + 1>& signals) const;

  /// The spectrum of a real signal has only the first n / 2 + 1 bins of the last axis.
  void forward(const Input<T, Rank + 1>& signals, const Output<Complex, Rank + 1>& spectra) const;
  /// Ignores what no real signal has: the imaginary parts at zero frequency and at Nyquist.
  void inverse(const Input<Complex, Rank + 1>& spectra, const Output<T, Rank + 1>& signals) const;

  const Shape<Rank>& size() const { return size_; }
  /// The shape of the spectra of `items` complex signals.
  Shape<Rank + 1> spectrum_shape(Index items) const;
  /// The shape of the spectra of `items` real signals.
  Shape<Rank + 1> half_spectrum_shape(Index items) const;

  /// The same plan on another stream of the same GPU, or with another number of threads.
  Fft on(const Device& device) const;
  const Device& device() const { return device_; }

  /// The methods for complex and for real signals, in one line.
  std::string explain() const;

 private:
  Device device_;
  Shape<Rank> size_;
  std::shared_ptr<const detail::BatchedFft<T>> plan_;
};

extern template class Fft<float, 1>;
extern template class Fft<float, 2>;
extern template class Fft<double, 1>;
extern template class Fft<double, 2>;

struct MultiplyOptions {
  /// Takes the conjugate of the second factor, which turns convolution into correlation.
  bool conjugate = false;
  /// Adds the product to what the result holds.
  bool accumulate = false;
};

namespace detail {

template <class T>
void multiply(const Device& device, const Operand& a, const Operand& b, const Operand& result,
              const MultiplyOptions& options);

template <class Spectra>
using RealOf = typename OperandTraits<Spectra>::Element::value_type;

/// A `View` or an `Array` of complex numbers.
template <class Spectra>
concept IsSpectra = std::is_floating_point_v<RealOf<Spectra>> && OperandTraits<Spectra>::kRank <= 3;

template <class T, int Rank, class Factor>
Operand factor_operand(const Factor& factor) {
  using Candidate = Input<std::complex<T>, Rank>;
  if constexpr (Rank > 1 && !std::is_convertible_v<const Factor&, Candidate>) {
    return factor_operand<T, Rank - 1>(factor);
  } else {
    return Candidate(factor);
  }
}

}  // namespace detail

/// result = a b, element by element, for complex views or arrays of rank 1 to 3.
///
/// The factors broadcast as in NumPy: either may lack leading axes, or have an extent of 1.
/// `result` may be one of them.
template <class A, class B, detail::IsSpectra Result>
void multiply(const Device& device, const A& a, const B& b, Result&& result,
              const MultiplyOptions& options = {}) {
  using Traits = detail::OperandTraits<Result>;
  using T = detail::RealOf<Result>;
  detail::multiply<T>(device, detail::factor_operand<T, Traits::kRank>(a),
                      detail::factor_operand<T, Traits::kRank>(b),
                      typename Traits::AsOutput(result), options);
}

/// Multiplies `spectra` by `response` in place.
template <detail::IsSpectra Spectra, class Response>
void multiply(const Device& device, Spectra&& spectra, const Response& response,
              const MultiplyOptions& options = {}) {
  multiply(device, spectra, response, spectra, options);
}

}  // namespace lagwise
