#include "qc/page.hpp"

#include <cctype>
#include <filesystem>

#include "core/fail.hpp"
#include "core/packing.hpp"
#include "formats/system/output_file.hpp"
#include "qc/collector.hpp"
#include "qc/render.hpp"

namespace lagwise::detail {

LAGWISE_FIELDS(survey::Pilot, name, origin, samples, interval_us, delay_ms, sweep, code, channel);
LAGWISE_FIELDS(qc::ShownPilot, pilot, shot);
LAGWISE_FIELDS(survey::VibratorQuality, windows, phase_degrees, force, distortion);
LAGWISE_FIELDS(qc::TraceName, number, label, shot, channel, offset, code, line, point);
LAGWISE_FIELDS(qc::Column, name, health, delay_ms, samples, step, cells, unit);
LAGWISE_FIELDS(qc::Strip, name, delay_ms, samples, step, lowest, highest, peak);
LAGWISE_FIELDS(qc::FaultList, count, first);
LAGWISE_FIELDS(qc::FurtherShot, traces, columns, auxiliary);
LAGWISE_FIELDS(qc::Digest, interval_us, traces, auxiliary, shortest, longest, lowest_shot,
               highest_shot, drawn_shot, traces_in_drawn_shot, columns, openings, strips, further,
               spectra, levels, strongest, faults);
LAGWISE_FIELDS(qc::Suspect, traces, worst, diagnosis);
LAGWISE_FIELDS(qc::Channels::Trace, name, level_db, silence, is_compared);
LAGWISE_FIELDS(qc::Damage::Piece, count, first, last, starts, ends, sketches);
LAGWISE_FIELDS(qc::ShotBin, shots, first, ranges);
LAGWISE_FIELDS(qc::VibratorRow, shot, vibrator, channel, quality);
LAGWISE_FIELDS(qc::Sources, trend, pilots, refused_pilots, worst_pilots, sweeps, has_coded_phases,
               forces, forces_of_sound, worst_sweeps, worst_forces);

}  // namespace lagwise::detail

namespace lagwise::qc {
namespace {

constexpr options::Option kShot{
    .name = "qc-shot",
    .value = "N",
    .help = "The shot that the page draws first (default the lowest number)",
    .type = options::Type::integer,
    .range = {INT32_MIN, INT32_MAX},
    .needs = "qc"};

std::optional<std::string> missing_shot(const Evidence& evidence) {
  const bool input_lacks_it = evidence.before.drawn_shot.unwanted;
  const ShotRank& drawn = (input_lacks_it ? evidence.before : evidence.after).drawn_shot;
  if (!drawn.unwanted) return std::nullopt;
  return fmt::format("there is no shot {} in the {}, so the page draws shot {}",
                     evidence.wanted_shot.value_or(0), input_lacks_it ? "input" : "output",
                     drawn.shot);
}

}  // namespace

options::OptionGroup page_options() { return {"QC page", {&kPage, &kShot}}; }

Page::Page(const options::Settings& settings, bool overwrite)
    : path_(settings.text(kPage)),
      overwrite_(overwrite),
      collector_(std::make_unique<Collector>(settings.integer(kShot))) {}

Page::Page(Page&&) noexcept = default;
Page& Page::operator=(Page&&) noexcept = default;
Page::~Page() = default;

void Page::check(const options::Settings& settings, bool overwrite) {
  const std::string path = settings.text(kPage);
  // This also keeps a survey's name, with the page's forgotten before it, from being replaced.
  std::string extension = std::filesystem::path(path).extension().string();
  for (char& letter : extension) letter = std::tolower(static_cast<unsigned char>(letter));
  if (extension != ".html" && extension != ".htm") {
    fail(ErrorCode::invalid_argument, "`qc` expects a name that ends in .html, but got \"{}\"",
         path);
  }
  if (formats::is_stream(path)) {
    fail(ErrorCode::invalid_argument, "`qc` expects a file, but {} is a folder, pipe or device",
         path);
  }
  // Dropped again at once, so that a job that is killed leaves no unfinished page.
  const formats::OutputFile trial(path, overwrite);
}

survey::Observer& Page::observer() { return *collector_; }

formats::Bytes Page::pack() const { return detail::packed(collector_->evidence()); }

void Page::merge(std::span<const std::byte> later_rank) {
  auto other = detail::unpacked<Evidence>(later_rank);
  collector_->evidence().merge(other);
}

void Page::write(const Account& account, const JobSummary& summary, const formats::Warn& warn) {
  collector_->evidence().channels.finish();
  collector_->evidence().damage.finish();
  JobSummary shown = summary;
  if (const std::optional<std::string> warning = missing_shot(collector_->evidence())) {
    warn(*warning);
    shown.warnings.insert(shown.warnings.begin(), *warning);
  }
  const std::string html = render(collector_->evidence(), account, shown);
  formats::OutputFile file(path_, overwrite_);
  file.append(std::as_bytes(std::span(html)));
  file.commit();
}

}  // namespace lagwise::qc
