#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "lagwise/shape.hpp"

namespace lagwise::formats {

/// What messages call a `Descriptor::temporary()`.
inline constexpr const char* kTemporaryName = "a temporary file under TMPDIR";

/// An open file, closed with its owner.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  /// A new file under TMPDIR that has no name, and so goes with the process.
  static Descriptor temporary();

  int number() const { return number_; }
  bool is_open() const { return number_ >= 0; }
  int release() { return std::exchange(number_, -1); }

  /// Each does all of its work, or throws an error that calls the file `name`.
  void read_at(Index offset, std::span<std::byte> bytes, const std::string& name) const;
  void write(std::span<const std::byte> bytes, const std::string& name) const;
  void write_at(Index offset, std::span<const std::byte> bytes, const std::string& name) const;
  void rewind(const std::string& name) const;
  /// Waits until what was written is on disk. A pipe has nothing to wait for.
  void sync(const std::string& name) const;

  /// Has the system start to put these bytes on disk, so that `sync` finds little left to do.
  void start_write_back(Index offset, Index count) const;

  /// Whether it lies on ext4, where a write costs about half if it covers whole aligned blocks of
  /// space that is reserved. In memory both only add work.
  bool gains_by_reserving() const;
  /// Sets space aside past the end, if there is any. The file's size stays.
  void reserve(Index offset, Index count) const;
  /// Also gives back what is reserved past `size`.
  void truncate(Index size, const std::string& name) const;

  /// If this is a pipe, asks for a buffer that spares both ends most of their waiting.
  void widen_pipe() const;

 private:
  int number_;
};

/// Throws "cannot <action> <name>: <the reason in errno>".
[[noreturn]] void fail_with_errno(std::string_view action, const std::string& name);

}  // namespace lagwise::formats
