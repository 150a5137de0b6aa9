// What differs between the real and the complex elements of a matrix.
#pragma once

#include <complex>
#include <type_traits>

#include "core/cholesky/rules.hpp"

namespace lagwise::cpu {

template <class T>
using RealOf = decltype(std::real(T()));

template <class T>
inline constexpr bool kIsComplex = !std::is_same_v<T, RealOf<T>>;

template <class T>
T in_each_part(RealOf<T> value) {
  if constexpr (kIsComplex<T>) return {value, value};
  return value;
}

template <class T>
T failed_element() {
  return in_each_part<T>(detail::kNotANumber<RealOf<T>>);
}

template <class T>
T conjugate_if(bool wanted, T number) {
  if constexpr (kIsComplex<T>) return wanted ? std::conj(number) : number;
  return number;
}

}  // namespace lagwise::cpu
