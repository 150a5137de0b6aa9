#include "formats/system/descriptor.hpp"

#include <fcntl.h>
#include <unistd.h>
#ifdef __linux__
#include <linux/magic.h>
#include <sys/vfs.h>
#endif

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "core/fail.hpp"

namespace lagwise::formats {

Descriptor::~Descriptor() {
  if (is_open()) ::close(number_);
}

Descriptor Descriptor::temporary() {
  std::string path = (std::filesystem::temp_directory_path() / "lagwise-XXXXXX").string();
  Descriptor file(::mkstemp(path.data()));
  if (!file.is_open()) fail_with_errno("create", path);
  ::unlink(path.c_str());
  return file;
}

void Descriptor::read_at(Index offset, std::span<std::byte> bytes, const std::string& name) const {
  while (!bytes.empty()) {
    const Index count = ::pread(number_, bytes.data(), bytes.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_with_errno("read", name);
    if (count == 0) fail(ErrorCode::io_failure, "{} shrank while it was being read", name);
    bytes = bytes.subspan(count);
    offset += count;
  }
}

void Descriptor::write(std::span<const std::byte> bytes, const std::string& name) const {
  while (!bytes.empty()) {
    const Index count = ::write(number_, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes = bytes.subspan(count);
    } else if (errno != EINTR) {
      fail_with_errno("write", name);
    }
  }
}

void Descriptor::write_at(Index offset, std::span<const std::byte> bytes,
                          const std::string& name) const {
  while (!bytes.empty()) {
    const Index count = ::pwrite(number_, bytes.data(), bytes.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_with_errno("write", name);
    bytes = bytes.subspan(count);
    offset += count;
  }
}

void Descriptor::sync(const std::string& name) const {
  if (::fsync(number_) == 0) return;
  const bool cannot_sync = errno == EINVAL || errno == ENOTSUP || errno == ENOSYS;
  if (!cannot_sync) fail_with_errno("write", name);
}

void Descriptor::start_write_back([[maybe_unused]] Index offset,
                                  [[maybe_unused]] Index count) const {
#ifdef SYNC_FILE_RANGE_WRITE
  ::sync_file_range(number_, offset, count, SYNC_FILE_RANGE_WRITE);
#endif
}

bool Descriptor::gains_by_reserving() const {
#ifdef __linux__
  struct statfs system{};
  return ::fstatfs(number_, &system) == 0 && system.f_type == EXT4_SUPER_MAGIC;
#else
  return false;
#endif
}

void Descriptor::reserve([[maybe_unused]] Index offset, [[maybe_unused]] Index count) const {
#ifdef FALLOC_FL_KEEP_SIZE
  ::fallocate(number_, FALLOC_FL_KEEP_SIZE, offset, count);
#endif
}

void Descriptor::truncate(Index size, const std::string& name) const {
  while (::ftruncate(number_, size) != 0) {
    if (errno != EINTR) fail_with_errno("write", name);
  }
}

void Descriptor::rewind(const std::string& name) const {
  if (::lseek(number_, 0, SEEK_SET) != 0) fail_with_errno("write", name);
}

void Descriptor::widen_pipe() const {
#ifdef F_SETPIPE_SZ
  ::fcntl(number_, F_SETPIPE_SZ, 1 << 20);
#endif
}

void fail_with_errno(std::string_view action, const std::string& name) {
  const std::string reason =
      errno == EPIPE ? "the reader closed the pipe" : std::generic_category().message(errno);
  fail(ErrorCode::io_failure, "cannot {} {}: {}", action, name, reason);
}

}  // namespace lagwise::formats
