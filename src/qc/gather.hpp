// A shot as a picture.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "qc/digest.hpp"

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

  /// The digest holds a trace, and outlives this.
  explicit Gather(const Digest& digest);

  const std::vector<const Column*>& columns() const { return columns_; }
  const std::vector<Placed>& placed() const { return placed_; }
  /// The first shot has too few traces for a picture, so the next ones are drawn with it.
  bool spans_shots() const { return spans_shots_; }
  /// The time of the first sample. Nothing if the traces' delays cannot share an axis.
  std::optional<double> delay_ms() const { return delay_ms_; }
  Index rows() const { return rows_; }
  /// The samples in a row.
  Index step() const { return step_; }
  /// Rows span whole cycles, whose signs would be noise, so only sizes are drawn.
  bool shows_size_only() const;
  /// The length of the AGC's window, in samples.
  Index agc_samples() const { return agc_samples_; }
  /// The amplitude that is black with no gain.
  double full_scale() const { return kClip * typical_rms_; }

  std::string png(Gain gain) const;

 private:
  void choose_columns(const Digest& digest);
  void lay_out_rows(std::optional<double> interval_us);
  Placed place(const Column& column, Index start) const;
  /// For each value, what it is divided by.
  std::vector<double> divisors(Index column, Gain gain) const;

  std::vector<const Column*> columns_;
  std::vector<Placed> placed_;
  bool spans_shots_ = false;
  std::optional<double> delay_ms_;
  Index rows_ = 1;
  Index step_ = 1;
  Index agc_samples_ = 1;
  double typical_rms_ = 0;
};

}  // namespace lagwise::qc
