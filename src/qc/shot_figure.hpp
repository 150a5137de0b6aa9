#pragma once

#include "qc/gather.hpp"
#include "qc/sections.hpp"

namespace lagwise::qc {

struct GainChoice {
  Gain gain;
  /// Of its button, and the class of what that shows.
  const char* id;
  const char* label;
};
inline constexpr std::array<GainChoice, 3> kGains{{{Gain::agc, "agc", "AGC"},
                                                   {Gain::balance, "balance", "Trace balance"},
                                                   {Gain::none, "none", "None"}}};

/// What a digest holds of one shot. The first column is of the lowest shot.
struct DrawnShot {
  std::vector<const Column*> columns;
  std::vector<const Column*> openings;
  std::vector<const Strip*> auxiliary;
  /// Drawn or not.
  Index traces = 0;
  /// The shot has too few traces for a picture, so the next ones are drawn with it.
  bool spans_shots = false;
  /// The file has no other traces.
  bool is_auxiliary = false;
};

/// The record and, if that shows only its envelope, its start. `suffix` ends their ids.
std::string shot_figures(const DrawnShot& shot, const Side& side, const std::string& suffix);

}  // namespace lagwise::qc
