#include "core/system/shared_library.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <utility>

#include "core/fail.hpp"

namespace lagwise::detail {

SharedLibrary::SharedLibrary(std::string name, const std::string& stem, int version,
                             const char* variable)
    : name_(std::move(name)) {
  const std::string usual = fmt::format("lib{}.so.{}", stem, version);
  const char* chosen = std::getenv(variable);
  file_ = chosen != nullptr && *chosen != '\0' ? chosen : usual;
  handle_ = dlopen(file_.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle_ != nullptr) return;
  fail(ErrorCode::device_unavailable,
       "this operation needs {}, but it could not be opened ({}); install it and add the folder of "
       "{} to LD_LIBRARY_PATH, or set {} to that file",
       name_, dlerror(), usual, variable);
}

void* SharedLibrary::address_of(const char* symbol) const {
  if (void* address = dlsym(handle_, symbol)) return address;
  // The OpenBLAS that pip installs has this prefix, so that it can live beside another.
  if (void* address = dlsym(handle_, fmt::format("scipy_{}", symbol).c_str())) return address;
  fail(ErrorCode::device_unavailable,
       "expected {} to be {}, but it has no function {}; install a current version", file_, name_,
       symbol);
}

}  // namespace lagwise::detail
