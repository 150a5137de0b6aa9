#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "lagwise/array.hpp"

namespace lagwise {

template <class T, int Depth>
class Ragged;

/// Borrowed rows of a ragged array that take `Depth` subscripts. Indexing is not checked, and
/// also works in a CUDA kernel that is passed the view by value.
template <class T, int Depth>
class RaggedView {
 public:
  RaggedView() = default;
  /// `offsets` has one pointer for each level.
  LAGWISE_HOST_DEVICE RaggedView(const Index* const* offsets, T* values, Index first, Index size)
      : values_(values), size_(size) {
    for (int level = 0; level < Depth - 1; ++level) offsets_[level] = offsets[level];
    offsets_[0] += first;
  }

  /// A read-only view of a writable one.
  template <class Writable>
    requires(std::is_same_v<const Writable, T> && !std::is_const_v<Writable>)
  LAGWISE_HOST_DEVICE RaggedView(const RaggedView<Writable, Depth>& other)
      : RaggedView(other.offsets_, other.values_, 0, other.size_) {}

  LAGWISE_HOST_DEVICE Index size() const { return size_; }
  LAGWISE_HOST_DEVICE const Index* offsets(int level) const { return offsets_[level]; }

  LAGWISE_HOST_DEVICE RaggedView<T, Depth - 1> operator[](Index row) const {
    const Index first = offsets_[0][row];
    const Index size = offsets_[0][row + 1] - first;
    if constexpr (Depth == 2) {
      return {values_ + first, size};
    } else {
      return {offsets_ + 1, values_, first, size};
    }
  }

 private:
  template <class, int>
  friend class RaggedView;

  const Index* offsets_[Depth - 1] = {};
  T* values_ = nullptr;
  Index size_ = 0;
};

/// An innermost row: contiguous values.
template <class T>
class RaggedView<T, 1> {
 public:
  LAGWISE_HOST_DEVICE RaggedView(T* values, Index size) : values_(values), size_(size) {}

  LAGWISE_HOST_DEVICE Index size() const { return size_; }
  LAGWISE_HOST_DEVICE T& operator[](Index position) const { return values_[position]; }
  LAGWISE_HOST_DEVICE T* begin() const { return values_; }
  LAGWISE_HOST_DEVICE T* end() const { return values_ + size_; }

 private:
  T* values_;
  Index size_;
};

/// A view of a ragged array that is valid for one scope, like an `Access`.
template <class T, int Depth>
class RaggedAccess : public RaggedView<T, Depth> {
 public:
  RaggedView<T, Depth> view() const { return *this; }
  /// Every value, row after row.
  View<T, 1> values() const { return values_; }

 private:
  friend class Ragged<std::remove_const_t<T>, Depth>;

  RaggedAccess(std::vector<Access<const Index, 1>> levels, Access<T, 1> values)
      : RaggedView<T, Depth>(view_of(levels, values)),
        levels_(std::move(levels)),
        values_(std::move(values)) {}

  static RaggedView<T, Depth> view_of(const std::vector<Access<const Index, 1>>& levels,
                                      const View<T, 1>& values) {
    const Index* offsets[Depth - 1];
    for (int level = 0; level < Depth - 1; ++level) offsets[level] = levels[level].data();
    return {offsets, values.data(), 0, levels[0].size() - 1};
  }

  std::vector<Access<const Index, 1>> levels_;
  Access<T, 1> values_;
};

/// The length of each row of one level: a vector, view or array of 32-bit or 64-bit integers.
struct Counts : detail::Operand {
  template <class Source>
    requires std::is_convertible_v<const Source&, Input<Index, 1>>
  Counts(const Source& counts) : Operand(Input<Index, 1>(counts)) {}
  template <class Source>
    requires std::is_convertible_v<const Source&, Input<std::int32_t, 1>>
  Counts(const Source& counts) : Operand(Input<std::int32_t, 1>(counts)) {}
};

namespace detail {

/// The offsets of every level. They never change, so ragged arrays of one shape share them.
class RaggedLayout;
using SharedLayout = std::shared_ptr<const RaggedLayout>;

SharedLayout layout_from_offsets(std::span<const std::vector<Index>> offsets, Index values);
SharedLayout layout_from_offsets(const Device& device, std::span<const Input<Index, 1>> offsets,
                                 Index values);
SharedLayout layout_from_counts(const Device& device, std::span<const Counts> counts);
const Array<Index, 1>& offsets_of(const RaggedLayout& layout, int level);
Index value_count(const RaggedLayout& layout);

template <class T, int Depth>
struct Nesting {
  using Vectors = std::vector<typename Nesting<T, Depth - 1>::Vectors>;
};
template <class T>
struct Nesting<T, 1> {
  using Vectors = std::vector<T>;
};

}  // namespace detail

/// Rows of different lengths, nested `Depth` deep: `Ragged<T, 2>` holds what a
/// `vector<vector<T>>` does, and `Ragged<T, 3>` is indexed as `r[i][j][k]`.
///
/// The layout is Arrow's large list: `Depth - 1` levels of 64-bit offsets, and contiguous values.
/// The lengths are fixed, and the values are an `Array`, with the same accesses and the same rules.
template <class T, int Depth>
class Ragged {
  static_assert(Depth >= 2);

 public:
  using value_type = T;
  using Vectors = typename detail::Nesting<T, Depth>::Vectors;

  /// No rows.
  Ragged() = default;

  explicit Ragged(const Vectors& rows) {
    std::vector<std::vector<Index>> offsets(Depth - 1, {0});
    measure<0>(rows, offsets);
    const Index count = offsets.back().back();
    layout_ = detail::layout_from_offsets(offsets, count);
    values_ = Array<T, 1>({count});
    const Access<T, 1> values = values_.overwrite();
    flatten<Depth>(rows, values.data());
  }

  /// Row i of a level holds the entries from offsets[i] to offsets[i + 1] of the next. Throws
  /// unless each level's offsets start at 0, never fall, and end at the size of the next.
  /// Everything is copied, and the values start out current on `device`.
  static Ragged from_offsets(const Device& device, const Input<Index, 1> (&offsets)[Depth - 1],
                             const Input<T, 1>& values) {
    Ragged made;
    made.layout_ = detail::layout_from_offsets(device, offsets, values.view.shape[0]);
    made.values_ = Array<T, 1>(device, values);
    return made;
  }

  /// Zeros in rows of the given lengths, outermost level first. The offsets are summed on
  /// `device`, and only each level's total and check come back, to size the next.
  static Ragged from_counts(const Device& device, const Counts (&counts)[Depth - 1]) {
    return with_layout(detail::layout_from_counts(device, counts));
  }

  /// Zeros in rows as long as those of `other`, whose offsets it shares.
  template <class Other>
  static Ragged like(const Ragged<Other, Depth>& other) {
    return with_layout(other.layout());
  }

  Ragged clone() const {
    Ragged twin;
    twin.layout_ = layout_;
    twin.values_ = values_.clone();
    return twin;
  }

  /// The number of outermost rows.
  Index size() const { return offsets(0).size() - 1; }
  const Array<Index, 1>& offsets(int level) const { return detail::offsets_of(*layout(), level); }
  const Array<T, 1>& values() const { return values_; }

  /// As for `Array`. Only the values can be written.
  template <std::convertible_to<Device>... Where>
  RaggedAccess<const T, Depth> read(const Where&... device) const {
    auto levels = read_offsets(device...);
    return {std::move(levels), values_.read(device...)};
  }
  template <std::convertible_to<Device>... Where>
  RaggedAccess<T, Depth> update(const Where&... device) {
    auto levels = read_offsets(device...);
    return {std::move(levels), values_.update(device...)};
  }
  template <std::convertible_to<Device>... Where>
  RaggedAccess<T, Depth> overwrite(const Where&... device) {
    auto levels = read_offsets(device...);
    return {std::move(levels), values_.overwrite(device...)};
  }

  Vectors to_vectors() const { return nest(read().view()); }

  /// For operations whose results have a layout that they have worked out.
  static Ragged with_layout(detail::SharedLayout layout) {
    Ragged made;
    made.values_ = Array<T, 1>({detail::value_count(*layout)});
    made.layout_ = std::move(layout);
    return made;
  }
  const detail::SharedLayout& layout() const {
    static const detail::SharedLayout no_rows =
        detail::layout_from_offsets(std::vector<std::vector<Index>>(Depth - 1, {0}), 0);
    return layout_ ? layout_ : no_rows;
  }

 private:
  template <int Level, class Rows>
  static void measure(const Rows& rows, std::vector<std::vector<Index>>& offsets) {
    for (const auto& row : rows) {
      offsets[Level].push_back(offsets[Level].back() + std::ssize(row));
      if constexpr (Level + 2 < Depth) measure<Level + 1>(row, offsets);
    }
  }

  template <int Subscripts, class Rows>
  static T* flatten(const Rows& rows, T* next) {
    if constexpr (Subscripts == 1) {
      return std::copy(rows.begin(), rows.end(), next);
    } else {
      for (const auto& row : rows) next = flatten<Subscripts - 1>(row, next);
      return next;
    }
  }

  template <int Subscripts>
  static auto nest(const RaggedView<const T, Subscripts>& view) {
    typename detail::Nesting<T, Subscripts>::Vectors rows;
    if constexpr (Subscripts == 1) {
      rows.assign(view.begin(), view.end());
    } else {
      rows.reserve(view.size());
      for (Index row = 0; row < view.size(); ++row) rows.push_back(nest(view[row]));
    }
    return rows;
  }

  template <class... Where>
  std::vector<Access<const Index, 1>> read_offsets(const Where&... device) const {
    std::vector<Access<const Index, 1>> levels;
    levels.reserve(Depth - 1);
    for (int level = 0; level < Depth - 1; ++level)
      levels.push_back(offsets(level).read(device...));
    return levels;
  }

  detail::SharedLayout layout_;
  Array<T, 1> values_;
};

}  // namespace lagwise
