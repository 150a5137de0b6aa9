#pragma once

#include <string>

namespace lagwise::formats {

/// Makes a closed pipe or a file-size limit an error of the write, and has every signal that ends
/// the process remove the unfinished files first. For `main` to call.
void install_signal_handlers();

/// Adds a file to those that the signals remove, or takes it away.
void remove_on_signal(const std::string& path);
void keep_on_signal(const std::string& path);
/// Removes those files now, for a process that is about to end without unwinding.
void remove_unfinished_file();

}  // namespace lagwise::formats
