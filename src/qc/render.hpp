#pragma once

#include <string>

#include "qc/collector.hpp"
#include "qc/page.hpp"

namespace lagwise::qc {

/// The whole page, as HTML.
std::string render(const Evidence& evidence, const Account& account, const JobSummary& summary);

}  // namespace lagwise::qc
