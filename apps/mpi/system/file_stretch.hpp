#pragma once

#include <string>

#include "core/integers.hpp"
#include "formats/byte_input.hpp"
#include "formats/byte_sink.hpp"
#include "formats/system/descriptor.hpp"

namespace lagwise::app::mpi {

/// One rank's bytes of the output. It takes no lock and waits for no other rank, so each can fail
/// alone.
class FileStretch final : public formats::ByteSink {
 public:
  /// `path` exists already, and messages call it `name`.
  FileStretch(const std::string& path, std::string name, detail::IndexRange bytes);

  const std::string& name() const override { return name_; }
  void append(std::span<const std::byte> bytes) override;
  /// Throws unless the stretch is full, and on disk.
  void commit() override;

 private:
  void flush();
  [[noreturn]] void refuse_other_size() const;

  std::string name_;
  formats::Descriptor file_;
  /// For the blocks that other ranks have parts of. Linux's NFS client may pad a write to a whole
  /// page, and so wipe their bytes, unless the file was opened for synchronous writes.
  formats::Descriptor synchronous_file_;
  detail::IndexRange unwritten_;
  formats::Bytes block_;
};

}  // namespace lagwise::app::mpi
