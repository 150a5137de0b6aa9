#include "sweep.hpp"

#include "commands.hpp"
#include "core/fail.hpp"
#include "formats/text/text_signal.hpp"
#include "formats/trace_writer.hpp"

namespace lagwise::app {
namespace {

using options::Option;
using options::Type;
using options::Unit;
using survey::SweepLaw;

constexpr Option required(std::string_view name, std::string_view value, std::string_view help,
                          Unit unit, options::Range range = {}) {
  return {name, value, help, Type::real, unit, range, {}, {}, {}, {}, true};
}

constexpr Option kFrom = required("from", "HZ", "The first frequency", Unit::hertz);
constexpr Option kTo = required("to", "HZ", "The last frequency", Unit::hertz);
constexpr Option kSeconds =
    required("seconds", "T", "The length", Unit::seconds, options::kPositive);
constexpr Option kInterval =
    required("interval", "MS", "The sample interval", Unit::milliseconds, options::kPositive);
constexpr Option kLaw{.name = "law",
                      .help = "How the frequency moves",
                      .type = Type::word,
                      .default_value = "linear",
                      .words = "linear|db-per-octave|db-per-hertz|t-power"};
constexpr Option kBoost{.name = "boost",
                        .value = "DB",
                        .help = "For the dB laws: the rise in each octave or hertz",
                        .type = Type::real};
constexpr Option kPower{.name = "power",
                        .value = "P",
                        .help = "For t-power: the exponent of time",
                        .type = Type::real,
                        .range = options::kPositive};

void run(const CommandLine& line, const options::Settings& settings, Console& console) {
  survey::Sweep sweep{*settings.real(kFrom),
                      *settings.real(kTo),
                      *settings.real(kSeconds),
                      static_cast<SweepLaw>(*settings.word(kLaw)),
                      settings.real(kBoost).value_or(0),
                      settings.real(kPower).value_or(1)};
  set_shape(settings, sweep);
  if (settings.has(kBoost) !=
      (sweep.law == SweepLaw::db_per_octave || sweep.law == SweepLaw::db_per_hertz)) {
    fail(ErrorCode::invalid_argument,
         "--boost DB and --law db-per-octave or db-per-hertz go together");
  }
  if (settings.has(kPower) != (sweep.law == SweepLaw::t_power)) {
    fail(ErrorCode::invalid_argument, "--power P and --law t-power go together");
  }
  const formats::WriteOptions file{line.output, settings, settings.has(formats::kOverwrite)};
  if (!formats::is_text_output(file)) keep_binary_off_the_terminal(file.path);
  const Index samples = write_sweep(sweep, *settings.real(kInterval) * 1000, file,
                                    "PILOT SWEEP MADE BY LAGWISE", console.warner());
  console.tell(fmt::format("Wrote a sweep of {} samples", grouped(samples)));
}

}  // namespace

Index write_sweep(const survey::Sweep& sweep, double interval_us, const formats::WriteOptions& file,
                  const std::string& title, const formats::Warn& warn) {
  const std::vector<double> samples = synthesise(sweep, interval_us);
  const Index count = std::ssize(samples);
  if (formats::is_text_output(file)) {
    formats::write_text_signal(file, samples);
    return count;
  }
  formats::TraceWriter writer(file,
                              {.samples = count,
                               .traces = 1,
                               .interval_us = interval_us,
                               .correlated = false,
                               .sweep = header_fields(sweep),
                               .history = {title}},
                              warn);
  const formats::TraceInfo info{.code = static_cast<int>(formats::Role::sweep),
                                .sweep = header_fields(sweep),
                                .correlated = false};
  formats::EncodedTraces encoded;
  writer.encode({{&info, 1}, {}, std::span(samples), [](Index) { return "1"; }}, encoded);
  writer.append(encoded);
  writer.finish();
  return count;
}

const Tool kSweepTool{.name = "sweep",
                      .help = "Write a pilot sweep",
                      .has_output = true,
                      .options = []() -> std::vector<options::OptionGroup> {
                        return {{"Sweep",
                                 {&kFrom, &kTo, &kSeconds, &kInterval, &kLaw, &kBoost, &kPower,
                                  &survey::kTaper, &survey::kTaperShape, &survey::kPhase}},
                                formats::writing_options(true)};
                      },
                      .run = run};

}  // namespace lagwise::app
