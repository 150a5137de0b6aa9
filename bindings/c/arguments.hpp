// Checks what a C caller passed, and turns it into the types of the C++ API.
#pragma once

#include <algorithm>
#include <complex>
#include <optional>
#include <span>

#include "lagwise/correlator.hpp"
#include "lagwise/deconvolution.hpp"
#include "lagwise/lagwise.h"
#include "lagwise/link.hpp"
#include "lagwise/ragged.hpp"

namespace lagwise::c {

[[noreturn]] void refuse_null(const char* name);

template <class T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) refuse_null(name);
  return *pointer;
}

/// Where a new handle goes. It stays null if the call fails.
template <class T>
T*& cleared(T** handle, const char* name) {
  return required(handle, name) = nullptr;
}

template <class Options>
Options or_defaults(const Options* options) {
  return options == nullptr ? Options{} : *options;
}

void check_range(Index value, Index lowest, Index highest, const char* name);

/// Each C enumeration counts from 0, in the order of its C++ twin, which ends with `last`.
template <class Enum>
Enum to_enum(std::int32_t value, Enum last, const char* name) {
  check_range(value, 0, static_cast<Index>(last), name);
  return static_cast<Enum>(value);
}

template <class T>
inline constexpr lagwise_type kType = 0;
template <>
inline constexpr lagwise_type kType<float> = LAGWISE_FLOAT32;
template <>
inline constexpr lagwise_type kType<double> = LAGWISE_FLOAT64;
template <>
inline constexpr lagwise_type kType<std::complex<float>> = LAGWISE_COMPLEX64;
template <>
inline constexpr lagwise_type kType<std::complex<double>> = LAGWISE_COMPLEX128;
template <>
inline constexpr lagwise_type kType<std::int32_t> = LAGWISE_INT32;
template <>
inline constexpr lagwise_type kType<TraceStatus> = LAGWISE_INT32;
template <>
inline constexpr lagwise_type kType<Index> = LAGWISE_INT64;

struct ElementType {
  const char* name;
  Index bytes;
  Index alignment;
};

/// `owner` names what has that type, for the message if there is no such type.
const ElementType& element_type(lagwise_type type, const char* owner);

/// Throws unless it is float32 or float64.
bool is_float32(lagwise_type type, const char* owner);

/// Calls `work` with a float or a double.
template <class Work>
void with_precision(lagwise_type type, const char* owner, const Work& work) {
  is_float32(type, owner) ? work(float{}) : work(double{});
}

/// Calls `work` with a float, a double, or a complex number of either.
template <class Work>
void with_real_or_complex(lagwise_type type, const char* owner, const Work& work) {
  if (type == LAGWISE_COMPLEX64) return work(std::complex<float>{});
  if (type == LAGWISE_COMPLEX128) return work(std::complex<double>{});
  with_precision(type, owner, work);
}

/// Throws unless the rank is in that range and the extents are possible.
std::span<const Index> extents_of(const lagwise_shape* shape, const char* name, int lowest_rank = 1,
                                  int highest_rank = kMaxRank);

template <int Rank>
Shape<Rank> to_shape(const lagwise_shape* shape, const char* name) {
  Shape<Rank> typed;
  std::ranges::copy(extents_of(shape, name, Rank, Rank), typed.extents);
  return typed;
}

lagwise_shape from_extents(std::span<const Index> extents);

/// An array whose elements are known to lie inside its buffer.
class Argument {
 public:
  Argument(const lagwise_array* array, const char* name);

  static bool is_given(const lagwise_array* array);

  lagwise_type type() const { return type_; }
  int rank() const { return view_.rank; }

  /// These throw unless it has that type and rank.
  detail::Operand operand(lagwise_type type, int lowest_rank, int highest_rank) const;
  template <class T, int Rank>
  View<T, Rank> as() const {
    return operand(kType<T>, Rank, Rank).view.template as<T, Rank>();
  }

  /// Also takes one axis fewer, and then puts an extent of 1 at `axis`.
  template <class T, int Rank>
  View<T, Rank> with_axis(int axis) const {
    return widened(kType<T>, Rank, axis).template as<T, Rank>();
  }

 private:
  detail::AnyView widened(lagwise_type type, int rank, int axis) const;

  const char* name_;
  lagwise_type type_;
  detail::AnyView view_;
};

template <class T, int Rank>
View<T, Rank> view(const lagwise_array* array, const char* name) {
  return Argument(array, name).as<T, Rank>();
}

template <class Element>
std::span<const Element> to_span(const Element* first, std::size_t count, const char* name) {
  if (first == nullptr && count > 0) refuse_null(name);
  return {first, count};
}

Lags to_lags(const lagwise_lags& lags);
Ragged<Link, 2> to_table(const lagwise_table* table);

}  // namespace lagwise::c
