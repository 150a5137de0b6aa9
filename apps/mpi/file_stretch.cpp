#include "mpi/file_stretch.hpp"

#include <algorithm>
#include <cerrno>
#include <utility>

#include "core/fail.hpp"
#include "formats/system/descriptor.hpp"

namespace lagwise::app::mpi {
namespace {

// Writes start on multiples of this, as a parallel file system's stripes do. It also keeps every
// count within an int.
constexpr Index kBlockBytes = 1 << 20;
static_assert(sizeof(MPI_Offset) >= sizeof(Index));

std::string describe_error(int code) {
  std::string text(MPI_MAX_ERROR_STRING, '\0');
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  return text.substr(0, length);
}

}  // namespace

// MPI returns a file's errors rather than ending the run, and its codes say less than errno does.
template <class Call>
void FileStretch::check(const Call& call) const {
  errno = 0;
  const int code = call();
  if (code == MPI_SUCCESS) return;
  if (errno != 0) formats::fail_with_errno("write", name_);
  fail(ErrorCode::io_failure, "cannot write {}: {}", name_, describe_error(code));
}

FileStretch::FileStretch(const std::string& path, std::string name, detail::IndexRange bytes)
    : name_(std::move(name)), unwritten_(bytes) {
  block_.reserve(kBlockBytes);
  const int code =
      MPI_File_open(MPI_COMM_SELF, path.c_str(), MPI_MODE_WRONLY, MPI_INFO_NULL, &file_);
  if (code == MPI_SUCCESS) return;
  fail(ErrorCode::io_failure, "cannot open {} ({}); put the output where every node can write",
       path, describe_error(code));
}

FileStretch::~FileStretch() {
  if (file_ != MPI_FILE_NULL) MPI_File_close(&file_);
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

// On a full disk Open MPI returns success, and only the count shows what was lost.
void FileStretch::flush() {
  for (std::span<const std::byte> rest = block_; !rest.empty();) {
    int written = 0;
    check([&] {
      MPI_Status status{};
      const int code = MPI_File_write_at(file_, unwritten_.begin, rest.data(),
                                         static_cast<int>(rest.size()), MPI_BYTE, &status);
      if (code != MPI_SUCCESS) return code;
      MPI_Get_count(&status, MPI_BYTE, &written);
      return written > 0 && written <= std::ssize(rest) ? MPI_SUCCESS : MPI_ERR_IO;
    });
    rest = rest.subspan(written);
    unwritten_.begin += written;
  }
  block_.clear();
}

void FileStretch::commit() {
  flush();
  if (unwritten_.begin != unwritten_.end) refuse_other_size();
  // A network file system may report a failed write no sooner than this.
  check([&] { return MPI_File_sync(file_); });
  MPI_File file = std::exchange(file_, MPI_FILE_NULL);
  check([&] { return MPI_File_close(&file); });
}

void FileStretch::refuse_other_size() const {
  fail(ErrorCode::bad_data,
       "the input changed while it was being read, so {} would not hold together; run it again",
       name_);
}

}  // namespace lagwise::app::mpi
