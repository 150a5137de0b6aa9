// What the readers of SEG-D, SEG-2 and miniSEED share.
#pragma once

#include <string>

#include "formats/damage.hpp"
#include "formats/format.hpp"

namespace lagwise::formats {

/// The trace identification codes of sensors.
inline constexpr int kPressure = 11;
inline constexpr int kVertical = 12;
inline constexpr int kCrossline = 13;
inline constexpr int kInline = 14;

constexpr int code_of(Role role) { return static_cast<int>(role); }

/// Z is vertical; N, X and 1 are in-line; E, Y and 2 are cross-line. Others are plain seismic data.
int code_of_direction(char letter);

/// Puts a position into a station, unless it holds what is no number.
void place(Station& station, double x, double y, double elevation);

class RecorderSource : public Source {
 public:
  const Description& description() const final { return description_; }

 protected:
  /// Refuses the options that the format's own headers leave no room for.
  RecorderSource(const Format& format, std::unique_ptr<ByteInput> input, const ReadOptions& options,
                 Warn warn);

  /// The user's interval, or else this one.
  double interval_or(double stated_us) const {
    return description_.interval_is_given ? *description_.interval_us : stated_us;
  }
  void state_interval(double interval_us);
  /// Takes the next traces of one length into the description's counts.
  void count_traces(Index traces, Index samples);
  /// For a problem after `whole_traces`, at an offset from which nothing more can be read. It
  /// throws, unless the user asked to salvage them: then it warns.
  void stop_at(Index offset, const std::string& problem, Index whole_traces) const;
  /// Throws if an index would have more entries than the limit.
  void check_limit(Index entries, Index limit, std::string_view what) const;

  std::unique_ptr<ByteInput> input_;
  Description description_;
  Warn warn_;
  DamagedEnd damaged_end_;
  /// As messages name the option: for a pilot it has a prefix.
  std::string salvage_option_;
};

/// For `Format::open`.
template <class Reader>
std::unique_ptr<Source> open_as(std::unique_ptr<ByteInput> input, const ReadOptions& options,
                                const Warn& warn) {
  return std::make_unique<Reader>(std::move(input), options, warn);
}

}  // namespace lagwise::formats
