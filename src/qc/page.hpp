// The QC page: one self-contained HTML file about a job.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "lagwise/job.hpp"
#include "options/settings.hpp"
#include "survey/observer.hpp"

namespace lagwise::qc {

inline constexpr options::Option kPage{
    .name = "qc",
    .value = "PAGE.html",
    .help = "Also write a page of pictures, spectra and bad traces",
    .type = options::Type::output};

options::OptionGroup page_options();

/// What the caller says of the job, as text.
struct Account {
  /// "correlate", "decon", "convert" or "info".
  std::string command;
  std::vector<std::string> inputs;
  /// If empty, it is made from the steps and the inputs.
  std::string title;
  /// As typed. Empty from a library.
  std::string command_line;
  /// Further rows, and all of them for info.
  Facts parameters;
};

class Collector;

/// Watches a job, and then writes the page.
class Page {
 public:
  Page(const options::Settings& settings, bool overwrite);
  Page(Page&&) noexcept;
  Page& operator=(Page&&) noexcept;
  ~Page();

  /// Refuses, before the job, a bad name or a page that cannot be created.
  static void check(const options::Settings& settings, bool overwrite);

  survey::Observer& observer();

  /// What this rank has seen, for another's `merge`.
  formats::Bytes pack() const;
  void merge(std::span<const std::byte> later_rank);

  void write(const Account& account, const JobSummary& summary, const formats::Warn& warn);

 private:
  std::string path_;
  bool overwrite_;
  std::unique_ptr<Collector> collector_;
};

}  // namespace lagwise::qc
