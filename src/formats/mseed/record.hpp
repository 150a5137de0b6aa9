// One record of miniSEED 2 or 3.
#pragma once

#include <bit>
#include <span>
#include <string>
#include <string_view>

#include "formats/source.hpp"

namespace lagwise::formats::mseed {

inline constexpr Index kLongestRecord = Index{1} << 24;
/// All that tells a record's length lies within this many bytes of its start.
inline constexpr Index kHeaderReach = (64 << 10) + 64;

struct Record {
  /// Why it cannot be read, as the end of a sentence. Empty if its header is sound.
  std::string problem;
  /// 0 if that is not known.
  Index bytes = 0;
  /// 2 or 3. It is 0 for what only fills space: blank records, and the text headers of full SEED.
  int version = 0;
  /// Its channel, as it is stored. This points into the record.
  std::string_view identifier;

  Time start;
  /// 0 if it states no rate.
  double interval_us = 0;
  /// 0 if it holds text, or nothing.
  Index samples = 0;
  bool holds_text = false;
  int encoding = 0;
  std::endian order = std::endian::big;
  Index data_offset = 0;
};

/// Whether these bytes start with the header of a data record, which may be cut short.
bool starts_record(std::span<const std::byte> bytes);
/// Whether they start with a blank record, or a header of full SEED.
bool starts_filler(std::span<const std::byte> bytes);

/// `bytes` must go on for kHeaderReach, or to the end of the file or of a record.
Record parse_record(std::span<const std::byte> bytes, bool follows_filler);

/// As NETWORK.STATION.LOCATION.CHANNEL, in either version.
std::string channel_name(const Record& record);
std::string_view encoding_name(const Record& record);

/// Decodes the samples from `first` that fit, given the whole record. Returns the problem, if any.
std::string_view decode_record(const Record& record, std::span<const std::byte> bytes, Index first,
                               const Samples& samples, std::vector<std::int32_t>& room);

}  // namespace lagwise::formats::mseed
