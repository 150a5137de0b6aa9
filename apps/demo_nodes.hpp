// The demo's reflectors again, in a slip-sweep survey with nodes that record without a break.
#pragma once

#include "demo_survey.hpp"

namespace lagwise::app::demo {

/// A node stands at every tenth channel.
inline constexpr Index kNodeSpacing = 10;
inline constexpr Index kNodes = kChannels / kNodeSpacing;
inline constexpr Index kNodeShots = 12;
inline constexpr double kSlipSeconds = 2.5;

/// As pieces of a few seconds, each with its date and time.
void write_node_records(const formats::WriteOptions& file, const std::string& title,
                        const formats::Warn& warn);
/// Replaces the file.
void write_shot_table(const std::string& path, const std::string& title);

}  // namespace lagwise::app::demo
