#pragma once

#include <fmt/format.h>

#include <utility>

#include "lagwise/error.hpp"

namespace lagwise {

template <class... Args>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<Args...> message, Args&&... args) {
  throw Error(code, fmt::format(message, std::forward<Args>(args)...));
}

}  // namespace lagwise
