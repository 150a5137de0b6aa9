// What a job writes beside its output: the QC page and the shot log.
#pragma once

#include <optional>

#include "job/request.hpp"
#include "qc/page.hpp"
#include "survey/findings.hpp"

namespace lagwise::job {

class Reports {
 public:
  explicit Reports(const Request& request);

  /// Throws now, rather than after the job, if one could not be written.
  void check() const;
  /// Null if none is wanted.
  qc::Page* page() { return page_ ? &*page_ : nullptr; }
  survey::Observer* observer() { return page_ ? &page_->observer() : nullptr; }

  /// Once the output is complete.
  void write(const JobSummary& summary, const survey::Findings& findings,
             const formats::Warn& warn);

 private:
  void write_log(const survey::Findings& findings) const;

  const Request& request_;
  bool overwrite_;
  std::optional<qc::Page> page_;
};

}  // namespace lagwise::job
