// A shot as a picture.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "qc/picture.hpp"
#include "qc/traces.hpp"

namespace lagwise::qc {

enum class Gain { agc, balance, none };

/// The traces to draw, in the file's order and on one grid of rows.
class Gather {
 public:
  /// Grey saturates at this many times the rms that the gain divides by.
  static constexpr double kClip = 3;

  /// A column's cells on the common rows, from the row `first`. They lie between -1 and 1.
  struct Placed {
    Index first = 0;
    std::vector<float> values;
  };

  /// There is a column, and all outlive this. `is_raw` says that they hold sweeps.
  Gather(std::vector<const Column*> columns, std::optional<double> interval_us, bool is_raw);

  const std::vector<const Column*>& columns() const { return columns_; }
  const std::vector<Placed>& placed() const { return placed_; }
  /// The time of the first sample. Nothing if the traces' delays cannot share an axis.
  std::optional<double> delay_ms() const { return delay_ms_; }
  Index rows() const { return rows_; }
  /// The samples in a row.
  Index step() const { return step_; }
  /// Rows span whole cycles, whose signs would be noise, so sizes are drawn: in colour, and in dB.
  bool is_envelope() const { return is_envelope_; }
  /// The dB that are white and black in an envelope, from the rms that the gain divides by.
  std::pair<double, double> range_db(Gain gain) const;
  /// The length of the AGC's window, in samples.
  Index agc_samples() const { return agc_samples_; }
  /// The median rms of the traces, which is what no gain divides by.
  double typical_rms() const { return typical_rms_; }

  std::string png(Gain gain) const;

 private:
  void lay_out_rows(std::optional<double> interval_us, bool is_raw);
  Placed place(const Column& column, Index start) const;
  void measure_range();
  /// For each value, what it is divided by.
  std::vector<double> divisors(Index column, Gain gain) const;

  std::vector<const Column*> columns_;
  std::vector<Placed> placed_;
  std::optional<double> delay_ms_;
  Index rows_ = 1;
  Index step_ = 1;
  bool is_envelope_ = false;
  Index agc_samples_ = 1;
  double typical_rms_ = 0;
  std::pair<double, double> range_db_{-10, 10};
};

}  // namespace lagwise::qc
