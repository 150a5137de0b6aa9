#pragma once

#include "lagwise/job.hpp"
#include "lagwise/lagwise.h"

namespace lagwise::c {

/// Takes `options` in place of the job's own.
lagwise_job_summary run(const lagwise_job& job, const JobOptions& options);

}  // namespace lagwise::c
