// The fields of SEG-Y and SU headers. Positions count from 1, as in the standard.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <type_traits>

#include "formats/trace_info.hpp"

namespace lagwise::formats::segy {

inline constexpr Index kTextHeaderBytes = 3200;
inline constexpr Index kFileHeaderBytes = 3600;
inline constexpr Index kTraceHeaderBytes = 240;
inline constexpr Index kLargestShortField = 65535;

template <class T>
struct Field {
  int position;
};

/// Reads fields in a header's own byte order.
class HeaderReader {
 public:
  HeaderReader(const std::byte* bytes, std::endian order) : bytes_(bytes), order_(order) {}

  template <class T>
  T get(Field<T> field) const {
    std::array<std::byte, sizeof(T)> stored;
    std::copy_n(bytes_ + field.position - 1, sizeof(T), stored.begin());
    if (order_ != std::endian::native) std::reverse(stored.begin(), stored.end());
    return std::bit_cast<T>(stored);
  }

  std::endian order() const { return order_; }

 private:
  const std::byte* bytes_;
  std::endian order_;
};

class HeaderEditor : public HeaderReader {
 public:
  HeaderEditor(std::byte* bytes, std::endian order) : HeaderReader(bytes, order), bytes_(bytes) {}

  template <class T>
  void set(Field<T> field, std::type_identity_t<T> value) const {
    auto stored = std::bit_cast<std::array<std::byte, sizeof(T)>>(value);
    if (order() != std::endian::native) std::reverse(stored.begin(), stored.end());
    std::copy(stored.begin(), stored.end(), bytes_ + field.position - 1);
  }

  /// Zeroes the positions from `first` to `last`, both included.
  void clear(int first, int last) const {
    std::fill(bytes_ + first - 1, bytes_ + last, std::byte{});
  }

 private:
  std::byte* bytes_;
};

/// The positions of a sweep's fields, in the order in which SweepFields has them.
using SweepPositions = std::array<int, 7>;
SweepFields read_sweep(const HeaderReader& header, const SweepPositions& positions);
void write_sweep(const HeaderEditor& header, const SweepPositions& positions,
                 const SweepFields& sweep);

inline constexpr std::int16_t kUncorrelated = 1;
inline constexpr std::int16_t kCorrelated = 2;

namespace binary_field {
inline constexpr Field<std::uint16_t> kDataTraces{3213};
inline constexpr Field<std::uint16_t> kAuxiliaryTraces{3215};
inline constexpr Field<std::uint16_t> kInterval{3217};
inline constexpr Field<std::uint16_t> kOriginalInterval{3219};
inline constexpr Field<std::uint16_t> kSamples{3221};
inline constexpr Field<std::uint16_t> kOriginalSamples{3223};
inline constexpr Field<std::uint16_t> kFormat{3225};
inline constexpr Field<std::int16_t> kVerticalSum{3231};
inline constexpr SweepPositions kSweep{3233, 3235, 3237, 3239, 3243, 3245, 3247};
inline constexpr Field<std::uint16_t> kSweepChannel{3241};
inline constexpr Field<std::int16_t> kCorrelation{3249};
inline constexpr Field<std::int16_t> kImpulsePolarity{3257};
inline constexpr Field<std::int16_t> kVibratoryPolarity{3259};
inline constexpr Field<std::uint8_t> kMajorRevision{3501};
inline constexpr Field<std::uint8_t> kMinorRevision{3502};
inline constexpr Field<std::int16_t> kFixedLength{3503};
inline constexpr Field<std::int16_t> kExtendedTexts{3505};
// Revision 2 only. Older files hold junk here.
inline constexpr Field<std::uint32_t> kLongDataTraces{3261};
inline constexpr Field<std::uint32_t> kLongAuxiliaryTraces{3265};
inline constexpr Field<std::uint32_t> kLongSamples{3269};
inline constexpr Field<double> kExactInterval{3273};
inline constexpr Field<std::uint32_t> kLongOriginalSamples{3289};
inline constexpr Field<std::uint32_t> kByteOrder{3297};
inline constexpr Field<std::uint16_t> kExtraHeaders{3507};
inline constexpr Field<std::uint32_t> kLongExtraHeaders{3507};  // as revision 2.0 has it
inline constexpr Field<std::uint64_t> kTraces{3513};
inline constexpr Field<std::uint64_t> kFirstTraceOffset{3521};
inline constexpr Field<std::int32_t> kTrailers{3529};

inline constexpr std::uint32_t kByteOrderMark = 0x01020304;
}  // namespace binary_field

namespace trace_field {
inline constexpr Field<std::int32_t> kNumberInLine{1};
inline constexpr Field<std::int32_t> kNumberInFile{5};
inline constexpr Field<std::int32_t> kRecord{9};
inline constexpr Field<std::int32_t> kChannel{13};
inline constexpr Field<std::int32_t> kSourcePoint{17};
inline constexpr Field<std::int16_t> kCode{29};
inline constexpr Field<std::int16_t> kVerticalSum{31};
inline constexpr Field<std::int32_t> kOffset{37};
inline constexpr Field<std::uint16_t> kSamples{115};
inline constexpr Field<std::uint16_t> kInterval{117};
inline constexpr Field<std::int16_t> kCorrelation{125};
inline constexpr SweepPositions kSweep{127, 129, 131, 133, 135, 137, 139};
inline constexpr Field<std::int16_t> kYear{157};
inline constexpr Field<std::int16_t> kDay{159};
inline constexpr Field<std::int16_t> kHour{161};
inline constexpr Field<std::int16_t> kMinute{163};
inline constexpr Field<std::int16_t> kSecond{165};
inline constexpr Field<std::int16_t> kTimeBasis{167};
inline constexpr Field<std::int16_t> kWeighting{169};
// From here on a header means one thing in SEG-Y and another in SU.
inline constexpr int kFirstUnshared = 181;
inline constexpr Field<float> kSuFirstTime{185};
inline constexpr Field<std::int32_t> kSuTraces{205};
// In the first extra header of revision 2, counted from the start of the trace. 0 is unset.
inline constexpr Field<std::uint32_t> kLongSamples{240 + 137};
inline constexpr Field<std::int32_t> kNanoseconds{240 + 141};
inline constexpr Field<double> kExactInterval{240 + 145};
inline constexpr Field<std::uint16_t> kExtraHeaders{240 + 157};
}  // namespace trace_field

bool is_revision_2(const HeaderReader& file_header);

/// A count for a 16-bit field, or 0 if it does not fit.
std::uint16_t short_count(Index count);
/// The same for an interval, in whole microseconds.
std::uint16_t short_interval(double interval_us);

/// What the bytes of a trace header mean.
struct HeaderLayout {
  std::endian order = std::endian::big;
  bool is_su = false;
  bool is_revision_2 = false;
  /// It holds lines and receiver points, where the text header says that Lagwise put them.
  bool has_stations = false;

  /// As `OriginalHeader::layout` has it, and back. Other formats' values give nothing.
  int code() const;
  static std::optional<HeaderLayout> from_code(int code);
};

/// Each reverses the bytes of every field, and leaves text and unassigned bytes.
void swap_binary_header(std::byte* file_header, std::endian order);
void swap_trace_header(std::span<std::byte> header, const HeaderLayout& layout);

}  // namespace lagwise::formats::segy
