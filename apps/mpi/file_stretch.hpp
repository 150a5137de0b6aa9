#pragma once

#include <mpi.h>

#include <string>

#include "core/integers.hpp"
#include "formats/byte_input.hpp"
#include "formats/byte_sink.hpp"

namespace lagwise::app::mpi {

/// One rank's bytes of the output, written through MPI-IO. No call waits for another rank, so each
/// can fail alone.
class FileStretch final : public formats::ByteSink {
 public:
  /// `path` exists already, and messages call it `name`.
  FileStretch(const std::string& path, std::string name, detail::IndexRange bytes);
  FileStretch(const FileStretch&) = delete;
  FileStretch& operator=(const FileStretch&) = delete;
  ~FileStretch() override;

  const std::string& name() const override { return name_; }
  void append(std::span<const std::byte> bytes) override;
  /// Throws unless the stretch is full, and on disk.
  void commit() override;

 private:
  void flush();
  /// Makes an MPI call, and throws with the cause unless it returns success.
  template <class Call>
  void check(const Call& call) const;
  [[noreturn]] void refuse_other_size() const;

  std::string name_;
  MPI_File file_ = MPI_FILE_NULL;
  detail::IndexRange unwritten_;
  formats::Bytes block_;
};

}  // namespace lagwise::app::mpi
