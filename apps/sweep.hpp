#pragma once

#include "formats/format.hpp"
#include "survey/sweep.hpp"

namespace lagwise::app {

/// Writes one trace of a seismic format, or text. Returns its number of samples.
Index write_sweep(const survey::Sweep& sweep, double interval_us, const formats::WriteOptions& file,
                  const std::string& title, const formats::Warn& warn);

}  // namespace lagwise::app
