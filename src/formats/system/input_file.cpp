#include "formats/system/input_file.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <condition_variable>
#include <filesystem>
#include <mutex>
#include <vector>

#include "core/fail.hpp"
#include "formats/format.hpp"

namespace lagwise::formats {
namespace {

struct Pool {
  std::mutex mutex;
  std::condition_variable read_ended;
  /// The files that hold a descriptor, oldest first.
  std::vector<const InputFile*> open;
};

// Never destroyed, since a program's own static objects may hold files.
Pool& pool() {
  static Pool& shared = *new Pool;
  return shared;
}

Index most_open_files() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<Index>(std::clamp<rlim_t>(limit.rlim_cur / 4, 2, 256));
}

std::array<Index, 4> identity_of(const struct stat& status) {
  return {static_cast<Index>(status.st_dev), static_cast<Index>(status.st_ino), status.st_size,
          status.st_mtime};
}

}  // namespace

/// While it lives, the file holds a descriptor.
class InputFile::Lease {
 public:
  explicit Lease(const InputFile& file) : file_(file) {
    std::unique_lock lock(pool().mutex);
    pool().read_ended.wait(lock, [&] { return file.descriptor_.is_open() || make_room(); });
    if (!file.descriptor_.is_open()) {
      file.reopen();
      pool().open.push_back(&file);
    }
    ++file.readers_;
  }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() {
    const std::scoped_lock lock(pool().mutex);
    if (--file_.readers_ == 0) pool().read_ended.notify_all();
  }

  /// With the mutex held. Fails if the pool is full of files that are being read.
  static bool make_room() {
    std::vector<const InputFile*>& open = pool().open;
    if (std::ssize(open) < most_open_files()) return true;
    const auto idle = std::ranges::find(open, 0, &InputFile::readers_);
    if (idle == open.end()) return false;
    (*idle)->descriptor_ = Descriptor();
    open.erase(idle);
    return true;
  }

 private:
  const InputFile& file_;
};

InputFile::InputFile(const std::string& path)
    : name_(path == kStandardStream ? "standard input" : path),
      descriptor_(path == kStandardStream ? ::dup(STDIN_FILENO)
                                          : ::open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  struct stat status{};
  if (!descriptor_.is_open() || ::fstat(descriptor_.number(), &status) != 0) {
    fail_with_errno("open", name_);
  }
  if (!S_ISREG(status.st_mode)) {
    descriptor_.widen_pipe();
    return;
  }
  start_ = ::lseek(descriptor_.number(), 0, SEEK_CUR);
  size_ = std::max<Index>(status.st_size - start_, 0);
  if (path == kStandardStream) return;

  identity_ = identity_of(status);
  absolute_path_ = std::filesystem::absolute(path).string();
  std::unique_lock lock(pool().mutex);
  pool().read_ended.wait(lock, Lease::make_room);
  pool().open.push_back(this);
}

InputFile::~InputFile() {
  const std::scoped_lock lock(pool().mutex);
  std::erase(pool().open, this);
}

void InputFile::reopen() const {
  Descriptor again(::open(absolute_path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!again.is_open() || ::fstat(again.number(), &status) != 0) fail_with_errno("open", name_);
  if (identity_of(status) != identity_) {
    fail(ErrorCode::io_failure, "{} was changed or replaced while it was being read", name_);
  }
  descriptor_ = std::move(again);
}

void InputFile::read_at(Index offset, std::span<std::byte> bytes) const {
  const Lease lease(*this);
  descriptor_.read_at(start_ + offset, bytes, name_);
}

Index InputFile::read_some(std::span<std::byte> bytes) {
  for (;;) {
    const Index count = ::read(descriptor_.number(), bytes.data(), bytes.size());
    if (count >= 0) return count;
    if (errno != EINTR) fail_with_errno("read", name_);
  }
}

}  // namespace lagwise::formats
