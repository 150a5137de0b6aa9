#pragma once

#include <string>

#include "job/run.hpp"

namespace lagwise::app {

/// A table of where a job's time went, and a sentence that names the bottleneck.
std::string time_report(const job::Outcome& outcome);

}  // namespace lagwise::app
