// Where a pilot's sweep ends, and what the user does to it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "survey/pilot.hpp"

namespace lagwise::survey {

/// Whether a pilot of `taps` samples leaves under 1% of the record to listen.
bool leaves_no_time(Index taps, Index trace_samples);

[[noreturn]] void refuse_long_pilot(const std::string& name, Index taps, Index trace_samples);

/// Cuts a pilot down to its sweep, whose length comes from its own headers, the traces' `stated`
/// one or its trailing zeros. Throws if that leaves no time to listen in a record of `samples`.
void cut_to_sweep(Pilot& pilot, const formats::SweepFields& stated, Index samples,
                  std::optional<double> interval_us);

/// Keeps the samples up to `seconds` after time zero. Throws if the pilot ends well before that.
void cut_to_length(Pilot& pilot, double seconds, double interval_us, std::string_view option);

/// Zeroes the samples before `seconds` after time zero. The others keep their times.
void mute_before(Pilot& pilot, double seconds, double interval_us);

/// A positive delay drops that many samples from the front, and a negative one puts zeros there.
void apply_delay(Pilot& pilot, Index delay);

/// Throws unless the samples are finite, and not all zero.
void check_live(const std::vector<double>& samples, const std::string& name);
/// The same after rounding to float32, unless `is_float64`.
void round_and_check(std::vector<double>& samples, const std::string& name, bool is_float64);

}  // namespace lagwise::survey
