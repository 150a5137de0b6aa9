// Where exceptions become status codes.
#pragma once

#include <exception>

#include "lagwise/lagwise.h"

namespace lagwise::c {

/// Unwinds a job whose progress function asked for that.
struct Cancelled : std::exception {};

/// Keeps the message of the exception that is being handled, and returns its status.
lagwise_status status_of_exception() noexcept;

/// The body of every function of the C API that can fail.
template <class Work>
lagwise_status guarded(const Work& work) noexcept {
  try {
    work();
    return LAGWISE_OK;
  } catch (...) {
    return status_of_exception();
  }
}

}  // namespace lagwise::c
