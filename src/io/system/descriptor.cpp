#include "io/system/descriptor.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "core/fail.hpp"

namespace lagwise::io {

Descriptor::~Descriptor() {
  if (is_open()) ::close(number_);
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

}  // namespace lagwise::io
