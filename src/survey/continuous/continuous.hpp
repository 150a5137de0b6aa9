// Cuts shot records out of continuous records, by a table of shot times.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "formats/source.hpp"
#include "options/settings.hpp"

namespace lagwise::survey {

inline constexpr options::Option kShots{
    .name = "shots",
    .value = "TABLE",
    .help = "Cut these shots from continuous records: columns shot, and time or gps_seconds",
    .type = options::Type::input};
inline constexpr options::Option kGather{
    .name = "gather",
    .help = "The order of the traces: shot by shot, or receiver by receiver",
    .type = options::Type::word,
    .default_value = "shot",
    .words = "shot|receiver",
    .needs = "shots"};

options::OptionGroup continuous_options();

/// `inputs` are the open files. `samples_for(interval_us)` is the length of a cut record. Returns
/// one Source of shot records.
std::unique_ptr<formats::Source> cut_shots(
    std::vector<std::unique_ptr<formats::Source>> inputs, const options::Settings& settings,
    const std::function<Index(double interval_us)>& samples_for, const formats::Warn& warn);

}  // namespace lagwise::survey
