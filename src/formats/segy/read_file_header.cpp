#include <algorithm>

#include "core/fail.hpp"
#include "formats/file_options.hpp"
#include "formats/segy/first_trace.hpp"
#include "formats/segy/opened_file.hpp"
#include "formats/segy/text_header.hpp"
#include "formats/segy/trace_header.hpp"

namespace lagwise::formats::segy {
namespace {

namespace field = binary_field;

constexpr Index kMostExtraHeaders = 1000;
constexpr int kLargestFormatCode = 16;

std::endian find_byte_order(const Bytes& header, const std::string& name,
                            const ReadOptions& options) {
  if (const auto given = given_order(options.settings, kByteOrder)) return *given;
  const HeaderReader big(header.data(), std::endian::big);
  const HeaderReader little(header.data(), std::endian::little);
  for (const HeaderReader& reader : {big, little}) {
    if (reader.get(field::kByteOrder) == field::kByteOrderMark) return reader.order();
  }
  if (big.get(field::kByteOrder) == 0x02010403) {
    fail(ErrorCode::bad_data,
         "{} has its bytes swapped in pairs; convert it to big or little endian first", name);
  }
  for (const HeaderReader& reader : {big, little}) {
    const int code = reader.get(field::kFormat);
    if (code >= 1 && code <= kLargestFormatCode) return reader.order();
  }
  if (options.settings.has(kSampleFormat)) return std::endian::big;
  fail(ErrorCode::bad_data,
       "{0} does not look like SEG-Y: expected a sample format code from 1 to 16 at bytes "
       "3225-3226, but got {1}. If it is SU or npy, pass `{2}input-type`; if it is SEG-Y, pass "
       "`{2}sample-format` and `{2}byte-order`",
       name, big.get(field::kFormat), options.prefix);
}

SampleType find_sample_type(const HeaderReader& header, const std::string& name,
                            const ReadOptions& options) {
  if (const auto given = given_sample_type(options)) return *given;
  const int code = header.get(field::kFormat);
  for (const SampleFormat& format : sample_formats()) {
    if (code != 0 && format.segy_code == code) return format.type;
  }
  fail(ErrorCode::bad_data,
       "{} has sample format {}, {}; if the code is wrong, pass `{}sample-format`", name, code,
       code == 4 ? "the obsolete fixed point with gain, which is not supported"
                 : "which SEG-Y does not define",
       options.prefix);
}

// The revision is two single bytes, but some little-endian writers swap them as one number.
void mend_revision(const HeaderEditor& header) {
  const int major = header.get(field::kMajorRevision);
  const int minor = header.get(field::kMinorRevision);
  if (header.order() == std::endian::little && minor > major && minor <= 2) {
    header.set(field::kMajorRevision, minor);
    header.set(field::kMinorRevision, major);
  }
}

void apply_revision_2(const ByteInput& input, const HeaderReader& header, Framing& framing) {
  if (const Index samples = header.get(field::kLongSamples); samples > 0) {
    framing.usual.samples = samples;
  }
  Index extra = header.get(field::kExtraHeaders);
  if (extra == 0 && header.get(field::kMinorRevision) == 0) {
    extra = header.get(field::kLongExtraHeaders);
  }
  check_limit(input, "extra headers for each trace", extra, kMostExtraHeaders);
  framing.usual.header_bytes += extra * kTraceHeaderBytes;

  if (const std::uint64_t traces = header.get(field::kTraces); traces > 0) {
    check_limit(input, "traces", traces, Index{1} << 48);
    framing.declared_traces = static_cast<Index>(traces);
  }
  const Index trailers = header.get(field::kTrailers);
  framing.open_ended_trailer = trailers < 0;
  if (framing.open_ended_trailer && !framing.declared_traces) {
    fail(ErrorCode::bad_data,
         "{} gives neither its number of traces nor of trailers, so the end of its traces is "
         "unknown; set bytes 3513-3520 or 3529-3532",
         input.name());
  }
  check_limit(input, "trailers", std::max<Index>(trailers, 0), kMostTextBlocks);
  framing.trailer_bytes = std::max<Index>(trailers, 0) * kTextHeaderBytes;
}

Bytes read_headers(ByteInput& input, const ReadOptions& options, Index count) {
  const auto bytes = input.peek(0, count);
  if (std::ssize(bytes) < count) {
    fail(ErrorCode::bad_data,
         "{} is cut short, or is not SEG-Y: its file headers need {} bytes, but it has {}. Copy it "
         "again, or pass `{}input-type`",
         input.name(), count, bytes.size(), options.prefix);
  }
  return {bytes.begin(), bytes.end()};
}

}  // namespace

FileHeader read_file_header(ByteInput& input, const ReadOptions& options, const Warn& warn) {
  Bytes start = read_headers(input, options, kFileHeaderBytes);
  const HeaderEditor header(start.data(), find_byte_order(start, input.name(), options));
  mend_revision(header);

  Framing framing{.usual = {.samples = header.get(field::kSamples)},
                  .encoding = {find_sample_type(header, input.name(), options), header.order()},
                  .layout = {.order = header.order(),
                             .is_revision_2 = is_revision_2(header),
                             .has_stations = mentions(std::span(start).first(kTextHeaderBytes),
                                                      kStationCards[0])}};
  if (is_revision_2(header)) apply_revision_2(input, header, framing);
  if (const std::optional<Index> given = options.settings.integer(kSamples)) {
    framing.usual.samples = *given;
    framing.lengths = Framing::Lengths::given;
  } else if (framing.usual.samples == 0) {
    framing.lengths = Framing::Lengths::chained;
  } else if (header.get(field::kFixedLength) != 1) {
    framing.lengths = Framing::Lengths::undecided;
  }
  check_limit(input, "samples in a trace", framing.usual.samples, kMostSamples);
  framing.first_offset = find_first_trace(input, header, framing, warn);

  Bytes bytes = read_headers(input, options, framing.first_offset);
  std::ranges::copy(start, bytes.begin());
  return {std::move(bytes), framing};
}

bool resembles_segy(ByteInput& input) {
  const auto start = input.peek(0, kFileHeaderBytes);
  if (std::ssize(start) < kFileHeaderBytes) return false;
  for (const std::endian order : {std::endian::big, std::endian::little}) {
    const HeaderReader header(start.data(), order);
    const auto format =
        std::ranges::find(sample_formats(), header.get(field::kFormat), &SampleFormat::segy_code);
    if (format == sample_formats().end() || format->segy_code == 0) continue;
    // Text in UTF-16 has such a code wherever a line ends, but no run of zeros.
    const auto binary = start.subspan(kTextHeaderBytes);
    if (std::ranges::search_n(binary, 8, std::byte{}).empty()) return false;
    const Framing framing{.usual = {.samples = header.get(field::kSamples)},
                          .encoding = {format->type, order},
                          .layout = {order}};
    return looks_like_text(start.first(kTextHeaderBytes)) ||
           framing.starts_chain(input, kFileHeaderBytes);
  }
  return false;
}

}  // namespace lagwise::formats::segy
