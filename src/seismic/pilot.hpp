#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/file_description.hpp"
#include "seismic/sweep.hpp"

namespace lagwise::seismic {

/// The signal that traces are correlated with.
struct Pilot {
  /// What messages call it.
  std::string name;
  std::vector<double> samples;
  std::optional<double> interval_us;
  /// The time of its first sample.
  double delay_ms = 0;
  io::SweepFields sweep;
};

/// Reads a seismic file's only trace or only sweep trace, or text, which any unknown extension is
/// taken for. Throws if its interval is not `trace_interval_us`.
Pilot read_pilot(const io::ReadOptions& file, std::optional<double> trace_interval_us,
                 const io::Warn& warn);

Pilot make_pilot(const Sweep& sweep, double interval_us);

/// Whether a pilot of `taps` samples leaves under 1% of the record to listen.
bool leaves_no_time(Index taps, Index trace_samples);

[[noreturn]] void refuse_long_pilot(const std::string& name, Index taps, Index trace_samples);

/// Whether the pilot is as long as the record, or falls just short of it and outlasts its sweep.
bool fills_record(const Pilot& pilot, const io::FileDescription& traces,
                  std::optional<double> interval_us);

/// Cuts a pilot that fills the record down to its sweep, whose length comes from its own headers,
/// the traces' headers or its trailing zeros. Throws if none tells.
void cut_to_sweep(Pilot& pilot, const io::FileDescription& traces,
                  std::optional<double> interval_us);

/// Keeps the samples up to `seconds` after time zero. Throws if the pilot ends well before that.
void cut_to_length(Pilot& pilot, double seconds, double interval_us);

/// A positive delay drops that many samples from the front, and a negative one puts zeros there.
void apply_delay(Pilot& pilot, Index delay);

/// Throws unless the samples are finite in precision T, and not all zero.
template <class T>
std::vector<T> live_samples(const Pilot& pilot);

}  // namespace lagwise::seismic
