// What a front end asks of a job: a command, its files and its options.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "formats/format.hpp"
#include "job/device_request.hpp"
#include "lagwise/job.hpp"
#include "options/spelling.hpp"

namespace lagwise::job {

struct Command {
  std::string_view name;
  std::string_view help;
};

/// Each is the steps that name it.
inline constexpr std::array kCommands{
    Command{"correlate", "Correlate every trace with a pilot sweep"},
    Command{"decon", "Spiking or gapped predictive deconvolution"},
    Command{"convert", "Copy traces to another format, or cut shots from continuous records"}};

inline constexpr options::Option kDropAux{.name = "drop-aux", .help = "Leave out auxiliary traces"};
inline constexpr options::Option kShotLog{
    .name = "shot-log",
    .value = "FILE.csv",
    .help = "Also write a row for each input record: whether it was used, and its pilot's likeness",
    .type = options::Type::output};
inline constexpr options::Option kCutLength{.name = "length",
                                            .value = "SECONDS",
                                            .help = "Of each record that is cut",
                                            .type = options::Type::real,
                                            .unit = options::Unit::seconds,
                                            .range = options::kPositive,
                                            .needs = "shots"};

/// Throws a usage error if there is no such command.
std::vector<options::OptionGroup> option_groups(std::string_view command);

/// Writes the options that a message names as a front end's users type them.
options::SpelledMessage spell(std::string_view message, options::Spelling spelling);

struct Request {
  /// Throws a usage error for a bad option.
  Request(std::string_view command_name, std::vector<std::string> input_paths,
          std::string output_path, const options::Texts& given);

  std::vector<formats::ReadOptions> read_options() const;
  formats::WriteOptions write_options() const;
  /// Pairs of what messages call a file and its path.
  Facts files_read() const;
  Facts files_written() const;
  /// Throws for what is wrong without reading a file.
  void check() const;

  std::string command;
  std::vector<std::string> inputs;
  /// In place of `inputs`.
  std::span<const Recording> recordings;
  std::string output;
  options::Settings settings;
  DeviceRequest device;

  options::Spelling spelling = options::Spelling::keywords;
  /// For the QC page.
  std::string command_line;
  std::string title;
};

/// Throws a usage error if a file that is written is any other of these.
void check_not_overwritten(const Facts& read, const Facts& written);

}  // namespace lagwise::job
