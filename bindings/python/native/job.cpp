// The file job. Text crosses as bytes, since a file's name need not be UTF-8.
#include "lagwise/job.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <algorithm>
#include <chrono>

#include "formats/text/clock.hpp"
#include "module.hpp"

namespace lagwise::python {
namespace {

namespace nb = nanobind;
using namespace nb::literals;
using Clock = std::chrono::steady_clock;

// Progress takes the GIL, and is also where Ctrl-C stops the job.
constexpr auto kProgressTime = std::chrono::milliseconds(100);

std::string from_bytes(nb::handle bytes) {
  const auto typed = nb::cast<nb::bytes>(bytes);
  return {typed.c_str(), typed.size()};
}

nb::object decoded(const std::string& text) {
  return nb::module_::import_("os").attr("fsdecode")(nb::bytes(text.data(), text.size()));
}

nb::object fields_of(const StepSummary& step) {
  nb::dict settings;
  for (const auto& [label, value] : step.settings) settings[decoded(label)] = decoded(value);
  return nb::dict().type()(
      "name"_a = step.name, "settings"_a = settings, "note"_a = decoded(step.note),
      "checked_outputs"_a = step.checked_outputs, "worst_error"_a = step.worst_error);
}

/// Its warnings are those of the counts. The job has given the others as it ran.
nb::object fields_of(const JobSummary& summary) {
  nb::list steps;
  nb::dict counts;
  nb::dict notes;
  nb::list warnings;
  nb::dict stages;
  for (const StepSummary& step : summary.steps) steps.append(fields_of(step));
  for (const JobCount& count : summary.counts) {
    counts[count.name.c_str()] = count.count;
    notes[count.name.c_str()] = decoded(count.message);
    if (count.is_warning) warnings.append(decoded(count.message));
  }
  for (const auto& [name, seconds] : summary.stages) stages[name.c_str()] = seconds;
  return nb::dict().type()(
      "traces"_a = summary.traces, "samples"_a = summary.samples,
      "input_samples"_a = summary.input_samples, "interval_us"_a = summary.interval_us,
      "steps"_a = steps, "counts"_a = counts, "notes"_a = notes, "warnings"_a = warnings,
      "checked_outputs"_a = summary.checked_outputs(), "worst_error"_a = summary.worst_error(),
      "seconds"_a = summary.seconds, "device"_a = summary.device, "threads"_a = summary.threads,
      "stages"_a = stages);
}

/// `fields` are those of `Recording._fields`, and must outlive it.
Recording recording_of(nb::handle fields) {
  const auto read = [reader = nb::handle(fields[5])](Index row, Index column, Shape<2> block,
                                                     std::span<double> values) {
    const nb::gil_scoped_acquire gil;
    const auto array =
        nb::cast<nb::ndarray<const double, nb::c_contig>>(reader(row, column, block[0], block[1]));
    std::copy_n(array.data(), values.size(), values.begin());
  };
  return {.shape = {nb::cast<Index>(fields[0]), nb::cast<Index>(fields[1])},
          .time_axis = nb::cast<int>(fields[2]),
          .start = formats::Time(std::chrono::nanoseconds(nb::cast<Index>(fields[3]))),
          .interval = std::chrono::duration<double>(nb::cast<double>(fields[4])),
          .read = read,
          .float64 = nb::cast<bool>(fields[6])};
}

nb::object run(const std::string& command, const nb::list& inputs, const nb::list& arrays,
               const nb::bytes& output, const nb::dict& options, const nb::callable& progress,
               const nb::callable& warn) {
  std::vector<std::string> paths;
  for (const nb::handle input : inputs) paths.push_back(from_bytes(input));
  std::vector<Recording> recordings;
  for (const nb::handle fields : arrays) recordings.push_back(recording_of(fields));
  const std::string target = from_bytes(output);
  JobOptions given;
  for (const auto& [name, value] : options) {
    given.emplace(nb::cast<std::string>(name), from_bytes(value));
  }

  Clock::time_point due;
  JobCallbacks callbacks;
  callbacks.progress = [&](const JobProgress& done) {
    if (Clock::now() < due && done.fraction != 1) return;
    const nb::gil_scoped_acquire gil;
    progress(done.traces, done.fraction);
    due = Clock::now() + kProgressTime;
  };
  callbacks.warn = [&](const std::string& message) {
    const nb::gil_scoped_acquire gil;
    warn(decoded(message));
  };
  JobSummary summary;
  {
    const nb::gil_scoped_release unlocked;
    summary = recordings.empty()
                  ? run_job(command, paths, target, given, callbacks)
                  : run_job_on_recordings(command, recordings, target, given, callbacks);
  }
  return fields_of(summary);
}

}  // namespace

void bind_job(nb::module_& module) {
  nb::class_<OptionInfo>(module, "OptionInfo")
      .def_ro("name", &OptionInfo::name)
      .def_ro("type", &OptionInfo::type)
      .def_ro("value", &OptionInfo::value)
      .def_ro("words", &OptionInfo::words)
      .def_ro("unit", &OptionInfo::unit)
      .def_ro("default_value", &OptionInfo::default_value)
      .def_ro("help", &OptionInfo::help)
      .def_ro("group", &OptionInfo::group)
      .def_ro("is_required", &OptionInfo::is_required);
  module.def("job_options", [](const std::string& command) {
    nb::list options;
    for (const OptionInfo& option : job_options(command)) options.append(option);
    return options;
  });
  module.def("parse_time", [](const std::string& text) {
    const std::optional<formats::Time> time = formats::parse_time(text);
    return time ? std::optional<Index>(time->time_since_epoch().count()) : std::nullopt;
  });
  module.def("run_job", &run);
}

}  // namespace lagwise::python
