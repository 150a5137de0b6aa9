#pragma once

#include <type_traits>
#include <utility>

#include "lagwise/view.hpp"

namespace lagwise {

template <class T, int Rank>
class Array;

namespace detail {

class Storage;

/// A view whose element type and rank are run-time values.
struct AnyView {
  void* data = nullptr;
  Index element_bytes = 0;
  int rank = 0;
  Index shape[kMaxRank] = {};
  Index strides[kMaxRank] = {};
  Memory memory;

  AnyView() = default;
  template <class T, int Rank>
  AnyView(const View<T, Rank>& view)
      : data(const_cast<std::remove_const_t<T>*>(view.data())),
        element_bytes(sizeof(T)),
        rank(Rank),
        memory(view.memory()) {
    for (int axis = 0; axis < Rank; ++axis) {
      shape[axis] = view.shape(axis);
      strides[axis] = view.stride(axis);
    }
  }

  template <class T, int Rank>
  View<T, Rank> as() const {
    Shape<Rank> typed_shape;
    Strides<Rank> typed_strides;
    for (int axis = 0; axis < Rank; ++axis) {
      typed_shape[axis] = shape[axis];
      typed_strides[axis] = strides[axis];
    }
    return View<T, Rank>::unchecked(static_cast<T*>(data), typed_shape, typed_strides, memory);
  }
};

/// A borrowed view, or an array: then `view` has only the layout, and `storage` the elements.
struct Operand {
  AnyView view;
  Storage* storage = nullptr;
};

}  // namespace detail

/// What an operation reads: a `View` in any memory, an `Array`, or for rank 1 a vector.
template <class T, int Rank>
struct Input : detail::Operand {
  template <class Viewable>
    requires std::is_convertible_v<const Viewable&, View<const T, Rank>>
  Input(const Viewable& source) : Operand{View<const T, Rank>(source)} {}
  Input(const Array<T, Rank>& array) : Operand(array.operand()) {}
};

/// What an operation writes: a `View` in any memory, or an `Array`.
template <class T, int Rank>
struct Output : detail::Operand {
  Output(const View<T, Rank>& target) : Operand{target} {}
  Output(Array<T, Rank>& array) : Operand(array.operand()) {}
};

namespace detail {

template <class T, int Rank>
struct TraitsOf {
  using Element = std::remove_const_t<T>;
  using AsInput = Input<Element, Rank>;
  using AsOutput = Output<Element, Rank>;
  static constexpr int kRank = Rank;
};

template <class T, int Rank>
TraitsOf<T, Rank> traits_of(const View<T, Rank>&);
template <class T, int Rank>
TraitsOf<T, Rank> traits_of(const Array<T, Rank>&);

/// The element type and rank of a view, an access or an array, for operations that take any.
/// It is not an alias, because nvcc before 12.5 garbles that.
template <class Viewable>
  requires requires(const Viewable& operand) { traits_of(operand); }
struct OperandTraits : decltype(traits_of(std::declval<const Viewable&>())){};

}  // namespace detail

}  // namespace lagwise
