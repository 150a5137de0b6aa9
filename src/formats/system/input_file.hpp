#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>

#include "formats/system/descriptor.hpp"
#include "lagwise/shape.hpp"

namespace lagwise::formats {

/// A file, a pipe or standard input, open for reading. Named files share a bounded number of
/// descriptors: one that has lost its own is opened again when it is next read.
class InputFile {
 public:
  explicit InputFile(const std::string& path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  /// What messages call it.
  const std::string& name() const { return name_; }
  /// Known only for a regular file.
  std::optional<Index> size() const { return size_; }

  /// Fills `bytes` from a regular file. Any thread may call it.
  void read_at(Index offset, std::span<std::byte> bytes) const;
  /// Reads a pipe's next bytes, and returns how many came: 0 at the end.
  Index read_some(std::span<std::byte> bytes);

 private:
  class Lease;
  /// Device, inode, size and time of the last change.
  using Identity = std::array<Index, 4>;

  void reopen() const;

  std::string name_;
  std::string absolute_path_;  // empty unless it shares descriptors
  Identity identity_ = {};
  Index start_ = 0;  // a redirected file may have been read in part already
  std::optional<Index> size_;
  // The pool's mutex guards these two.
  mutable Descriptor descriptor_;
  mutable int readers_ = 0;
};

}  // namespace lagwise::formats
