#pragma once

#include <optional>

namespace lagwise::app {

/// The columns of the terminal behind standard error, if that is one.
std::optional<int> error_terminal_width();

bool output_is_terminal();

}  // namespace lagwise::app
