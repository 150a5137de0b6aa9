#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "formats/source.hpp"

namespace lagwise::formats {

/// The first `count` elements of a buffer that is reused, and so never shrinks.
template <class T>
std::span<T> room_for(std::vector<T>& buffer, Index count) {
  if (std::ssize(buffer) < count) buffer.resize(count);
  return std::span(buffer).first(count);
}

/// Lets a parser look at any offset of a file or a pipe alike. A pipe is read as far as is asked,
/// and its bytes are kept until they are released: in memory, or past 40 MiB in a temporary file.
/// Any number of files may be open, since those that are idle give up their descriptors.
///
/// One thread at a time calls the functions that are not const. Any threads may call the others.
class ByteInput {
 public:
  /// "-" is standard input.
  explicit ByteInput(const std::string& path);
  ~ByteInput();

  /// What messages call it.
  const std::string& name() const;
  /// Nothing for a pipe.
  std::optional<Index> size() const;

  /// How many of the `count` bytes from `offset` exist.
  Index available(Index offset, Index count);
  /// Those bytes, valid until the next call of a function that is not const.
  std::span<const std::byte> peek(Index offset, Index count);
  /// Promises that nothing before `offset` will be asked for again.
  void release(Index offset);
  /// Frees what `peek` holds. A source calls it before it may lie idle among thousands of others.
  void shrink();

  /// Bytes that are known to exist.
  void read_at(Index offset, std::span<std::byte> bytes) const;
  /// The same into the buffer, which counts the time.
  std::span<const std::byte> read(Index offset, Index count, ReadBuffer& buffer) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lagwise::formats
