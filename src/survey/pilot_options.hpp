// The options that choose the pilot, change it, and say how long to listen after it.
#pragma once

#include "lagwise/correlator.hpp"
#include "survey/interval.hpp"

namespace lagwise::survey {

/// Throws unless it is T0:T1 in order. The parts have been checked as numbers.
void check_window(std::string_view text);

inline constexpr options::Option kSweep{
    .name = "sweep",
    .value = "FILE",
    .help = "A seismic or text file with one pilot, or one for each shot",
    .type = options::Type::input,
    .excludes = "sweep-channel|sweep-linear"};
inline constexpr options::Option kSweepTrace{.name = "sweep-trace",
                                             .value = "N",
                                             .help = "The Nth trace of that file is the only pilot",
                                             .type = options::Type::integer,
                                             .range = {1, formats::kMostSamples},
                                             .needs = "sweep"};
inline constexpr options::Option kSweepChannel{.name = "sweep-channel",
                                               .value = "N",
                                               .help = "The Nth trace of each shot",
                                               .type = options::Type::integer,
                                               .range = {1, 1 << 20},
                                               .excludes = "sweep-linear"};
inline constexpr options::Option kSweepLinear{.name = "sweep-linear",
                                              .value = "F1:F2:SECONDS",
                                              .help = "A linear sweep from F1 to F2 Hz",
                                              .type = options::Type::real,
                                              .unit = options::Unit::seconds,
                                              .range = options::kNotNegative};
inline constexpr options::Option kSweepLength{.name = "sweep-length",
                                              .value = "SECONDS",
                                              .help = "Use only this much of the pilot",
                                              .type = options::Type::real,
                                              .unit = options::Unit::seconds,
                                              .range = options::kPositive,
                                              .excludes = "sweep-window"};
inline constexpr options::Option kSweepWindow{
    .name = "sweep-window",
    .value = "T0:T1",
    .help = "Use only these seconds of it; events do not move",
    .type = options::Type::real,
    .unit = options::Unit::seconds,
    .range = options::kNotNegative,
    .check = check_window};
inline constexpr options::Option kSweepDelay{
    .name = "sweep-delay",
    .value = "SAMPLES",
    .help = "Move events later, or if negative earlier",
    .type = options::Type::integer,
    .unit = options::Unit::samples,
    .range = {-formats::kMostSamples, formats::kMostSamples},
    .default_value = "0"};
inline constexpr options::Option kFlipPolarity{.name = "flip-polarity",
                                               .help = "Change the pilot's sign"};
inline constexpr options::Option kResamplePilot{
    .name = "resample-pilot",
    .help = "Accept a file of pilots or forces at another interval, and resample them",
    .needs = "sweep|force-file"};
inline constexpr options::Option kTrustPilot{
    .name = "trust-pilot", .help = "Take the pilot as the sweep, whatever the evidence"};

void check_lags(std::string_view text);

inline constexpr options::Option kLags{.name = "lags",
                                       .value = "FIRST:LAST",
                                       .help = "The lags in samples, both ends included",
                                       .type = options::Type::integer,
                                       .unit = options::Unit::samples,
                                       .range = {-formats::kMostSamples, formats::kMostSamples},
                                       .excludes = "listen",
                                       .check = check_lags};
inline constexpr options::Option kListen{.name = "listen",
                                         .value = "SECONDS",
                                         .help = "The lags from 0 to this time",
                                         .type = options::Type::real,
                                         .unit = options::Unit::seconds,
                                         .range = options::kNotNegative};
inline constexpr options::Option kRecorrelate{.name = "recorrelate",
                                              .help = "Accept traces marked as correlated"};
inline constexpr options::Option kCircular{.name = "circular",
                                           .help = "Wrap round the end of the trace"};

/// The pilot's own, and those that override its file's headers.
std::vector<options::OptionGroup> pilot_options();

/// Those that the user gave, or else the valid or the circular window. `interval_us` is asked only
/// for a time.
Lags wanted_lags(const options::Settings& settings, const std::function<double()>& interval_us);

}  // namespace lagwise::survey
