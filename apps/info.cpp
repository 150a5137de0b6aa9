// `lagwise info`: what files hold, each and together.
#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "commands.hpp"
#include "formats/text/clock.hpp"
#include "job/statistics.hpp"
#include "qc/page.hpp"

namespace lagwise::app {
namespace {

using formats::Description;
using job::Extremes;
using job::Statistics;
using Json = nlohmann::ordered_json;

/// One file, or several. What those do not share is "mixed", or unknown.
struct Survey {
  Survey(const Description& file, Statistics file_totals)
      : name(file.name),
        type(file.format),
        sample_format(file.sample_format),
        byte_order(file.byte_order == std::endian::big ? "big" : "little"),
        other_interval_us(file.other_interval_us),
        correlated(file.correlated || file_totals.correlated > file_totals.auxiliary),
        sweep(file.sweep),
        totals(std::move(file_totals)) {
    if (file.interval_us) intervals_us.add(*file.interval_us);
  }

  void merge(const Survey& later) {
    for (const auto field : {&Survey::type, &Survey::sample_format, &Survey::byte_order}) {
      if (this->*field != later.*field) this->*field = "mixed";
    }
    intervals_us.merge(later.intervals_us);
    if (!other_interval_us) other_interval_us = later.other_interval_us;
    correlated |= later.correlated;
    if (sweep != later.sweep) sweep = {};
    totals.merge(later.totals);
  }

  double mean() const { return totals.sum / totals.finite_samples(); }
  double rms() const { return std::sqrt(totals.sum_of_squares / totals.finite_samples()); }

  std::string name;
  std::string type;
  std::string sample_format;
  std::string byte_order;
  Extremes<double> intervals_us;
  std::optional<double> other_interval_us;
  bool correlated;
  formats::SweepFields sweep;
  Statistics totals;
};

std::string time_of(Index nanoseconds) {
  return formats::iso_time(formats::Time(std::chrono::nanoseconds(nanoseconds)));
}

// A figure that does not exist is null, as is one that is NaN here.
Json as_json(const Survey& survey) {
  const Statistics& totals = survey.totals;
  Json json;
  const auto add = [&](const char* least, const char* most, const auto& extremes,
                       const auto& show) {
    json[least] = extremes.is_empty() ? Json() : Json(show(extremes.least));
    json[most] = extremes.is_empty() ? Json() : Json(show(extremes.most));
  };
  json["type"] = survey.type;
  json["sample_format"] = survey.sample_format;
  json["byte_order"] = survey.byte_order;
  json["traces"] = totals.traces;
  json["samples"] = totals.samples;
  json["shortest_trace"] = totals.traces > 0 ? totals.lengths.least : 0;
  json["longest_trace"] = totals.traces > 0 ? totals.lengths.most : 0;
  json["interval_us"] =
      survey.intervals_us.least == survey.intervals_us.most ? survey.intervals_us.most : NAN;
  json["trace_interval_us"] = survey.other_interval_us.value_or(NAN);
  json["correlated"] = survey.correlated;
  json["records"] = totals.records;
  add("lowest_record", "highest_record", totals.record_numbers, std::identity());
  add("fewest_channels", "most_channels", totals.traces_in_record, std::identity());
  add("lowest_channel", "highest_channel", totals.channel_numbers, std::identity());
  json["trace_codes"] = Json::object();
  for (const auto& [code, count] : totals.codes) json["trace_codes"][std::to_string(code)] = count;
  add("start", "end", totals.times, time_of);
  json["dead_traces"] = totals.dead.count();
  json["auxiliary_traces"] = totals.auxiliary;
  json["mean"] = survey.mean();
  json["rms"] = survey.rms();
  add("minimum", "maximum", totals.values, std::identity());
  json["non_finite"] = totals.non_finite_samples;
  json["non_finite_traces"] = totals.not_finite.count();
  return json;
}

template <class T, class Show>
std::string span_of(const Extremes<T>& extremes, const Show& show) {
  return extremes.least == extremes.most ? show(extremes.most)
                                         : show(extremes.least) + " to " + show(extremes.most);
}

std::string numbered(const Extremes<Index>& numbers) {
  if (numbers.is_empty() || (numbers.least == 0 && numbers.most == 0)) return ", not numbered";
  return ", numbered " + span_of(numbers, [](Index number) { return std::to_string(number); });
}

const char* name_of(formats::Role role) {
  using formats::Role;
  static const std::map<Role, const char*> names{{Role::seismic, "seismic"},
                                                 {Role::dead, "dead"},
                                                 {Role::time_break, "time break"},
                                                 {Role::uphole, "uphole"},
                                                 {Role::sweep, "sweep"},
                                                 {Role::timing, "timing"},
                                                 {Role::water_break, "water break"},
                                                 {Role::reaction_mass, "reaction mass"},
                                                 {Role::baseplate, "baseplate"},
                                                 {Role::ground_force, "ground force"},
                                                 {Role::reference, "reference"}};
  return names.contains(role) ? names.at(role) : "auxiliary";
}

Facts facts_of(const Survey& survey) {
  const Statistics& totals = survey.totals;
  const auto milliseconds = [](double us) { return fmt::format("{:g} ms", us / 1000); };
  Facts facts;
  const auto add = [&](const char* label, const std::string& value) {
    facts.emplace_back(label, value);
  };
  add("Type", fmt::format("{}, {} samples, {} endian", survey.type, survey.sample_format,
                          survey.byte_order));
  add("Traces", grouped(totals.traces));
  if (totals.traces > 0) {
    add("Samples", fmt::format("{} in each trace, {} in all", span_of(totals.lengths, grouped),
                               grouped(totals.samples)));
  }
  add("Interval",
      (survey.intervals_us.is_empty() ? "unknown" : span_of(survey.intervals_us, milliseconds)) +
          (survey.other_interval_us
               ? ", but " + milliseconds(*survey.other_interval_us) + " by the traces' headers"
               : ""));
  if (!totals.codes.empty()) {
    add("Records", grouped(totals.records) + numbered(totals.record_numbers));
    add("Channels", span_of(totals.traces_in_record, grouped) + " in each record" +
                        numbered(totals.channel_numbers));
    std::string codes;
    for (const auto& [code, count] : totals.codes) {
      codes += fmt::format("{}{} of {} ({})", codes.empty() ? "" : ", ", grouped(count), code,
                           name_of(formats::TraceInfo{.code = code}.role()));
    }
    add("Trace codes", codes);
  }
  if (!totals.times.is_empty()) add("Time", span_of(totals.times, time_of));
  add("Correlated", survey.correlated ? "yes" : "not marked so");
  if (const formats::SweepFields& sweep = survey.sweep; sweep.length_ms > 0) {
    add("Sweep", fmt::format("{} to {} Hz in {:g} s", sweep.start_hz, sweep.end_hz,
                             sweep.length_ms / 1000.0));
  }
  if (totals.auxiliary > 0) add("Auxiliary", grouped(totals.auxiliary));
  if (totals.dead.count() > 0) add("Dead", totals.dead.describe());
  if (totals.finite_samples() > 0) {
    add("Amplitude", fmt::format("{:.8g} to {:.8g}, mean {:.8g}, rms {:.8g}", totals.values.least,
                                 totals.values.most, survey.mean(), survey.rms()));
  }
  if (totals.non_finite_samples > 0) {
    add("Not finite", fmt::format("{} samples in {}", grouped(totals.non_finite_samples),
                                  totals.not_finite.describe()));
  }
  return facts;
}

std::string one_line(const Survey& file) {
  const Statistics& totals = file.totals;
  std::string line = fmt::format("{}: {}, {} traces", file.name, file.type, grouped(totals.traces));
  if (!totals.codes.empty()) {
    line += fmt::format(" in {} record{}{}", grouped(totals.records),
                        totals.records == 1 ? "" : "s", numbered(totals.record_numbers));
  }
  return line + (totals.times.is_empty() ? "" : ", " + span_of(totals.times, time_of)) + "\n";
}

void show(const std::vector<Survey>& files, const Survey& all, bool in_json) {
  const std::span<const Survey> each = files.size() > 1 ? files : std::span<const Survey>();
  if (in_json) {
    Json json = as_json(all);
    for (const Survey& file : each) json["files"].emplace_back(as_json(file))["name"] = file.name;
    return print(json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
  }
  std::string text;
  for (const Survey& file : each) text += one_line(file);
  if (!each.empty()) text += fmt::format("\n{:<12}{}\n", "Files", grouped(std::ssize(files)));
  for (const auto& [label, value] : facts_of(all)) text += fmt::format("{:<12}{}\n", label, value);
  print(text);
}

void run(const CommandLine& line, const options::Settings& settings, Console& console) {
  std::optional<qc::Page> page;
  if (settings.has(qc::kPage)) {
    Facts inputs;
    for (const std::string& path : line.paths) inputs.emplace_back("input", path);
    job::check_not_overwritten(inputs, {{"page", settings.text(qc::kPage)}});
    qc::Page::check(settings, settings.has(formats::kOverwrite));
    page.emplace(settings, settings.has(formats::kOverwrite));
  }
  JobSummary summary;
  const formats::Warn warn = [&](const std::string& message) {
    console.warner()(
        summary.warnings.emplace_back(job::spell(message, options::Spelling::flags).text));
  };

  std::vector<Survey> files;
  job::FilePlace place;
  for (const std::string& path : line.paths) {
    const std::unique_ptr<formats::Source> source = formats::open_source({path, settings}, warn);
    const Description& file = source->description();
    if (line.paths.size() > 1) place.suffix = " of " + file.name;
    if (page && files.empty()) {
      page->observer().begin({file, file.interval_us, file.interval_us,
                              [&place](Index position) { return place.label(position); }});
    }
    const auto threads = static_cast<int>(settings.integer(job::kThreads).value_or(0));
    files.emplace_back(file, job::measure(*source, place, threads, console.progress(),
                                          page ? &page->observer() : nullptr));
    place.traces_before += files.back().totals.traces;
  }
  Survey all = files.front();
  for (const Survey& later : std::span(files).subspan(1)) all.merge(later);
  console.clear_bar();
  show(files, all, settings.has(kJson));
  if (!page) return;
  Facts facts = facts_of(all);
  facts.emplace(facts.begin(), "File",
                all.name + (files.size() > 1 ? fmt::format(" and {} more", files.size() - 1) : ""));
  page->write({"info", line.paths, "", line.text, std::move(facts)}, summary, console.warner());
  console.tell("Wrote the QC page " + settings.text(qc::kPage));
}

}  // namespace

const Tool kInfoTool{
    .name = "info",
    .help = "Describe files: their records, channels, trace codes, times and samples",
    .paths = "FILE",
    .paths_help = "Seismic files, or - for standard input",
    .fewest_paths = 1,
    .most_paths = -1,
    .options = []() -> std::vector<options::OptionGroup> {
      return {{"Options", {&kJson, &job::kThreads, &formats::kOverwrite}},
              qc::page_options(),
              formats::reading_options("To override the files' names and headers")};
    },
    .run = run};

}  // namespace lagwise::app
