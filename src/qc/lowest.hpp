// Containers of bounded size whose contents do not depend on the order of their filling.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <tuple>
#include <utility>

#include "lagwise/shape.hpp"

namespace lagwise::qc {

/// Keeps the `Capacity` entries with the lowest keys. Values of one key are merged, if they can be.
template <class Key, class Value, std::size_t Capacity>
class Lowest {
 public:
  static constexpr std::size_t kCapacity = Capacity;

  /// Keys beyond the highest that it keeps. The bar only falls, so a copy of it stays a safe one.
  struct Bar {
    std::optional<Key> highest;

    bool admits(const Key& key) const { return !highest || !(*highest < key); }
  };

  Bar bar() const { return is_full() ? Bar{entries_.rbegin()->first} : Bar{}; }
  bool is_full() const { return entries_.size() == Capacity; }

  void add(const Key& key, Value value) {
    if (!bar().admits(key)) return;
    if (const auto found = entries_.find(key); found != entries_.end()) {
      if constexpr (requires { value.merge(value); }) found->second.merge(value);
      return;
    }
    entries_.emplace(key, std::move(value));
    if (entries_.size() > Capacity) entries_.erase(std::prev(entries_.end()));
  }

  /// Leaves `other` without its values.
  void merge(Lowest& other) {
    for (auto& [key, value] : other.entries_) add(key, std::move(value));
  }

  const std::map<Key, Value>& entries() const { return entries_; }
  /// For sending it to another process.
  auto fields() { return std::tie(entries_); }

 private:
  std::map<Key, Value> entries_;
};

/// Bins of consecutive trace numbers, which widen as the file goes on.
template <class Bin>
class Bins {
 public:
  void add(Index number, const Bin& bin) {
    widen_for(number);
    bins_[(number - 1) / width_].merge(bin);
  }

  void merge(const Bins& other) {
    for (const auto& [index, bin] : other.bins_) add((index + 1) * other.width_, bin);
  }

  /// Bin i holds `width` traces, from number i * width + 1.
  Index width() const { return width_; }
  const std::map<Index, Bin>& bins() const { return bins_; }
  Bin total() const {
    Bin total;
    for (const auto& [index, bin] : bins_) total.merge(bin);
    return total;
  }
  /// For sending it to another process.
  auto fields() { return std::tie(width_, bins_); }

 private:
  static constexpr Index kMostBins = 1024;

  void widen_for(Index number) {
    Index factor = 1;
    while (number > kMostBins * width_ * factor) factor *= 2;
    if (factor == 1) return;
    width_ *= factor;
    for (const auto& [index, bin] : std::exchange(bins_, {})) bins_[index / factor].merge(bin);
  }

  Index width_ = 1;
  std::map<Index, Bin> bins_;
};

}  // namespace lagwise::qc
