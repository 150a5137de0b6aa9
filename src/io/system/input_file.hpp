#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

#include "io/system/descriptor.hpp"
#include "lagwise/shape.hpp"

namespace lagwise::io {

/// A file, a pipe or standard input, open for reading.
class InputFile {
 public:
  explicit InputFile(const std::string& path);

  /// What messages call it.
  const std::string& name() const { return name_; }
  /// Known only for a regular file.
  std::optional<Index> size() const { return size_; }

  /// Fills `bytes` from a regular file. Any thread may call it.
  void read_at(Index offset, std::span<std::byte> bytes) const;
  /// Reads the next bytes, and returns how many came: 0 at the end.
  Index read_some(std::span<std::byte> bytes);

 private:
  std::string name_;
  Descriptor descriptor_;
  Index start_ = 0;  // a redirected file may have been read in part already
  std::optional<Index> size_;
};

}  // namespace lagwise::io
