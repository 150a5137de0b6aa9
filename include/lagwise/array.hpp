#pragma once

#include <memory>
#include <span>
#include <type_traits>
#include <utility>

#include "lagwise/device.hpp"
#include "lagwise/operand.hpp"

namespace lagwise {

namespace detail {

enum class Mode { read, update, overwrite };

/// An open access to an array's elements in one memory.
class Lease {
 public:
  /// On the host if `device` is null.
  Lease(Storage& storage, const Device* device, Mode mode);
  Lease(Lease&&) noexcept = default;
  Lease& operator=(Lease&&) = delete;
  ~Lease();

  void* data() const { return data_; }
  Memory memory() const { return memory_; }
  Storage& storage() const { return *storage_; }

 private:
  std::shared_ptr<Storage> storage_;
  Memory memory_;
  Stream stream_;
  Mode mode_;
  int exceptions_;
  void* data_;
};

std::shared_ptr<Storage> make_storage(std::span<const Index> shape, Index element_bytes,
                                      const Device* pinned_for = nullptr);
std::shared_ptr<Storage> clone(Storage& storage);
/// The storage of arrays that were made without a shape, or moved from.
Storage& empty_storage();
Traffic bytes_moved(const Storage& storage);
bool is_current_in(const Storage& storage, Memory memory);
bool is_allocated_in(const Storage& storage, Memory memory);
void copy(const Device& device, const Operand& from, const Operand& to);

}  // namespace detail

/// A view of an array that is valid for one scope. On a GPU it is ordered by the device's stream:
/// queue your own kernels there before the scope ends.
template <class T, int Rank>
class Access : public View<T, Rank> {
 public:
  View<T, Rank> view() const { return *this; }
  /// The elements in row-major order.
  std::span<T> span() const { return {this->data(), static_cast<std::size_t>(this->size())}; }

 private:
  friend class Array<std::remove_const_t<T>, Rank>;

  Access(detail::Lease lease, const Shape<Rank>& shape)
      : View<T, Rank>(View<T, Rank>::unchecked(static_cast<T*>(lease.data()), shape,
                                               row_major_strides(shape), lease.memory())),
        lease_(std::move(lease)) {}

  detail::Lease lease_;
};

/// Owned row-major elements that start as zeros, usable on the host and on any device.
///
/// Memory is allocated where it is first accessed, and elements are copied only to a side that is
/// stale. Any number of reads may be open at once, from any threads; an update or overwrite must
/// be the only access. A clash throws `access_conflict`.
template <class T, int Rank>
class Array {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_const_v<T> && alignof(T) <= 64);

 public:
  using value_type = T;

  Array() = default;
  explicit Array(const Shape<Rank>& shape)
      : Array(shape, detail::make_storage(shape.extents, sizeof(T))) {}
  /// Without this, `Array({size})` could also mean a move from another array.
  template <std::integral Extent>
    requires(Rank == 1)
  explicit Array(const Extent (&size)[1]) : Array(Shape<1>(size[0])) {}

  /// A copy of `source` that starts out current on `device`, and only there.
  Array(const Device& device, const Input<T, Rank>& source)
      : Array(source.view.template as<const T, Rank>().shape()) {
    detail::copy(device, source, operand());
  }

  /// An array whose host side is pinned, so that `device` copies it at the speed of the link.
  /// For a CPU device it is an ordinary array.
  static Array pinned(const Device& device, const Shape<Rank>& shape) {
    return Array(shape, detail::make_storage(shape.extents, sizeof(T), &device));
  }

  Array(Array&& other) noexcept
      : shape_(std::exchange(other.shape_, {})), storage_(std::move(other.storage_)) {}
  Array& operator=(Array&& other) noexcept {
    shape_ = std::exchange(other.shape_, {});
    storage_ = std::exchange(other.storage_, {});
    return *this;
  }

  /// A separate array with the same elements, made where they are current.
  Array clone() const { return Array(shape_, detail::clone(storage())); }

  const Shape<Rank>& shape() const { return shape_; }
  Index shape(int axis) const { return shape_[axis]; }
  Index size() const { return shape_.size(); }

  /// Without a device, an access is on the host.
  Access<const T, Rank> read() const { return open<const T>(nullptr, Mode::read); }
  Access<const T, Rank> read(const Device& device) const {
    return open<const T>(&device, Mode::read);
  }

  /// Reads and writes. Every other side becomes stale.
  Access<T, Rank> update() { return open<T>(nullptr, Mode::update); }
  Access<T, Rank> update(const Device& device) { return open<T>(&device, Mode::update); }

  /// Copies nothing in, so write every element: the others are unspecified afterwards.
  Access<T, Rank> overwrite() { return open<T>(nullptr, Mode::overwrite); }
  Access<T, Rank> overwrite(const Device& device) { return open<T>(&device, Mode::overwrite); }

  /// What has been copied to keep the sides of this array current.
  Traffic bytes_moved() const { return detail::bytes_moved(storage()); }
  /// Whether a read there would copy nothing.
  bool is_current_in(Memory memory) const { return detail::is_current_in(storage(), memory); }
  bool is_allocated_in(Memory memory) const { return detail::is_allocated_in(storage(), memory); }

  detail::Operand operand() const {
    return {View<T, Rank>::unchecked(nullptr, shape_, row_major_strides(shape_)), storage_.get()};
  }

 private:
  using Mode = detail::Mode;

  Array(const Shape<Rank>& shape, std::shared_ptr<detail::Storage> storage)
      : shape_(shape), storage_(std::move(storage)) {}

  detail::Storage& storage() const { return storage_ ? *storage_ : detail::empty_storage(); }

  template <class Element>
  Access<Element, Rank> open(const Device* device, Mode mode) const {
    return {detail::Lease(storage(), device, mode), shape_};
  }

  Shape<Rank> shape_;
  std::shared_ptr<detail::Storage> storage_;
};

/// Copies between views or arrays of one shape, with any strides and in any memory, after the work
/// on the device's stream. An array that is the target ends up current on the device.
template <class From, class To>
void copy(const Device& device, const From& from, To&& to) {
  using Target = detail::OperandTraits<To>;
  detail::copy(device, typename Target::AsInput(from), typename Target::AsOutput(to));
}

}  // namespace lagwise
