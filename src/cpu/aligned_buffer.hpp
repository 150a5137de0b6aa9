#pragma once

#include <cstddef>
#include <memory>
#include <new>

#include "core/system/host_memory.hpp"
#include "lagwise/shape.hpp"

namespace lagwise::cpu {

inline constexpr Index kCacheLineBytes = 64;

/// Uninitialised elements that start on a cache line.
template <class T>
class AlignedBuffer {
 public:
  AlignedBuffer() = default;
  explicit AlignedBuffer(Index size)
      : elements_(static_cast<T*>(::operator new(size * sizeof(T), kAlignment))), size_(size) {
    const Index bytes = size * Index{sizeof(T)};
    if (bytes > kLargeBytes) detail::prefer_huge_pages(data(), bytes);
  }

  T* data() const { return elements_.get(); }
  T& operator[](Index i) const { return data()[i]; }
  Index size() const { return size_; }

 private:
  // A larger block often has fresh pages, whose faults can take longer than the work.
  static constexpr Index kLargeBytes = Index{8} << 20;
  static constexpr std::align_val_t kAlignment{kCacheLineBytes};
  struct Release {
    void operator()(T* elements) const { ::operator delete(elements, kAlignment); }
  };

  std::unique_ptr<T, Release> elements_;
  Index size_ = 0;
};

/// A thread's working memory for one scope. Small blocks are kept for the thread's next call, so
/// they stay in its cache and on its memory node.
class Scratch {
 public:
  explicit Scratch(Index bytes);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(block_.data());
  }

 private:
  AlignedBuffer<std::byte> block_;
};

}  // namespace lagwise::cpu
