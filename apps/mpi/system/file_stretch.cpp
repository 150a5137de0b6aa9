#include "mpi/system/file_stretch.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "core/fail.hpp"

namespace lagwise::app::mpi {
namespace {

// Writes start on multiples of this, as a parallel file system's stripes do.
constexpr Index kBlockBytes = 1 << 20;

formats::Descriptor open_to_write(const std::string& path, int flags) {
  formats::Descriptor file(::open(path.c_str(), O_WRONLY | O_CLOEXEC | flags));
  if (file.is_open()) return file;
  fail(ErrorCode::io_failure, "cannot open {} ({}); put the output where every node can write",
       path, std::generic_category().message(errno));
}

}  // namespace

FileStretch::FileStretch(const std::string& path, std::string name, detail::IndexRange bytes)
    : name_(std::move(name)),
      file_(open_to_write(path, 0)),
      synchronous_file_(open_to_write(path, O_DSYNC)),
      unwritten_(bytes) {
  block_.reserve(kBlockBytes);
}

void FileStretch::append(std::span<const std::byte> bytes) {
  if (unwritten_.begin + std::ssize(block_) + std::ssize(bytes) > unwritten_.end) {
    refuse_other_size();
  }
  while (!bytes.empty()) {
    const Index room = kBlockBytes - unwritten_.begin % kBlockBytes - std::ssize(block_);
    const Index count = std::min(room, std::ssize(bytes));
    block_.insert(block_.end(), bytes.begin(), bytes.begin() + count);
    bytes = bytes.subspan(count);
    if (count == room) flush();
  }
}

void FileStretch::flush() {
  const bool is_whole = std::ssize(block_) == kBlockBytes;
  (is_whole ? file_ : synchronous_file_).write_at(unwritten_.begin, block_, name_);
  unwritten_.begin += std::ssize(block_);
  block_.clear();
}

void FileStretch::commit() {
  flush();
  if (unwritten_.begin != unwritten_.end) refuse_other_size();
  // A network file system may report a failed write no sooner than this.
  file_.sync(name_);
}

void FileStretch::refuse_other_size() const {
  fail(ErrorCode::bad_data,
       "the input changed while it was being read, so {} would not hold together; run it again",
       name_);
}

}  // namespace lagwise::app::mpi
