// Vendor libraries are opened on first use, so that a program without them still runs.
#pragma once

#include <string>

namespace lagwise::detail {

/// Stays loaded for the life of the process, since its kernels may still be queued.
class SharedLibrary {
 public:
  /// Opens the file that the environment variable `variable` names, or else `stem` at the major
  /// version `version`. `name` is for messages. Throws `device_unavailable` if that fails.
  SharedLibrary(std::string name, const std::string& stem, int version, const char* variable);

  /// Points `function` at a symbol. Throws `device_unavailable` if there is none.
  template <class Function>
  void bind(Function*& function, const char* symbol) const {
    function = reinterpret_cast<Function*>(address_of(symbol));
  }

 private:
  void* address_of(const char* symbol) const;

  std::string name_;
  std::string file_;
  void* handle_;
};

}  // namespace lagwise::detail
