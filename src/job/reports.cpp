#include "job/reports.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "formats/system/output_file.hpp"

namespace lagwise::job {
namespace {

// A spreadsheet would take a cell that starts with one of these for a formula.
std::string as_cell(const std::string& text) {
  const bool is_number = text.find_first_not_of("+-.0123456789e") == std::string::npos;
  if (is_number) return text;
  std::string cell = text.find_first_of("=+-@") == 0 ? "'" : "";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell.find_first_of(",\"\r\n") == std::string::npos ? cell : fmt::format("\"{}\"", cell);
}

}  // namespace

Reports::Reports(const Request& request)
    : request_(request), overwrite_(request.settings.has(formats::kOverwrite)) {
  if (request.settings.has(qc::kPage)) page_.emplace(request.settings, overwrite_);
}

void Reports::check() const {
  if (page_) qc::Page::check(request_.settings, overwrite_);
  if (!request_.settings.has(kShotLog)) return;
  // This also keeps a forgotten name from replacing the input that follows it.
  const std::string path = request_.settings.text(kShotLog);
  if (formats::extension_of(path) != ".csv") {
    fail(ErrorCode::invalid_argument, "`shot-log` expects a name that ends in .csv, but got \"{}\"",
         path);
  }
  if (!formats::is_stream(path)) const formats::OutputFile trial(path, overwrite_);
}

void Reports::write_log(const survey::Findings& findings) const {
  std::vector<std::string> columns{"shot", "status", "reason"};
  for (const auto& [position, row] : findings.log) {
    for (const auto& [column, value] : row) {
      if (std::ranges::count(columns, column) == 0) columns.push_back(column);
    }
  }
  std::string text;
  const auto add_line = [&](const auto& cell_of) {
    for (const std::string& column : columns) text.append(as_cell(cell_of(column))).append(",");
    text.back() = '\n';
  };
  add_line(std::identity());
  for (const auto& entry : findings.log) {
    add_line([&](const std::string& column) {
      const auto found = std::ranges::find(entry.second, column, &Facts::value_type::first);
      return found == entry.second.end() ? "" : spell(found->second, request_.spelling).text;
    });
  }
  formats::OutputFile file(request_.settings.text(kShotLog), overwrite_);
  file.append(std::as_bytes(std::span(text)));
  file.commit();
}

void Reports::write(const JobSummary& summary, const survey::Findings& findings,
                    const formats::Warn& warn) {
  if (request_.settings.has(kShotLog)) write_log(findings);
  if (!page_) return;
  page_->write({request_.command, request_.inputs, request_.title, request_.command_line}, summary,
               warn);
}

}  // namespace lagwise::job
