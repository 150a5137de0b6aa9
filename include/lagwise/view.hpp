#pragma once

#include <span>
#include <type_traits>
#include <utility>

#include "lagwise/shape.hpp"

namespace lagwise {

/// Where elements live: in host memory (pinned or not), or on one GPU.
class Memory {
 public:
  constexpr Memory() = default;
  static constexpr Memory host() { return {}; }
  static constexpr Memory cuda(int ordinal = 0) { return Memory(ordinal); }

  constexpr bool is_host() const { return ordinal_ < 0; }
  constexpr int ordinal() const { return ordinal_; }
  bool operator==(const Memory&) const = default;

 private:
  constexpr explicit Memory(int ordinal) : ordinal_(ordinal) {}

  int ordinal_ = -1;
};

namespace detail {
void check_fills(std::span<const Index> shape, std::size_t elements);
void check_inside(std::span<const Index> shape, std::span<const Index> strides, Index first,
                  std::size_t elements);
void check_slice(std::span<const Index> shape, int axis, Index begin, Index end, Index step);
void check_axis(int rank, int axis);
}  // namespace detail

/// Borrowed elements with their shape, strides and place. Axis 0 is the batch.
///
/// Making or slicing a view checks its bounds. Indexing does not, and also works in a CUDA kernel
/// that is passed the view by value.
template <class T, int Rank>
class View {
 public:
  View() = default;

  /// Row-major elements. Throws unless `shape` holds exactly that many.
  View(std::span<T> elements, const Shape<Rank>& shape, Memory memory = {})
      : data_(elements.data()), shape_(shape), memory_(memory) {
    detail::check_fills(shape.extents, elements.size());
    strides_ = row_major_strides(shape);
  }

  /// The whole of a vector, array or span in host memory.
  template <class Range>
    requires(Rank == 1 && std::is_convertible_v<Range, std::span<T>>)
  View(Range&& elements) : View(std::span<T>(elements), Shape<1>(std::span<T>(elements).size())) {}

  /// A read-only view of a writable one.
  template <class Writable>
    requires(std::is_same_v<const Writable, T> && !std::is_const_v<Writable>)
  LAGWISE_HOST_DEVICE View(const View<Writable, Rank>& other)
      : View(other.data(), other.shape(), other.strides(), other.memory()) {}

  /// Any layout, with index (0, ..., 0) at `elements[first]`. Throws unless every index lands
  /// inside `elements`.
  static View strided(std::span<T> elements, const Shape<Rank>& shape, const Strides<Rank>& strides,
                      Index first = 0, Memory memory = {}) {
    detail::check_inside(shape.extents, strides.extents, first, elements.size());
    return View(elements.data() + first, shape, strides, memory);
  }

  /// For memory described by another library, whose bounds cannot be checked.
  LAGWISE_HOST_DEVICE static View unchecked(T* first, const Shape<Rank>& shape,
                                            const Strides<Rank>& strides, Memory memory = {}) {
    return View(first, shape, strides, memory);
  }

  LAGWISE_HOST_DEVICE T* data() const { return data_; }
  LAGWISE_HOST_DEVICE const Shape<Rank>& shape() const { return shape_; }
  LAGWISE_HOST_DEVICE Index shape(int axis) const { return shape_[axis]; }
  LAGWISE_HOST_DEVICE const Strides<Rank>& strides() const { return strides_; }
  LAGWISE_HOST_DEVICE Index stride(int axis) const { return strides_[axis]; }
  LAGWISE_HOST_DEVICE Index size() const { return shape_.size(); }
  LAGWISE_HOST_DEVICE Memory memory() const { return memory_; }

  template <std::integral... Position>
    requires(sizeof...(Position) == Rank)
  LAGWISE_HOST_DEVICE T& operator()(Position... position) const {
    Index offset = 0;
    int axis = 0;
    ((offset += static_cast<Index>(position) * strides_[axis++]), ...);
    return data_[offset];
  }

  /// One item of the batch: a view of one rank less, or an element.
  LAGWISE_HOST_DEVICE decltype(auto) operator[](Index item) const {
    if constexpr (Rank == 1) {
      return data_[item * strides_[0]];
    } else {
      Shape<Rank - 1> shape;
      Strides<Rank - 1> strides;
      for (int axis = 1; axis < Rank; ++axis) {
        shape[axis - 1] = shape_[axis];
        strides[axis - 1] = strides_[axis];
      }
      return View<T, Rank - 1>::unchecked(data_ + item * strides_[0], shape, strides, memory_);
    }
  }

  /// Positions begin, begin + step, ... before `end` along one axis.
  View slice(int axis, Index begin, Index end, Index step = 1) const {
    detail::check_slice(shape_.extents, axis, begin, end, step);
    View part = *this;
    part.shape_[axis] = begin == end ? 0 : (end - begin - 1) / step + 1;
    if (part.size() > 0) part.data_ += begin * strides_[axis];
    if (part.shape_[axis] > 1) part.strides_[axis] *= step;
    return part;
  }

  View reversed(int axis) const {
    detail::check_axis(Rank, axis);
    View mirror = *this;
    if (size() > 0) mirror.data_ += (shape_[axis] - 1) * strides_[axis];
    mirror.strides_[axis] = -strides_[axis];
    return mirror;
  }

  /// The same elements with two axes exchanged.
  View transposed(int first = Rank - 2, int second = Rank - 1) const {
    detail::check_axis(Rank, first);
    detail::check_axis(Rank, second);
    View turned = *this;
    std::swap(turned.shape_[first], turned.shape_[second]);
    std::swap(turned.strides_[first], turned.strides_[second]);
    return turned;
  }

  /// This view as the only item of a batch.
  auto as_batch() const {
    Shape<Rank + 1> shape;
    Strides<Rank + 1> strides;
    shape[0] = 1;
    strides[0] = size();
    for (int axis = 0; axis < Rank; ++axis) {
      shape[axis + 1] = shape_[axis];
      strides[axis + 1] = strides_[axis];
    }
    return View<T, Rank + 1>::unchecked(data_, shape, strides, memory_);
  }

 private:
  LAGWISE_HOST_DEVICE View(T* data, const Shape<Rank>& shape, const Strides<Rank>& strides,
                           Memory memory)
      : data_(data), shape_(shape), strides_(strides), memory_(memory) {}

  T* data_ = nullptr;
  Shape<Rank> shape_;
  Strides<Rank> strides_;
  Memory memory_;
};

}  // namespace lagwise
