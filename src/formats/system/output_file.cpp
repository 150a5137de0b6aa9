#include "formats/system/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <random>
#include <vector>

#include "core/fail.hpp"
#include "formats/format.hpp"
#include "formats/system/signals.hpp"

namespace lagwise::formats {
namespace {

namespace fs = std::filesystem;

bool is_standard_output(const std::string& path) {
  return path == kStandardStream || path == "/dev/stdout";
}

std::optional<struct stat> status_of(const std::string& path, int standard_stream = STDOUT_FILENO) {
  struct stat status{};
  const int result =
      path == kStandardStream ? ::fstat(standard_stream, &status) : ::stat(path.c_str(), &status);
  return result == 0 ? std::optional(status) : std::nullopt;
}

// Fails with EEXIST if `to` exists. Network file systems lack the first way, and FAT and
// object stores the second. The third leaves an instant in which another writer could slip in.
int rename_to_new(const char* from, const char* to) {
#ifdef RENAME_NOREPLACE
  if (::renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0) return 0;
#endif
  if (::link(from, to) == 0) return ::unlink(from);
  if (::access(to, F_OK) != 0) return std::rename(from, to);
  errno = EEXIST;
  return -1;
}

// A folder that may be written but not listed cannot be opened, and is left to the system.
void sync_folder_of(const std::string& path, const std::string& name) {
  const Descriptor folder(::open(fs::path(path).parent_path().c_str(), O_RDONLY | O_CLOEXEC));
  if (folder.is_open()) folder.sync(name);
}

// A link stays a link: the file that it points to is the one written.
fs::path final_target(fs::path path) {
  constexpr int kMostLinks = 40;
  std::error_code unreadable;
  for (int i = 0; i < kMostLinks && fs::is_symlink(path, unreadable); ++i) {
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

}  // namespace

bool is_stream(const std::string& path) {
  if (is_standard_output(path)) return true;
  const auto status = status_of(path);
  return status && !S_ISREG(status->st_mode);
}

bool is_same_file(const std::string& input, const std::string& output) {
  const auto read = status_of(input, STDIN_FILENO);
  const auto written = status_of(output);
  return read && written && S_ISREG(read->st_mode) && read->st_dev == written->st_dev &&
         read->st_ino == written->st_ino;
}

bool is_same_place(const std::string& one, const std::string& other) {
  const fs::path first = final_target(fs::absolute(one));
  const fs::path second = final_target(fs::absolute(other));
  std::error_code missing;
  return first.filename() == second.filename() &&
         fs::equivalent(first.parent_path(), second.parent_path(), missing);
}

OutputFile::OutputFile(const std::string& path, bool overwrite)
    : name_(is_standard_output(path) ? "standard output" : path), overwrite_(overwrite) {
  const auto status = status_of(path);
  const bool holds_data = status && (S_ISREG(status->st_mode) || S_ISBLK(status->st_mode));
  if (holds_data && !overwrite && !is_standard_output(path)) refuse_to_replace();
  if (!is_stream(path)) {
    create_unfinished();
    return;
  }
  descriptor_ = Descriptor(is_standard_output(path) ? ::dup(STDOUT_FILENO)
                                                    : ::open(path.c_str(), O_WRONLY | O_CLOEXEC));
  if (!descriptor_.is_open()) fail_with_errno("open", name_);
  descriptor_.widen_pipe();
}

void OutputFile::create_unfinished() {
  fs::path target = final_target(fs::absolute(name_));
  final_path_ = target.string();
  const auto older = status_of(final_path_);
  if (older && ::access(final_path_.c_str(), W_OK) != 0) fail_with_errno("replace", name_);

  constexpr std::size_t kLongestStem = 200;  // leaves room in a name of 255 bytes
  const std::string stem = target.filename().string().substr(0, kLongestStem);
  target.replace_filename(fmt::format("{}.{:08x}.partial", stem, std::random_device()()));
  remove_on_signal(target.string());
  const mode_t mode = older ? older->st_mode & 0777 : 0666;
  descriptor_ = Descriptor(::open(target.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!descriptor_.is_open()) {
    keep_on_signal(target.native());
    fail_with_errno("create", name_);
  }
  if (older) ::fchmod(descriptor_.number(), mode);
  unfinished_path_ = target.string();
  reserves_ = descriptor_.gains_by_reserving();
}

OutputFile::~OutputFile() {
  if (unfinished_path_.empty() || fork_.forked()) return;
  ::unlink(unfinished_path_.c_str());
  keep_on_signal(unfinished_path_);
}

void OutputFile::hold_back() {
  if (!can_rewrite()) held_ = Descriptor::temporary();
}

void OutputFile::append(std::span<const std::byte> bytes) {
  check_owner();
  if (held_.is_open()) return held_.write(bytes, kTemporaryName);
  reserves_ ? write_blocks(bytes) : write(bytes);
}

void OutputFile::write_blocks(std::span<const std::byte> bytes) {
  constexpr std::size_t kBlockBytes = 128 << 10;
  while (!bytes.empty()) {
    std::size_t count = block_.empty() ? bytes.size() / kBlockBytes * kBlockBytes : 0;
    if (count > 0) {
      write(bytes.first(count));
    } else {
      count = std::min(bytes.size(), kBlockBytes - block_.size());
      block_.insert(block_.end(), bytes.begin(), bytes.begin() + count);
      if (block_.size() == kBlockBytes) flush();
    }
    bytes = bytes.subspan(count);
  }
}

void OutputFile::flush() {
  write(block_);
  block_.clear();
}

void OutputFile::write(std::span<const std::byte> bytes) {
  // Whole steps, since a page that is on its way to disk may make the next write to it wait.
  constexpr Index kStepBytes = 8 << 20;
  descriptor_.write(bytes, name_);
  written_ += std::ssize(bytes);
  const Index ready = (written_ - written_back_) / kStepBytes * kStepBytes;
  if (ready == 0) return;
  descriptor_.start_write_back(written_back_, ready);
  written_back_ += ready;
  if (reserves_) descriptor_.reserve(written_back_, kStepBytes);
}

void OutputFile::check_owner() const {
  if (!fork_.forked()) return;
  fail(ErrorCode::io_failure,
       "{} was opened before this process was forked, and only its parent may write it", name_);
}

void OutputFile::rewrite_start(std::span<const std::byte> bytes) {
  check_owner();
  flush();
  (held_.is_open() ? held_ : descriptor_).write_at(0, bytes, name_);
}

void OutputFile::send_held_bytes() {
  std::vector<std::byte> block(1 << 20);
  for (Index offset = 0;;) {
    const Index count = ::pread(held_.number(), block.data(), block.size(), offset);
    if (count < 0) fail_with_errno("read", kTemporaryName);
    if (count == 0) return;
    write(std::span(block).first(count));
    offset += count;
  }
}

void OutputFile::commit() {
  check_owner();
  if (held_.is_open()) send_held_bytes();
  flush();
  if (reserves_ && written_back_ > 0) descriptor_.truncate(written_, name_);
  descriptor_.sync(name_);
  if (::close(descriptor_.release()) != 0) fail_with_errno("write", name_);
  if (!unfinished_path_.empty()) give_final_name();
}

void OutputFile::give_final_name() {
  const auto move = overwrite_ ? std::rename : rename_to_new;
  if (move(unfinished_path_.c_str(), final_path_.c_str()) != 0) {
    if (errno == EEXIST) refuse_to_replace();
    fail_with_errno("create", name_);
  }
  keep_on_signal(unfinished_path_);
  unfinished_path_.clear();
  sync_folder_of(final_path_, name_);
}

void OutputFile::refuse_to_replace() const {
  fail(ErrorCode::io_failure, "{} exists; pass `overwrite` to replace it, or choose another name",
       name_);
}

}  // namespace lagwise::formats
