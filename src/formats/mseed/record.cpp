#include "formats/mseed/record.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "cpu/sample_codec.hpp"
#include "cpu/steim.hpp"
#include "formats/byte_input.hpp"
#include "formats/recorders/clock.hpp"
#include "formats/recorders/fields.hpp"
#include "options/settings.hpp"

namespace lagwise::formats::mseed {
namespace {

using namespace std::chrono;
using namespace std::string_view_literals;

constexpr Index kSecondHeaderBytes = 48;
constexpr Index kThirdHeaderBytes = 40;
constexpr Index kShortestRecord = 128;

struct Encoding {
  int code;
  std::string_view name;
  cpu::SampleType type = cpu::SampleType::int32;
  int steim_level = 0;
};

constexpr int kSteim1 = 10;
constexpr Encoding kEncodings[] = {{11, "steim2", cpu::SampleType::int32, 2},
                                   {kSteim1, "steim1", cpu::SampleType::int32, 1},
                                   {1, "int16", cpu::SampleType::int16},
                                   {2, "int24", cpu::SampleType::int24},
                                   {3, "int32"},
                                   {4, "ieee", cpu::SampleType::float32},
                                   {5, "ieee64", cpu::SampleType::float64}};

const Encoding* encoding_of(const Record& record) {
  const auto* found = std::ranges::find(kEncodings, record.encoding, &Encoding::code);
  return found == std::end(kEncodings) ? nullptr : found;
}

bool has_sequence_number(Fields header) {
  return std::ranges::all_of(header.text(1, 6), [](char letter) {
    return (letter >= '0' && letter <= '9') || letter == ' ' || letter == '\0';
  });
}

std::optional<Time> clock_at(Fields header, Index position) {
  return time_of_day_in_year(header.number(position, 2), header.number(position + 2, 2),
                             header.byte(position + 4), header.byte(position + 5),
                             header.byte(position + 6));
}

/// Nothing but the date tells the byte order of version 2's header.
std::optional<Fields> second_header(std::span<const std::byte> bytes) {
  const Fields big(bytes);
  const int quality = big.byte(7);
  if (quality != 'D' && quality != 'R' && quality != 'Q' && quality != 'M') return std::nullopt;
  if ((big.byte(8) != ' ' && big.byte(8) != 0) || !has_sequence_number(big)) return std::nullopt;
  if (clock_at(big, 21)) return big;
  const Fields little(bytes, std::endian::little);
  return clock_at(little, 21) ? std::optional(little) : std::nullopt;
}

bool starts_third(std::span<const std::byte> bytes) {
  const Fields header(bytes, std::endian::little);
  return header.text(1, 3) == "MS\3" && clock_at(header, 9);
}

/// Each of the two multiplies the rate, or if it is negative divides it.
double nominal_interval_us(Index factor, Index multiplier) {
  if (factor == 0) return 0;
  double microseconds = 1e6;
  double samples = 1;
  for (const Index part : {factor, multiplier}) {
    if (part != 0) (part > 0 ? samples : microseconds) *= static_cast<double>(std::abs(part));
  }
  return microseconds / samples;
}

/// Without blockette 1000, a record ends where the next one or the file does.
Index unstated_length(std::span<const std::byte> bytes) {
  for (Index length = kShortestRecord; length <= std::min(std::ssize(bytes), kHeaderReach);
       length *= 2) {
    const auto rest = bytes.subspan(length);
    if (rest.empty() || second_header(rest) || starts_filler(rest)) return length;
  }
  return 0;
}

void parse_second(std::span<const std::byte> bytes, Fields header, Record& record) {
  record.version = 2;
  record.identifier = header.text(9, 12);
  const bool is_corrected = (header.byte(37) & 2) != 0;
  const Index ticks = header.number(29, 2) + (is_corrected ? 0 : header.signed_number(41, 4));
  record.start = *clock_at(header, 21) + 100us * ticks;
  record.samples = header.number(31, 2);
  record.interval_us =
      nominal_interval_us(header.signed_number(33, 2), header.signed_number(35, 2));
  record.data_offset = header.number(45, 2);
  record.encoding = kSteim1;
  record.order = clock_at(Fields(bytes), 21) ? std::endian::big : std::endian::little;

  constexpr int kMostBlockettes = 255;
  Index end = kSecondHeaderBytes;
  int blockettes = 0;
  for (Index at = header.number(47, 2); at != 0; at = header.number(at + 3, 2)) {
    if (at < end || ++blockettes > kMostBlockettes) {
      record.problem = "has blockettes that do not follow one another";
      return;
    }
    const Index type = header.number(at + 1, 2);
    end = at + (type == 100 || type == 1000 || type == 1001 ? 8 : 4);
    if (type == 1000) {
      record.encoding = header.byte(at + 5);
      if (header.byte(at + 6) < 2) {
        record.order = header.byte(at + 6) == 1 ? std::endian::big : std::endian::little;
      }
      record.bytes = Index{1} << std::min(header.byte(at + 7), 62);
    } else if (type == 1001) {
      record.start += microseconds(header.signed_number(at + 6, 1));
    } else if (type == 100) {
      // Where it only repeats the nominal rate, that is the more exact.
      const float rate = header.float32(at + 5);
      if (rate > 0 &&
          (record.interval_us == 0 || rate != static_cast<float>(1e6 / record.interval_us))) {
        record.interval_us = 1e6 / rate;
      }
    }
  }
  if (record.bytes == 0) record.bytes = unstated_length(bytes);
  if (record.bytes == 0) {
    record.problem = "has no blockette 1000 to give its length, or is cut short";
  } else if (record.bytes < end) {
    record.problem = fmt::format("has a length of {} bytes, which is less than its header's",
                                 std::exchange(record.bytes, 0));
  } else if (record.samples > 0 && record.encoding != 0 && record.data_offset < end) {
    record.problem = "has its data within its header";
  }
}

void parse_third(Fields header, Record& record) {
  record.version = 3;
  record.identifier = header.text(kThirdHeaderBytes + 1, header.byte(34));
  record.start = *clock_at(header, 9) + nanoseconds(header.number(5, 4));
  record.encoding = header.byte(16);
  // A negative rate is a period.
  const double rate = header.float64(17);
  record.interval_us = rate == 0 ? 0 : (rate < 0 ? -1e6 * rate : 1e6 / rate);
  record.samples = header.number(25, 4);
  record.data_offset = kThirdHeaderBytes + header.byte(34) + header.number(35, 2);
  record.bytes = record.data_offset + header.number(37, 4);
  const Encoding* encoding = encoding_of(record);
  const bool is_steim = encoding != nullptr && encoding->steim_level > 0;
  record.order = is_steim ? std::endian::big : std::endian::little;
}

std::string data_problem(const Record& record) {
  constexpr double kLongestIntervalUs = 1e12;
  const Encoding* encoding = encoding_of(record);
  if (encoding == nullptr) {
    return fmt::format(
        "has the encoding {}, but only integers, floats, Steim-1 and Steim-2 can be read",
        record.encoding);
  }
  const Index room = std::max<Index>(record.bytes - record.data_offset, 0);
  if (record.samples > (encoding->steim_level > 0 ? cpu::steim_capacity(encoding->steim_level, room)
                                                  : room / cpu::bytes_of(encoding->type))) {
    return fmt::format("counts {} samples in {} bytes of data", record.samples, room);
  }
  if (!(record.interval_us <= kLongestIntervalUs)) return "has an impossible sample rate";
  return "";
}

bool is_text(std::span<const std::byte> bytes) {
  return std::ranges::none_of(bytes, [](std::byte byte) { return byte < std::byte{'\t'}; });
}

}  // namespace

bool starts_record(std::span<const std::byte> bytes) {
  return second_header(bytes) || starts_third(bytes);
}

bool starts_filler(std::span<const std::byte> bytes) {
  const Fields header(bytes);
  if (header.size() < kShortestRecord || !has_sequence_number(header)) return false;
  if (header.text(7, kSecondHeaderBytes - 6).find_first_not_of(' ') == std::string_view::npos) {
    return true;
  }
  return "VAST"sv.find(header.text(7, 1)) != std::string_view::npos &&
         (header.byte(8) == ' ' || header.byte(8) == '*') && is_text(bytes.first(kShortestRecord));
}

Record parse_record(std::span<const std::byte> bytes, bool follows_filler) {
  Record record;
  const std::optional<Fields> second = second_header(bytes);
  if (!second && !starts_third(bytes)) {
    const bool goes_on = follows_filler && std::ssize(bytes) >= kShortestRecord &&
                         is_text(bytes.first(kShortestRecord));
    if (goes_on || starts_filler(bytes)) return {.bytes = kShortestRecord};
    return {.problem = "has no miniSEED header"};
  }
  if (std::ssize(bytes) < (second ? kSecondHeaderBytes : kThirdHeaderBytes)) {
    return {.problem = "is cut short within its header"};
  }
  if (second) {
    parse_second(bytes, *second, record);
  } else {
    parse_third(Fields(bytes, std::endian::little), record);
  }
  if (record.bytes > kLongestRecord) {
    return {.problem = fmt::format("has a length of {} bytes, but the limit is {}", record.bytes,
                                   kLongestRecord)};
  }
  constexpr int kOpaque = 100;
  if (record.encoding == 0 || record.encoding == kOpaque) {
    record.holds_text = std::exchange(record.samples, 0) > 0 || record.encoding == kOpaque;
  }
  if (record.problem.empty() && record.samples > 0) record.problem = data_problem(record);
  return record;
}

std::string channel_name(const Record& record) {
  const std::string_view stored = record.identifier;
  if (record.version == 2) {
    return fmt::format("{}.{}.{}.{}", printable(stored.substr(10, 2)),
                       printable(stored.substr(0, 5)), printable(stored.substr(5, 2)),
                       printable(stored.substr(7, 3)));
  }
  // FDSN:NETWORK_STATION_LOCATION_BAND_SOURCE_SUBSOURCE
  const std::vector<std::string_view> codes = options::split(stored, '_');
  if (!stored.starts_with("FDSN:") || codes.size() != 6) return printable(stored);
  const bool are_letters = codes[3].size() <= 1 && codes[4].size() <= 1 && codes[5].size() <= 1;
  return printable(fmt::format("{0}.{1}.{2}.{3}{6}{4}{6}{5}", codes[0].substr(5), codes[1],
                               codes[2], codes[3], codes[4], codes[5], are_letters ? "" : "_"));
}

std::string_view encoding_name(const Record& record) { return encoding_of(record)->name; }

std::string_view decode_record(const Record& record, std::span<const std::byte> bytes, Index first,
                               const Samples& samples, std::vector<std::int32_t>& room) {
  const Encoding& encoding = *encoding_of(record);
  std::span<const std::byte> data = bytes.subspan(record.data_offset);
  std::endian order = record.order;
  if (encoding.steim_level > 0) {
    const std::span<std::int32_t> counts = room_for(room, record.samples + cpu::kSteimSlack);
    switch (cpu::decode_steim(encoding.steim_level, data, order, record.samples, counts.data())) {
      case cpu::SteimResult::too_few_samples:
        return "holds fewer samples than it counts";
      case cpu::SteimResult::unknown_code:
        return "has a word with a code that Steim-2 does not have";
      case cpu::SteimResult::wrong_last_sample:
        return "has differences that do not add up to its last sample";
      case cpu::SteimResult::sound:
        break;
    }
    data = std::as_bytes(counts);
    order = std::endian::native;
  }
  const cpu::SampleCodec codec({encoding.type, order});
  const std::byte* stored = data.data() + first * cpu::bytes_of(encoding.type);
  std::visit([&](auto values) { codec.decode(stored, values); }, samples);
  return {};
}

}  // namespace lagwise::formats::mseed
