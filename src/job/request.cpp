#include "job/request.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "formats/file_options.hpp"
#include "formats/system/output_file.hpp"
#include "qc/page.hpp"
#include "steps/step.hpp"
#include "survey/continuous/continuous.hpp"
#include "survey/pilot_options.hpp"
#include "survey/shot_queue.hpp"

namespace lagwise::job {

using options::OptionGroup;

std::vector<OptionGroup> option_groups(std::string_view command) {
  if (std::ranges::count(kCommands, command, &Command::name) == 0) {
    options::refuse_value("the command correlate, decon or convert", command);
  }
  std::vector<OptionGroup> groups{formats::writing_options()};
  groups[0].options.insert(groups[0].options.end(),
                           {&formats::kTextHeader, &kDropAux, &steps::kKeepFailedTraces});
  const std::vector<OptionGroup> of_pilots =
      command == "correlate" ? survey::pilot_options() : std::vector<OptionGroup>();
  if (!of_pilots.empty()) groups.push_back(of_pilots.front());
  for (const steps::StepKind* kind : steps::all_steps()) {
    if (kind->serves(command)) groups.push_back(kind->options(command));
  }
  groups.push_back(survey::shot_options());
  groups.back().options.push_back(&kShotLog);
  if (command != "decon") groups.push_back(survey::continuous_options());
  if (command == "convert") groups.back().options.push_back(&kCutLength);
  groups.push_back(qc::page_options());
  groups.push_back({"Machine", {&kDevice, &kThreads}});
  groups.push_back(formats::reading_options("To override the input's name and headers"));
  if (!of_pilots.empty()) groups.push_back(of_pilots.back());
  return groups;
}

options::SpelledMessage spell(std::string_view message, options::Spelling spelling) {
  if (message.find('`') == std::string_view::npos) return {std::string(message)};
  std::vector<OptionGroup> all;
  for (const Command& command : kCommands) {
    std::ranges::move(option_groups(command.name), std::back_inserter(all));
  }
  return options::spell(message, spelling, all);
}

Request::Request(std::string_view command_name, std::vector<std::string> input_paths,
                 std::string output_path, const options::Texts& given)
    : command(command_name),
      inputs(std::move(input_paths)),
      output(std::move(output_path)),
      settings(option_groups(command), given),
      device(device_request(settings)) {}

std::vector<formats::ReadOptions> Request::read_options() const {
  std::vector<formats::ReadOptions> files;
  files.reserve(inputs.size());
  for (const std::string& path : inputs) files.push_back({path, settings});
  return files;
}

formats::WriteOptions Request::write_options() const {
  return {output, settings, settings.has(formats::kOverwrite)};
}

Facts Request::files_read() const {
  Facts files;
  for (const std::string& path : inputs) files.emplace_back("input", path);
  for (const auto& [option, path] : settings.files(options::Type::input)) {
    files.emplace_back(option == survey::kSweep.name ? "pilot" : fmt::format("`{}` file", option),
                       path);
  }
  return files;
}

Facts Request::files_written() const {
  Facts files{{"output", output}};
  for (const auto& [option, path] : settings.files(options::Type::output)) {
    files.emplace_back(option == qc::kPage.name ? "page" : fmt::format("`{}` file", option), path);
  }
  return files;
}

void Request::check() const {
  if ((inputs.empty() && recordings.empty()) || output.empty() ||
      std::ranges::count(inputs, "") > 0) {
    fail(ErrorCode::invalid_argument, "expected the names of at least one input and an output");
  }
  const Facts read = files_read();
  if (std::ranges::count(read, formats::kStandardStream, &Facts::value_type::second) > 1) {
    fail(ErrorCode::invalid_argument,
         "standard input can be read only once; give - once, and put the rest in files");
  }
  formats::check_output(write_options());
  check_not_overwritten(read, files_written());
}

void check_not_overwritten(const Facts& read, const Facts& written) {
  for (auto file = written.begin(); file != written.end(); ++file) {
    const auto refuse = [&](const Facts::value_type& other) {
      fail(ErrorCode::invalid_argument,
           "the {} {} is the same file as the {} {}, which would be lost; choose another name",
           file->first, file->second, other.first, other.second);
    };
    for (const auto& other : read) {
      if (formats::is_same_file(other.second, file->second)) refuse(other);
    }
    for (const auto& other : std::span(written.begin(), file)) {
      if (formats::is_same_place(other.second, file->second)) refuse(other);
    }
  }
}

}  // namespace lagwise::job
