#include "failure.hpp"

#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <new>
#include <string_view>

#include "formats/system/signals.hpp"
#include "job/request.hpp"
#include "lagwise/error.hpp"

namespace lagwise::app {
namespace {

// oneTBB's threads start each other, and throw outside any task if they cannot.
[[noreturn]] void end_uncaught() {
  static std::recursive_mutex first_to_end;
  first_to_end.lock();
  formats::remove_unfinished_file();
  if (!std::current_exception()) std::abort();
  try {
    throw;
  } catch (const std::bad_alloc&) {
    std::fputs("lagwise: error: out of memory\n", stderr);
  } catch (const std::exception& error) {
    complain(failure_of(error));
  }
  std::_Exit(kExitFailed);
}

}  // namespace

Failure failure_of(const std::exception& error) {
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) {
    return {"out of memory; ask for fewer lags or threads"};
  }
  if (std::string_view(error.what()).starts_with("pthread_create")) {
    return {
        "cannot start a thread, for lack of memory or by a limit on processes; lower --threads"};
  }
  const auto* own = dynamic_cast<const Error*>(&error);
  const bool is_bad_usage = own != nullptr && own->code() == ErrorCode::invalid_argument;
  return {job::spell(error.what(), options::Spelling::flags).text,
          is_bad_usage ? kExitBadUsage : kExitFailed};
}

int complain(const Failure& failure) {
  std::fprintf(stderr, "lagwise: error: %s\n", failure.message.c_str());
  return failure.exit_status;
}

void prepare_to_fail() {
  formats::install_signal_handlers();
  std::set_terminate(end_uncaught);
}

}  // namespace lagwise::app
