#pragma once

#include <vector>

#include "formats/trace_info.hpp"
#include "options/settings.hpp"

namespace lagwise::survey {

enum class SweepLaw {
  linear,
  db_per_octave,  ///< The power spectrum rises by `boost` dB in each octave.
  db_per_hertz,   ///< The power spectrum rises by `boost` dB in each hertz.
  t_power,        ///< The frequency moves as (t / T) to the `power`.
};

enum class TaperShape { linear, cosine };

struct Sweep {
  double from_hz = 0;
  double to_hz = 0;
  double seconds = 0;
  SweepLaw law = SweepLaw::linear;
  double boost = 0;
  double power = 1;
  double start_taper_seconds = 0;
  double end_taper_seconds = 0;
  TaperShape taper_shape = TaperShape::linear;
  double phase_degrees = 0;
};

std::vector<double> synthesise(const Sweep& sweep, double interval_us);

/// The sweep as headers record it.
formats::SweepFields header_fields(const Sweep& sweep);

// A typed pilot and the sweep command share these.
inline constexpr options::Option kTaper{.name = "taper",
                                        .value = "START[:END]",
                                        .help = "Seconds of ramp at the sweep's two ends",
                                        .type = options::Type::real,
                                        .unit = options::Unit::seconds,
                                        .range = options::kNotNegative,
                                        .default_value = "0",
                                        .needs = "sweep-linear"};
inline constexpr options::Option kTaperShape{.name = "taper-shape",
                                             .help = "The ramps' shape",
                                             .type = options::Type::word,
                                             .default_value = "linear",
                                             .words = "linear|cosine",
                                             .needs = "sweep-linear"};
inline constexpr options::Option kPhase{.name = "phase",
                                        .value = "DEGREES",
                                        .help = "0 starts the sweep as a cosine, and -90 as a sine",
                                        .type = options::Type::real,
                                        .unit = options::Unit::degrees,
                                        .default_value = "0",
                                        .needs = "sweep-linear"};

/// Takes the tapers and the phase from those options.
void set_shape(const options::Settings& settings, Sweep& sweep);

}  // namespace lagwise::survey
