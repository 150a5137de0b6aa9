#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <vector>

#include "commands.hpp"
#include "core/fail.hpp"
#include "demo_nodes.hpp"
#include "demo_survey.hpp"
#include "sweep.hpp"

namespace lagwise::app {
namespace {

namespace fs = std::filesystem;
using namespace demo;
using Traces = std::vector<std::vector<float>>;

constexpr const char* kTitle = "SYNTHETIC SURVEY FROM LAGWISE DEMO";
constexpr const char* kPageTitle = "Synthetic survey from lagwise demo";
constexpr Index kSearchSamples = 20;
constexpr Index kChannelsInColumn = 6;
// Correlation leaves noise of about 0.02, and the side lobes of other waves add about as much.
constexpr double kStrengthTolerance = 0.15;

constexpr options::Option kOverwrite{.name = "overwrite",
                                     .help = "Replace files that no demo wrote"};

bool is_from_demo(const fs::path& path) {
  if (path.extension() != ".sgy") {
    std::string start(4096, ' ');
    std::ifstream(path).read(start.data(), std::ssize(start));
    return start.find(kPageTitle) != std::string::npos;
  }
  try {
    const auto file = formats::open_source({path.string()}, [](const std::string&) {});
    return file->description().text.find(kTitle) != std::string::npos;
  } catch (const Error&) {
    return false;
  }
}

// A second run replaces the first one's files, and nobody else's.
std::string demo_file(const fs::path& path, bool overwrite) {
  if (!overwrite && fs::exists(path) && !is_from_demo(path)) {
    fail(ErrorCode::io_failure,
         "{} exists; pass --overwrite to replace it, or choose another folder", path.string());
  }
  return path.string();
}

Traces read_traces(const std::string& path, const formats::Warn& warn) {
  const std::unique_ptr<formats::Source> file = formats::open_source({path}, warn);
  formats::ReadBuffer buffer;
  Traces traces;
  for (formats::TraceRun run; (run = file->find(std::ssize(traces), 1)).traces > 0;) {
    file->read_stretch(run, 0, std::span(traces.emplace_back(run.samples)), buffer);
  }
  return traces;
}

Index loudest(const std::vector<float>& trace, Index begin, Index end) {
  const auto quieter = [](float one, float other) { return std::abs(one) < std::abs(other); };
  return std::max_element(trace.begin() + begin, trace.begin() + end, quieter) - trace.begin();
}

std::string draw_row(const Traces& traces, Index begin, Index end) {
  constexpr float kVisible = 0.35F;
  std::string row;
  for (Index channel = 0; channel < kChannels; channel += kChannelsInColumn) {
    const float peak = traces[channel][loudest(traces[channel], begin, end)];
    row += peak > kVisible ? '#' : (peak < -kVisible ? 'o' : ' ');
  }
  return row;
}

void draw_first_shot(const Traces& raw, const Traces& correlated) {
  constexpr Index kRowSamples = 40;
  constexpr Index kWidth = (kChannels + kChannelsInColumn - 1) / kChannelsInColumn;
  print(fmt::format("\n{:6}{:<{}} {}\n", "", "Shot 1 as recorded", kWidth, "and correlated"));
  for (Index begin = 0; begin + kRowSamples < kListenSamples * 9 / 10; begin += kRowSamples) {
    print(fmt::format("{:.2f} |{}|{}|\n", begin * kIntervalUs / 1e6,
                      draw_row(raw, begin, begin + kRowSamples),
                      draw_row(correlated, begin, begin + kRowSamples)));
  }
  print("  s   # is a peak and o a trough\n\n");
}

/// Prints the reflector's row of the table, and returns whether every clear trace shows it.
bool report(const Reflector& reflector, const Traces& traces, Index spacing) {
  Index clear = 0;
  Index found = 0;
  double strength = 0;
  for (Index i = 0; i < std::ssize(traces); ++i) {
    const Index channel = i * spacing % kChannels;
    if (!reflector.is_clear(channel)) continue;
    ++clear;
    const Index expected = reflector.arrival(channel);
    const Index peak = loudest(traces[i], expected - kSearchSamples, expected + kSearchSamples + 1);
    const bool is_right = std::abs(peak - expected) <= 1 &&
                          std::abs(traces[i][peak] - reflector.strength) < kStrengthTolerance;
    found += is_right ? 1 : 0;
    strength += traces[i][peak];
  }
  print(fmt::format("{:7.3f} s {:+10.2f} {:+11.3f}   {} of {}\n", reflector.zero_offset_seconds,
                    reflector.strength, strength / clear, found, clear));
  return clear > 0 && found == clear;
}

/// The traces are of every `spacing`th channel.
void report_reflectors(const Traces& correlated, Index spacing) {
  print("Reflector   Strength   Recovered   Clear traces with it within one sample\n");
  bool all_found = true;
  for (const Reflector& reflector : kReflectors)
    all_found &= report(reflector, correlated, spacing);
  if (!all_found) {
    fail(ErrorCode::bad_data,
         "the reflectors did not all come back, so this build is faulty; run its tests");
  }
}

void run(const CommandLine& line, const options::Settings& settings, Console& console) {
  const fs::path folder = line.paths.empty() ? "lagwise-demo" : line.paths[0];
  fs::create_directories(folder);
  const auto file = [&](const char* name) {
    return demo_file(folder / name, settings.has(kOverwrite));
  };
  const std::string pilot = file("sweep.sgy");
  const std::string raw = file("raw.sgy");
  const std::string output = file("correlated.sgy");
  const std::string page = file("qc.html");
  const std::string nodes = file("nodes.sgy");
  const std::string table = file("shots.csv");
  // Shots that are cut from records do not keep their title.
  const std::string node_shots = demo_file(fs::path(nodes).replace_filename("node_shots.sgy"),
                                           settings.has(kOverwrite) || is_from_demo(nodes));

  print(fmt::format(
      "Synthesising {} shots of {} channels: a sweep of {:g}-{:g} Hz in {:g} s, off {} strong "
      "reflectors,\n"
      "with weaker ones, first breaks, ground roll, noise and two bad channels\n",
      kShots, kChannels, kSweep.from_hz, kSweep.to_hz, kSweep.seconds, kReflectors.size()));
  write_sweep(kSweep, kIntervalUs, {pilot, {}, true}, kTitle, console.warner());
  const options::Settings as_ibm(std::vector{formats::writing_options()},
                                 {{"output-format", "ibm"}});
  write_records({raw, as_ibm, true}, kTitle, console.warner());
  CommandLine correlate{"correlate", {raw}, output, line.options};
  correlate.options.insert(
      {{"sweep", pilot}, {"scale", "energy"}, {"qc", page}, {"overwrite", "true"}});
  correlate.text = as_typed(std::vector<std::string>{"correlate", raw, "--sweep", pilot, "--scale",
                                                     "energy", "-o", output, "--qc", page});
  print(fmt::format("$ {}\n", correlate.text));
  job::Request request = job_request(correlate);
  request.title = kPageTitle;
  run_job(request, console);

  const Traces correlated = read_traces(output, console.warner());
  draw_first_shot(read_traces(raw, console.warner()), correlated);
  report_reflectors(correlated, 1);
  print(fmt::format(
      "\nAll {} reflectors came back on every working channel where no first break or ground roll\n"
      "crosses them. Open {} in a browser to see the shot.\n",
      kReflectors.size(), page));

  print(fmt::format(
      "\nSynthesising {} nodes that record without a break, while {} sweeps start {:g} s apart\n",
      kNodes, kNodeShots, kSlipSeconds));
  write_node_records({nodes, {}, true}, kTitle, console.warner());
  write_shot_table(table, kPageTitle);
  const std::string listen = fmt::format("{:g}", (kListenSamples - 1) * kIntervalUs / 1e6);
  CommandLine cut{"correlate", {nodes}, node_shots, line.options};
  cut.options.insert({{"shots", table},
                      {"sweep", pilot},
                      {"listen", listen},
                      {"scale", "energy"},
                      {"overwrite", "true"}});
  cut.text =
      as_typed(std::vector<std::string>{"correlate", nodes, "--shots", table, "--sweep", pilot,
                                        "--listen", listen, "--scale", "energy", "-o", node_shots});
  print(fmt::format("$ {}\n", cut.text));
  run_job(job_request(cut), console);
  print("\n");
  report_reflectors(read_traces(node_shots, console.warner()), kNodeSpacing);
  print("\nThe overlapping sweeps came apart, and the reflectors came back in every shot.\n");
}

}  // namespace

const Tool kDemoTool{.name = "demo",
                     .help = "Synthesise a survey, correlate it and find its reflectors",
                     .paths = "FOLDER",
                     .paths_help = "Where its files go (default lagwise-demo)",
                     .options = []() -> std::vector<options::OptionGroup> {
                       return {{"Options", {&kOverwrite, &job::kDevice, &job::kThreads}}};
                     },
                     .run = run};

}  // namespace lagwise::app
