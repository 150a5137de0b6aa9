#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace lagwise::io {

/// The path that stands for standard input or output.
inline constexpr std::string_view kStandardStream = "-";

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

  int number() const { return number_; }
  bool is_open() const { return number_ >= 0; }
  int release() { return std::exchange(number_, -1); }

  /// If this is a pipe, asks for a buffer that spares both ends most of their waiting.
  void widen_pipe() const;

 private:
  int number_;
};

/// Throws "cannot <action> <name>: <the reason in errno>".
[[noreturn]] void fail_with_errno(std::string_view action, const std::string& name);

}  // namespace lagwise::io
