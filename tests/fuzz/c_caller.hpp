// A careless C programmer: each argument starts right, and the input may then spoil it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <memory>
#include <vector>

#include "fuzz/targets.hpp"
#include "lagwise/lagwise.h"

namespace lagwise::fuzz {

/// Only what no library can check stays true: a pointer leads to as many bytes as are stated.
class Caller {
 public:
  using Extents = std::vector<std::int64_t>;

  explicit Caller(std::string_view input) : input_(input) {}

  bool has_input() const { return !input_.empty(); }

  /// From 0 to `count` - 1, and 0 once the input is spent.
  int choose(int count) {
    if (input_.empty()) return 0;
    const auto byte = static_cast<unsigned char>(input_.front());
    input_.remove_prefix(1);
    return byte % count;
  }

  bool errs() {
    const bool now = choose(256) >= 240;
    has_erred_ |= now;
    return now;
  }
  bool has_erred() const { return has_erred_; }

  std::int64_t integer(std::int64_t right) {
    if (!errs()) return right;
    constexpr int kBits[] = {0, 4, 16, 24, 30, 31, 32, 40, 48, 61, 62, 63};
    const int way = choose(4);
    const std::uint64_t base = way < 2 ? right : 1ULL << kBits[choose(std::size(kBits))];
    const std::uint64_t near = base + choose(5) - 2;
    return static_cast<std::int64_t>(way % 2 == 0 ? near : 0 - near);
  }

  std::int32_t code(std::int64_t right) { return static_cast<std::int32_t>(integer(right)); }

  double real(double right) {
    using Limits = std::numeric_limits<double>;
    constexpr double kOdd[] = {0,
                               1,
                               1e-30,
                               1e19,
                               1e38,
                               Limits::denorm_min(),
                               Limits::max(),
                               Limits::infinity(),
                               Limits::quiet_NaN()};
    if (!errs()) return right;
    const double odd = kOdd[choose(std::size(kOdd))];
    return choose(2) == 0 ? odd : -odd;
  }

  template <class T>
  T* pointer(T* right) {
    return errs() ? nullptr : right;
  }

  /// Lasts as long as the caller.
  template <class T>
  T* keep(T value) {
    return own(new T(std::move(value)), std::default_delete<T>());
  }

  template <class T, class Destroy>
  T* own(T* handle, Destroy destroy) {
    owned_.emplace_back(handle, destroy);
    return handle;
  }

  const lagwise_shape* shape(const Extents& extents) { return pointer(keep(spoil(extents))); }

  const lagwise_array* array(lagwise_type type, const Extents& extents) {
    return filled(type, extents, [](std::size_t i) { return static_cast<int>(i * 7 % 11) - 5; });
  }

  /// `value` gives the element at each place of the buffer.
  template <class Value>
  const lagwise_array* filled(lagwise_type type, const Extents& extents, const Value& value) {
    if (errs()) return arrays_.empty() ? nullptr : pointer(arrays_[choose(std::ssize(arrays_))]);
    lagwise_array& made = *keep(lagwise_array{.type = code(type), .shape = spoil(extents)});
    const std::int64_t elements = lay_out(made);
    made.bytes = elements * element_bytes(made.type);
    if (errs()) made.bytes = choose(256);
    const int misalignment = errs() ? choose(16) : 0;
    made.data = keep(std::vector<std::byte>(made.bytes + misalignment))->data() + misalignment;
    if (made.type == LAGWISE_INT64) {
      fill<std::int64_t>(made, value, integer(0));
    } else if (made.type == LAGWISE_FLOAT64 || made.type == LAGWISE_COMPLEX128) {
      fill<double>(made, value, real(0));
    } else {
      fill<float>(made, value, static_cast<float>(real(0)));
    }
    made.data = pointer(made.data);
    made.memory = code(LAGWISE_HOST);
    return arrays_.emplace_back(&made);
  }

 private:
  static std::size_t element_bytes(lagwise_type type) {
    constexpr std::size_t kBytes[] = {4, 8, 8, 16, 1, 2, 4, 8};
    return type >= 1 && type <= std::ssize(kBytes) ? kBytes[type - 1] : 1;
  }

  /// Unless `odd` is 0, it replaces one element.
  template <class T, class Value>
  void fill(const lagwise_array& array, const Value& value, T odd) {
    const std::size_t odd_place = odd != 0 ? choose(256) : array.bytes;
    for (std::size_t i = 0; i < array.bytes / sizeof(T); ++i) {
      const T element = i == odd_place ? odd : static_cast<T>(value(i));
      std::memcpy(static_cast<std::byte*>(array.data) + i * sizeof(T), &element, sizeof(T));
    }
  }

  lagwise_shape spoil(const Extents& extents) {
    lagwise_shape shape{.rank = code(std::ssize(extents))};
    std::ranges::fill(shape.extents, 1);
    std::ranges::copy(extents, shape.extents);
    if (!errs()) return shape;
    for (std::int64_t& extent : shape.extents) extent = integer(extent);
    return shape;
  }

  /// Chooses packed, spaced, reversed or repeated axes, and returns the elements that they span.
  /// An absurd shape gets a small buffer.
  std::int64_t lay_out(lagwise_array& array) {
    constexpr std::int64_t kMostElements = 1 << 16;  // more than any unspoiled call needs
    array.strided = errs();
    std::int64_t span = 1;
    for (int axis = std::clamp(array.shape.rank, 0, LAGWISE_MAX_RANK) - 1; axis >= 0; --axis) {
      const std::int64_t extent = array.shape.extents[axis];
      if (extent < 0 || extent > kMostElements || span > kMostElements) return 16;
      constexpr int kSteps[] = {1, 2, -1, 0};
      const std::int64_t stride = span * (array.strided ? kSteps[choose(4)] : 1);
      if (stride < 0) array.offset -= stride * (extent - 1);
      if (array.strided) array.strides[axis] = integer(stride);
      if (stride != 0) span = std::abs(stride) * extent;
    }
    array.offset = integer(array.offset);
    return std::min(span, kMostElements);
  }

  std::string_view input_;
  bool has_erred_ = false;
  std::vector<std::shared_ptr<void>> owned_;
  std::vector<const lagwise_array*> arrays_;
};

}  // namespace lagwise::fuzz
