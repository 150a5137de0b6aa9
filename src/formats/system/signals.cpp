#include "formats/system/signals.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <climits>
#include <csignal>
#include <mutex>

namespace lagwise::formats {
namespace {

// A handler may not allocate or lock, so each path has a fixed home.
struct Unfinished {
  std::atomic<bool> is_set{false};
  char path[PATH_MAX] = {};
};

// The traces, a report, a QC page and a shot log need four.
std::array<Unfinished, 8> unfinished_files;
std::mutex unfinished_mutex;
// Only the command sets this. A library may write any number of files at once.
std::atomic<bool> has_handlers{false};

void remove_and_end(int signal) {
  remove_unfinished_file();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

// What nohup or a shell ignores, or a profiler handles, stays so.
void handle(int signal) {
  struct sigaction before{};
  if (::sigaction(signal, nullptr, &before) == 0 && before.sa_handler == SIG_DFL) {
    std::signal(signal, remove_and_end);
  }
}

}  // namespace

void remove_unfinished_file() {
  for (const Unfinished& file : unfinished_files) {
    if (file.is_set) ::unlink(file.path);
  }
}

void install_signal_handlers() {
  has_handlers = true;
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXCPU, SIGUSR1, SIGUSR2, SIGALRM,
                           SIGVTALRM, SIGPROF, SIGABRT, SIGBUS, SIGSEGV, SIGILL, SIGFPE, SIGSYS}) {
    handle(signal);
  }
#ifdef __linux__
  for (const int signal : {SIGIO, SIGPWR}) handle(signal);
  for (int signal = SIGRTMIN; signal <= SIGRTMAX; ++signal) handle(signal);
#endif
}

void remove_on_signal(const std::string& path) {
  if (!has_handlers || path.empty() || path.size() >= PATH_MAX) return;
  const std::scoped_lock lock(unfinished_mutex);
  for (Unfinished& file : unfinished_files) {
    if (file.is_set) continue;
    file.path[path.copy(file.path, path.size())] = '\0';
    file.is_set = true;
    return;
  }
}

void keep_on_signal(const std::string& path) {
  if (!has_handlers) return;
  const std::scoped_lock lock(unfinished_mutex);
  for (Unfinished& file : unfinished_files) {
    if (file.is_set && path == file.path) file.is_set = false;
  }
}

}  // namespace lagwise::formats
