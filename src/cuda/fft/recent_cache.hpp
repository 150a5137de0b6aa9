// This header needs no CUDA.
#pragma once

#include <algorithm>
#include <list>
#include <memory>
#include <mutex>

#include "lagwise/shape.hpp"

namespace lagwise::cuda {

/// Keeps the values that were used last, up to a limit on their bytes. The very last is kept
/// whatever its size. Safe from any thread.
template <class Key, class Value>
class RecentCache {
 public:
  explicit RecentCache(Index most_bytes) : most_bytes_(most_bytes) {}

  /// Makes `Value(key)`, which counts as `bytes`, if it is not there.
  std::shared_ptr<Value> find(const Key& key, Index bytes) {
    std::list<Entry> evicted;  // destroyed after the lock is released
    const std::scoped_lock lock(mutex_);
    if (const auto found = std::ranges::find(entries_, key, &Entry::key); found != entries_.end()) {
      entries_.splice(entries_.begin(), entries_, found);
      return found->value;
    }
    entries_.push_front({key, std::make_shared<Value>(key), bytes});
    bytes_ += bytes;
    while (bytes_ > most_bytes_ && entries_.size() > 1) {
      bytes_ -= entries_.back().bytes;
      evicted.splice(evicted.end(), entries_, std::prev(entries_.end()));
    }
    return entries_.front().value;
  }

 private:
  struct Entry {
    Key key;
    std::shared_ptr<Value> value;
    Index bytes;
  };

  Index most_bytes_;
  Index bytes_ = 0;
  std::list<Entry> entries_;
  std::mutex mutex_;
};

}  // namespace lagwise::cuda
