#include "status.hpp"

#include <cstdio>
#include <cstring>
#include <new>

#include "lagwise/job.hpp"

namespace lagwise::c {
namespace {

static_assert(static_cast<int>(ErrorCode::invalid_argument) == LAGWISE_INVALID_ARGUMENT &&
              static_cast<int>(ErrorCode::not_positive_definite) == LAGWISE_NOT_POSITIVE_DEFINITE);

// A fixed size, so that reporting a failure cannot fail.
thread_local char last_error[4096];
thread_local char last_options[512];

lagwise_status report(lagwise_status status, const char* message) {
  std::snprintf(last_error, sizeof(last_error), "%s", message);
  last_options[0] = '\0';
  return status;
}

lagwise_status report(const JobError& error) {
  const lagwise_status status = report(static_cast<lagwise_status>(error.code()), error.what());
  for (const std::string& name : error.options()) {
    const std::size_t used = std::strlen(last_options);
    std::snprintf(last_options + used, sizeof(last_options) - used, "%s%s", used > 0 ? " " : "",
                  name.c_str());
  }
  return status;
}

}  // namespace

lagwise_status status_of_exception() noexcept {
  try {
    throw;
  } catch (const Cancelled&) {
    return report(LAGWISE_CANCELLED, "the progress function cancelled the job");
  } catch (const JobError& error) {
    return report(error);
  } catch (const Error& error) {
    return report(static_cast<lagwise_status>(error.code()), error.what());
  } catch (const std::bad_alloc&) {
    return report(LAGWISE_OUT_OF_MEMORY, "the host is out of memory; use a smaller batch");
  } catch (const std::exception& error) {
    return report(LAGWISE_INTERNAL_ERROR, error.what());
  } catch (...) {
    return report(LAGWISE_INTERNAL_ERROR, "an exception of an unknown type was thrown");
  }
}

}  // namespace lagwise::c

const char* lagwise_last_error() { return lagwise::c::last_error; }

const char* lagwise_last_error_options() { return lagwise::c::last_options; }

const char* lagwise_version() { return LAGWISE_VERSION; }
