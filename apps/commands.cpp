#include "commands.hpp"

#include <algorithm>
#include <cctype>

#include "core/fail.hpp"
#include "system/terminal.hpp"

namespace lagwise::app {

std::string as_typed(std::span<const std::string> words) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("-_./:=,+@%").find(letter) != std::string::npos;
  };
  std::string text = "lagwise";
  for (const std::string& word : words) {
    std::string quoted = "'";
    for (const char letter : word) quoted += letter == '\'' ? R"('\'')" : std::string(1, letter);
    text += ' ';
    text += !word.empty() && std::ranges::all_of(word, is_plain) ? word : quoted + "'";
  }
  return text;
}

job::Request job_request(const CommandLine& line) {
  job::Request request(line.command, line.paths, line.output, line.options);
  request.spelling = options::Spelling::flags;
  request.command_line = line.text;
  return request;
}

void run_job(const job::Request& request, Console& console) {
  keep_binary_off_the_terminal(request.output);
  console.summarise(request, job::run(request, {console.progress(), console.warner()}));
}

void keep_binary_off_the_terminal(const std::string& output) {
  if (output != formats::kStandardStream || !output_is_terminal()) return;
  fail(ErrorCode::invalid_argument,
       "standard output is a terminal, and the result is binary; pipe it, or name a file");
}

}  // namespace lagwise::app
