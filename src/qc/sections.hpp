// The parts of the page, as HTML.
#pragma once

#include <string>
#include <vector>

#include "qc/collector.hpp"

namespace lagwise::qc {

/// The file at one stage.
struct Side {
  /// Its class in the style sheet, and the end of its figures' ids.
  std::string style;
  std::string name;
  const Digest* digest = nullptr;
  /// Its traces hold sweeps.
  bool is_raw = false;
};

/// Times and frequencies are in samples if the interval is unknown.
struct Units {
  explicit Units(std::optional<double> interval_us)
      : known(interval_us.has_value()), interval(interval_us.value_or(1e6) / 1e6) {}

  double nyquist() const { return 0.5 / interval; }
  const char* time() const { return known ? "s" : "samples"; }
  const char* frequency() const { return known ? "Hz" : "cycles per sample"; }
  /// The least distance between ticks of time.
  double least_tick() const { return known ? 0 : 1; }

  bool known;
  double interval;
};

std::string shot_section(const std::vector<Side>& sides, const Damage& damage);
/// The average spectra, and the pilot if there is one.
std::string spectrum_sections(const Evidence& evidence, const std::vector<Side>& sides);
std::string trace_section(const std::vector<Side>& sides);

/// A headline figure, and the section behind it. Either may be empty.
struct Verdict {
  std::string tile;
  std::string section;
};

Verdict judge_channels(const Channels& channels, const Damage& damage, const Units& units);
Verdict judge_pilots(const Sources& sources);
Verdict judge_vibrators(const Sources& sources, const Units& units);

}  // namespace lagwise::qc
