// Values as bytes, for another rank of the same build.
#pragma once

#include <cstddef>
#include <cstring>
#include <optional>
#include <ranges>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace lagwise::detail {

/// Specialised for each class that is more than its bytes: `of(value)` ties its members.
template <class T>
struct Fields {
  static auto of(T& value) { return value.fields(); }
};

/// Specialises `Fields` for a structure, in this namespace. A structured binding must name every
/// member, so a new one cannot be forgotten.
#define LAGWISE_FIELDS(Type, ...)   \
  template <>                       \
  struct Fields<Type> {             \
    static auto of(Type& value) {   \
      auto& [__VA_ARGS__] = value;  \
      return std::tie(__VA_ARGS__); \
    }                               \
  }

template <class T>
concept Optional = std::same_as<T, std::optional<typename T::value_type>>;
template <class T>
concept Tuple = requires { std::tuple_size<T>::value; };

/// What a container is filled from. A map's own entries have constant keys.
template <class T>
struct Unpacked {
  using Type = T;
};
template <class Key, class Value>
struct Unpacked<std::pair<const Key, Value>> {
  using Type = std::pair<Key, Value>;
};

template <class T>
void pack(const T& value, std::vector<std::byte>& bytes) {
  if constexpr (std::is_trivially_copyable_v<T> && !Tuple<T>) {
    bytes.resize(bytes.size() + sizeof value);
    std::memcpy(&bytes[bytes.size() - sizeof value], &value, sizeof value);
  } else if constexpr (Optional<T>) {
    pack(value.has_value(), bytes);
    if (value) pack(*value, bytes);
  } else if constexpr (Tuple<T>) {
    std::apply([&](const auto&... each) { (pack(each, bytes), ...); }, value);
  } else if constexpr (std::ranges::range<T>) {
    pack(value.size(), bytes);
    for (const auto& each : value) pack(each, bytes);
  } else {
    pack(Fields<T>::of(const_cast<T&>(value)), bytes);
  }
}

/// Takes the value off the front of `bytes`.
template <class T>
void unpack(std::span<const std::byte>& bytes, T& value) {
  if constexpr (std::is_trivially_copyable_v<T> && !Tuple<T>) {
    std::memcpy(static_cast<void*>(&value), bytes.data(), sizeof value);
    bytes = bytes.subspan(sizeof value);
  } else if constexpr (Optional<T>) {
    bool has_value = false;
    unpack(bytes, has_value);
    value.reset();
    if (has_value) unpack(bytes, value.emplace());
  } else if constexpr (Tuple<T>) {
    std::apply([&](auto&... each) { (unpack(bytes, each), ...); }, value);
  } else if constexpr (std::ranges::range<T>) {
    std::size_t count = 0;
    unpack(bytes, count);
    for (value.clear(); count > 0; --count) {
      typename Unpacked<typename T::value_type>::Type each{};
      unpack(bytes, each);
      value.insert(value.end(), std::move(each));
    }
  } else {
    auto fields = Fields<T>::of(value);
    unpack(bytes, fields);
  }
}

template <class T>
std::vector<std::byte> packed(const T& value) {
  std::vector<std::byte> bytes;
  pack(value, bytes);
  return bytes;
}

template <class T>
T unpacked(std::span<const std::byte> bytes) {
  T value{};
  unpack(bytes, value);
  return value;
}

}  // namespace lagwise::detail
