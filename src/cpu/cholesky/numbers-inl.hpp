// Vectors of real or complex numbers, so that one kernel serves both. The parts of a complex number
// are neighbouring lanes, as in memory.
#include "cpu/highway.hpp"

#if defined(LAGWISE_CPU_CHOLESKY_NUMBERS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LAGWISE_CPU_CHOLESKY_NUMBERS_INL
#undef LAGWISE_CPU_CHOLESKY_NUMBERS_INL
#else
#define LAGWISE_CPU_CHOLESKY_NUMBERS_INL
#endif

#include <complex>

#include "cpu/cholesky/numbers.hpp"
#include "cpu/complex_vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lagwise::cpu::HWY_NAMESPACE {

/// Arithmetic on `Count` numbers of type T at once. Each gets the same bits whatever the count.
template <class T, int Count = kLanes<T>>
struct Numbers {
  using Real = RealOf<T>;
  static constexpr int kParts = kIsComplex<T> ? 2 : 1;
  using D = hn::CappedTag<Real, Count * kParts>;
  using V = hn::Vec<D>;

  /// Each part of a number in all of that number's lanes.
  struct Spread {
    V re, im;
  };

  static HWY_INLINE V all(Real value) { return hn::Set(D(), value); }
  static HWY_INLINE V load(const T* from) {
    return hn::LoadU(D(), reinterpret_cast<const Real*>(from));
  }
  static HWY_INLINE void store(V numbers, T* to) {
    hn::StoreU(numbers, D(), reinterpret_cast<Real*>(to));
  }

  static HWY_INLINE Spread spread(const T& number) {
    return {all(std::real(number)), all(std::imag(number))};
  }
  static HWY_INLINE Spread spread(V numbers) {
    if constexpr (kIsComplex<T>) return {hn::DupEven(numbers), hn::DupOdd(numbers)};
    return {numbers, all(0)};
  }

  static HWY_INLINE V conjugate(V numbers) {
    if constexpr (kIsComplex<T>) return hn::Xor(numbers, hn::OddEven(all(-0.0), all(0)));
    return numbers;
  }

  static HWY_INLINE V real_part(V numbers) {
    if constexpr (kIsComplex<T>) return hn::OddEven(all(0), numbers);
    return numbers;
  }

  /// sum - a conj(b), or sum - a b.
  template <bool Conjugate = true>
  static HWY_INLINE V minus_product(V sum, V a, const Spread& b) {
    sum = hn::NegMulAdd(a, b.re, sum);
    if constexpr (kIsComplex<T>) {
      const V turned = conjugate(hn::Reverse2(D(), a));  // -i a
      sum = Conjugate ? hn::NegMulAdd(turned, b.im, sum) : hn::MulAdd(turned, b.im, sum);
    }
    return sum;
  }

  /// `mean_of` for vectors. `excess` becomes positive in the lanes where the two `differ`.
  static HWY_INLINE V merge_triangles(V below, V above, V allowed, V& excess) {
    const V mirrored = conjugate(above);
    const V gap = hn::Abs(hn::Sub(below, mirrored));
    excess = hn::IfThenElse(hn::Gt(gap, allowed), gap, excess);
    return hn::MulAdd(all(0.5), below, hn::Mul(all(0.5), mirrored));
  }

  /// A diagonal is real, but an imaginary part that is not finite must still fail.
  static HWY_INLINE V as_diagonal(V numbers) {
    if constexpr (kIsComplex<T>) return real_part(hn::MulAdd(all(0), hn::DupOdd(numbers), numbers));
    return numbers;
  }

  static HWY_INLINE bool all_zero(V numbers) { return hn::AllTrue(D(), hn::Eq(numbers, all(0))); }
};

template <class T>
using Pack = typename Numbers<T>::V;

}  // namespace lagwise::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
