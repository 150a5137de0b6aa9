#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "core/system/fork.hpp"
#include "formats/byte_sink.hpp"
#include "formats/system/descriptor.hpp"
#include "lagwise/shape.hpp"

namespace lagwise::formats {

/// Whether `path` is standard output, a pipe or a device, rather than a place for a file.
bool is_stream(const std::string& path);

/// Whether writing to `output` would change the regular file `input`. Either may be "-".
bool is_same_file(const std::string& input, const std::string& output);

/// Whether two outputs, which need not exist yet, would end up under one name.
bool is_same_place(const std::string& one, const std::string& other);

/// A file that gets its name only from `commit`, or a stream that is written as it goes.
/// It belongs to the process that made it: a forked child neither writes nor removes it.
class OutputFile final : public ByteSink {
 public:
  OutputFile(const std::string& path, bool overwrite);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile() override;

  const std::string& name() const override { return name_; }
  /// Where a file is until `commit`, for other processes that write to it too.
  const std::string& unfinished_path() const { return unfinished_path_; }

  /// A stream's bytes then wait in a temporary file until `commit`.
  void hold_back() override;
  bool can_rewrite() const override { return !unfinished_path_.empty() || held_.is_open(); }

  void append(std::span<const std::byte> bytes) override;
  void rewrite_start(std::span<const std::byte> bytes) override;
  /// The file and its name are on disk when it returns.
  void commit() override;

 private:
  void create_unfinished();
  void give_final_name();
  void send_held_bytes();
  void write_blocks(std::span<const std::byte> bytes);
  void flush();
  void write(std::span<const std::byte> bytes);
  void check_owner() const;
  [[noreturn]] void refuse_to_replace() const;

  std::string name_;
  bool overwrite_;
  std::string final_path_;
  std::string unfinished_path_;
  Descriptor descriptor_;
  Descriptor held_;
  /// It is then written in whole blocks, and `block_` holds the start of the next.
  bool reserves_ = false;
  std::vector<std::byte> block_;
  Index written_ = 0;
  Index written_back_ = 0;
  detail::ForkDetector fork_;
};

}  // namespace lagwise::formats
