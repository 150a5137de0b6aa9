// Keeps what was used most recently, within a budget of memory.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <mutex>

#include "lagwise/shape.hpp"

namespace lagwise::survey {

/// Any threads may call it. Of those that ask for one key at once, one makes it and the others
/// wait.
template <class Key, class Value>
class Recent {
 public:
  explicit Recent(Index most_bytes) : most_bytes_(most_bytes) {}

  /// `make(value)` fills it if it is not held. It may be given a spent value, for its memory's
  /// sake. Without `wait`, the result is null if another thread is busy with it.
  template <class Make>
  std::shared_ptr<const Value> get(const Key& key, Index bytes, const Make& make,
                                   bool wait = true) {
    const std::shared_ptr<Entry> entry = find(key, bytes);
    std::unique_lock lock(entry->mutex, std::try_to_lock);
    if (!lock && !wait) return nullptr;
    if (!lock) lock.lock();
    if (!entry->is_made) make(entry->value);
    entry->is_made = true;
    return {entry, &entry->value};
  }

 private:
  struct Entry {
    Key key;
    Index bytes = 0;
    std::mutex mutex;
    bool is_made = false;
    Value value;
  };
  using Order = std::list<std::shared_ptr<Entry>>;

  std::shared_ptr<Entry> find(const Key& key, Index bytes) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = places_.find(key); found != places_.end()) {
      order_.splice(order_.begin(), order_, found->second);
      return order_.front();
    }
    std::shared_ptr<Entry> entry;
    for (bytes_ += bytes; bytes_ > most_bytes_ && !order_.empty(); order_.pop_back()) {
      const std::shared_ptr<Entry>& oldest = order_.back();
      bytes_ -= oldest->bytes;
      places_.erase(oldest->key);
      if (oldest.use_count() == 1 && oldest->bytes == bytes) entry = oldest;
    }
    if (!entry) entry = std::make_shared<Entry>();
    const std::scoped_lock own_lock(entry->mutex);
    entry->key = key;
    entry->bytes = bytes;
    entry->is_made = false;
    order_.push_front(entry);
    places_.emplace(key, order_.begin());
    return entry;
  }

  Index most_bytes_;
  std::mutex mutex_;
  Index bytes_ = 0;
  Order order_;
  std::map<Key, typename Order::iterator> places_;
};

}  // namespace lagwise::survey
