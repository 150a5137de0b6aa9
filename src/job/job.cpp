// The public interface, whose callers name options as keywords.
#include "lagwise/job.hpp"

#include <algorithm>
#include <array>

#include "core/fail.hpp"
#include "job/run.hpp"

namespace lagwise {
namespace {

template <class Call>
auto with_keywords(const Call& call) {
  try {
    return call();
  } catch (const JobError&) {
    throw;
  } catch (const Error& error) {
    options::SpelledMessage message = job::spell(error.what(), options::Spelling::keywords);
    throw JobError(error.code(), message.text, std::move(message.options));
  }
}

JobSummary run(std::string_view command, const std::vector<std::string>& inputs,
               std::span<const Recording> recordings, const std::string& output,
               const JobOptions& options, const JobCallbacks& callbacks) {
  options::Texts texts;
  for (const auto& [name, value] : options) texts[name] = value.text;
  return with_keywords([&] {
    job::Request request(command, inputs, output, texts);
    request.recordings = recordings;
    return job::run(request, callbacks).summary;
  });
}

}  // namespace

OptionValue::OptionValue(double value) : text(fmt::format("{}", value)) {}

Index JobSummary::count(std::string_view name) const {
  const auto found = std::ranges::find(counts, name, &JobCount::name);
  return found == counts.end() ? 0 : found->count;
}

Index JobSummary::checked_outputs() const {
  Index outputs = 0;
  for (const StepSummary& step : steps) outputs += step.checked_outputs;
  return outputs;
}

double JobSummary::worst_error() const {
  double worst = 0;
  for (const StepSummary& step : steps) worst = std::max(worst, step.worst_error);
  return worst;
}

JobSummary run_job(std::string_view command, const std::vector<std::string>& inputs,
                   const std::string& output, const JobOptions& options,
                   const JobCallbacks& callbacks) {
  return run(command, inputs, {}, output, options, callbacks);
}

JobSummary run_job_on_recordings(std::string_view command, const std::vector<Recording>& inputs,
                                 const std::string& output, const JobOptions& options,
                                 const JobCallbacks& callbacks) {
  return run(command, {}, inputs, output, options, callbacks);
}

std::vector<OptionInfo> job_options(std::string_view command) {
  constexpr std::array kTypes{"toggle", "integer", "real", "word", "text", "path", "path"};
  constexpr std::array kUnits{"",      "seconds", "milliseconds", "samples",
                              "hertz", "degrees", "fraction"};
  std::vector<OptionInfo> infos;
  for (const options::OptionGroup& group :
       with_keywords([&] { return job::option_groups(command); })) {
    for (const options::Option* option : group.options) {
      infos.push_back({options::keyword_of(group.prefix + std::string(option->name)),
                       kTypes[static_cast<int>(option->type)], std::string(option->value),
                       std::string(option->words), kUnits[static_cast<int>(option->unit)],
                       std::string(option->default_value), std::string(option->help), group.title,
                       option->is_required});
    }
  }
  return infos;
}

}  // namespace lagwise
