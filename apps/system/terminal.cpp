#include "system/terminal.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

namespace lagwise::app {

std::optional<int> error_terminal_width() {
  constexpr int kUsualWidth = 80;
  winsize size{};
  if (::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0) return std::nullopt;
  return size.ws_col > 0 ? size.ws_col : kUsualWidth;
}

bool output_is_terminal() { return ::isatty(STDOUT_FILENO) != 0; }

}  // namespace lagwise::app
