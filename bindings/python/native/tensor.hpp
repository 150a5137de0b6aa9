// An array of any Python library, as DLPack describes it.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <complex>
#include <optional>
#include <vector>

#include "lagwise/operand.hpp"

namespace nanobind::detail {
template <class T>
struct dtype_traits<std::complex<T>> {
  static constexpr dlpack::dtype value{static_cast<std::uint8_t>(dlpack::dtype_code::Complex),
                                       16 * sizeof(T), 1};
  static constexpr auto name = const_name("complex");
};
}  // namespace nanobind::detail

namespace lagwise::python {

namespace nb = nanobind;

using detail::AnyView;
using Extents = std::vector<Index>;

/// Borrowed elements of any type and rank, which it keeps alive. It has views of its own, because
/// not every library's arrays do.
class Tensor {
 public:
  /// `gpu` is the one that owns it if it is managed memory, for which DLPack names none.
  Tensor(nb::ndarray<nb::ro> source, bool writable, int gpu);

  int rank() const { return static_cast<int>(shape_.size()); }
  const Extents& shape() const { return shape_; }
  const Extents& strides() const { return strides_; }
  /// The first element of the array that this is a view of.
  const void* origin() const { return source_.data(); }
  Memory memory() const { return memory_; }
  nb::dlpack::dtype type() const { return source_.dtype(); }
  bool is_double() const { return type() == nb::dtype<double>(); }

  /// Each throws unless the elements are of that type, and returns this.
  const Tensor& readable(nb::dlpack::dtype expected) const;
  const Tensor& writable(nb::dlpack::dtype expected) const;

  /// The last `axes` axes, at index 0 of all the others.
  AnyView last_axes(int axes) const;
  /// All of it, which must have that rank.
  AnyView whole(int expected_rank) const;

  template <class T, int Rank>
  View<const T, Rank> input() const {
    return readable(nb::dtype<T>()).whole(Rank).template as<const T, Rank>();
  }
  template <class T, int Rank>
  View<T, Rank> output() const {
    return writable(nb::dtype<T>()).whole(Rank).template as<T, Rank>();
  }

  Tensor transposed(const std::vector<int>& order) const;
  Tensor sliced(int axis, Index begin, Index end) const;
  /// One index of axis 0.
  Tensor item(Index index) const;
  /// With a new axis of extent 1 before `axis`.
  Tensor expanded(int axis) const;
  Tensor broadcast(const Extents& shape) const;
  /// With the first `axes` axes as one, if the strides allow it.
  std::optional<Tensor> merged(int axes) const;

 private:
  nb::ndarray<nb::ro> source_;
  std::byte* data_;
  Extents shape_;
  Extents strides_;
  Memory memory_;
  bool writable_;
};

/// Throws if writing `target` could change `source`, or one element of `target` another.
void check_separate(const Tensor& source, const Tensor& target);

}  // namespace lagwise::python
