// The two jobs whose usual options are the fields of a struct. The job itself checks the values.
#include "core/fail.hpp"
#include "handles.hpp"
#include "job.hpp"

using namespace lagwise;
using namespace lagwise::c;

namespace {

struct Fields {
  template <class Number>
  void number(const char* name, Number value) {
    if (value != 0) options.emplace(name, value);
  }

  void toggle(const char* name, std::int32_t value) { number(name, value != 0); }

  template <class Number>
  void pair(const char* name, Number first, Number last) {
    options.emplace(name, fmt::format("{}:{}", first, last));
  }

  void window(const char* name, const double times[2]) {
    if (times[0] != 0 || times[1] != 0) pair(name, times[0], times[1]);
  }

  JobOptions options;
};

void add_correlation(const lagwise_correlate_job& job, Fields& fields) {
  constexpr const char* kScales[] = {"none", "norm", "energy", "coefficient"};
  check_range(job.scale, 0, std::ssize(kScales) - 1, "a scale");
  fields.options.emplace("scale", kScales[job.scale]);
  if (const Lags lags = to_lags(job.lags); lags.window == Lags::Window::given) {
    fields.pair("lags", lags.first, lags.last);
  } else if (lags != Lags::full()) {
    fail(ErrorCode::invalid_argument, "a file's lags are a first and a last one, or all zeros");
  }
  if (job.sweep != nullptr) fields.options.emplace("sweep", job.sweep);
  fields.number("listen", job.listen);
  fields.number("sweep_length", job.sweep_length);
  fields.number("sweep_delay", job.sweep_delay);
  fields.number("sweep_channel", job.sweep_channel);
  fields.number("shot_traces", job.shot_traces);
  fields.window("sweep_window", job.sweep_window);
  fields.toggle("circular", job.circular);
  fields.toggle("recorrelate", job.recorrelate);
  fields.toggle("flip_polarity", job.flip_polarity);
}

// The fields of a step that is off are not read.
void add_other_steps(const lagwise_correlate_job& job, Fields& fields) {
  fields.number("stack", job.stack);
  if (job.stack != 0 && job.diversity != 0) {
    fields.toggle("diversity", job.diversity);
    fields.number("diversity_window", job.diversity_window);
  }
  if (job.min_phase != 0) {
    fields.toggle("min_phase", job.min_phase);
    fields.number("min_phase_floor", job.min_phase_floor);
    fields.number("min_phase_length", job.min_phase_length);
  }
  if (job.decon != 0) {
    fields.number("decon", job.decon);
    fields.number("gap", job.gap);
    fields.window("window", job.window);
    if (job.prewhitening != nullptr) fields.options.emplace("prewhitening", *job.prewhitening);
  }
}

void run_fields(const char* command, Fields& fields, const lagwise_device* handle,
                const lagwise_files& files, lagwise_file_summary& summary) {
  const auto more = to_span(files.more_inputs, files.more_input_count, "more_inputs");
  std::vector<const char*> inputs{files.input};
  inputs.insert(inputs.end(), more.begin(), more.end());
  fields.number("interval", files.interval);
  fields.toggle("drop_aux", files.drop_aux);
  fields.toggle("overwrite", files.overwrite);
  if (files.ibm != 0) fields.options.emplace("output_format", "ibm");
  if (handle != nullptr) {
    const Memory memory = handle->device.memory();
    fields.options.emplace("device",
                           memory.is_host() ? "cpu" : fmt::format("cuda:{}", memory.ordinal()));
    fields.number("threads", handle->device.threads());
  }

  const lagwise_job_summary done =
      run({command, inputs.data(), inputs.size(), files.output}, fields.options);
  const auto count = [&](const auto*... names) { return (lagwise_count_of(&done, names) + ...); };
  summary = {.traces = done.traces,
             .samples = done.samples,
             .dead_traces = count("dead", "unstacked", "undeconvolved"),
             .not_finite_traces = count("not_finite", "overflowed", "decon_overflowed"),
             .singular_traces = count("singular"),
             .warnings = done.warnings,
             .checked_outputs = done.checked_outputs,
             .worst_error = done.worst_error};
}

}  // namespace

lagwise_status lagwise_correlate_file(const lagwise_device* device, const lagwise_files* files,
                                      const lagwise_correlate_job* job,
                                      lagwise_file_summary* summary) {
  return guarded([&] {
    Fields fields;
    add_correlation(required(job, "job"), fields);
    add_other_steps(*job, fields);
    run_fields("correlate", fields, device, required(files, "files"), required(summary, "summary"));
  });
}

lagwise_status lagwise_deconvolve_file(const lagwise_device* device, const lagwise_files* files,
                                       double length, double gap, double prewhitening,
                                       const double window[2], lagwise_file_summary* summary) {
  return guarded([&] {
    Fields fields{{{"length", length}, {"prewhitening", prewhitening}}};
    fields.number("gap", gap);
    if (window != nullptr) fields.pair("window", window[0], window[1]);
    run_fields("decon", fields, device, required(files, "files"), required(summary, "summary"));
  });
}
