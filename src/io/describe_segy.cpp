#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "io/file_description.hpp"
#include "io/text_header.hpp"

namespace lagwise::io {
namespace {

namespace field = binary_field;

constexpr Index kMostTextBlocks = 10000;
constexpr Index kMostExtraHeaders = 1000;
constexpr int kLargestFormatCode = 16;

std::endian find_byte_order(const Bytes& header, const std::string& name,
                            const ReadOptions& options) {
  if (options.order) return *options.order;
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
  if (options.sample_type) return std::endian::big;
  fail(ErrorCode::bad_data,
       "{0} does not look like SEG-Y: expected a sample format code from 1 to 16 at bytes "
       "3225-3226, but got {1}. If it is SU or npy, pass {2}input-type; if it is SEG-Y, pass "
       "{2}sample-format and {2}byte-order",
       name, big.get(field::kFormat), options.flag_prefix);
}

SampleType find_sample_type(const HeaderReader& header, const std::string& name,
                            const ReadOptions& options) {
  if (options.sample_type) return *options.sample_type;
  const int code = header.get(field::kFormat);
  for (const SampleFormat& format : sample_formats()) {
    if (code != 0 && format.segy_code == code) return format.type;
  }
  fail(ErrorCode::bad_data,
       "{} has sample format {}, {}; if the code is wrong, pass {}sample-format", name, code,
       code == 4 ? "the obsolete fixed point with gain, which is not supported"
                 : "which SEG-Y does not define",
       options.flag_prefix);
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

// Before revision 1 the count's bytes were unassigned. It is cleared so that no output repeats it.
void clear_junk_text_count(ByteInput& input, const HeaderEditor& header) {
  if (header.get(field::kMajorRevision) == 1 || is_revision_2(header)) return;
  if (!looks_like_text(input.peek(kFileHeaderBytes, kTextHeaderBytes))) {
    header.set(field::kExtendedTexts, 0);
  }
}

void check_limit(const ByteInput& input, const char* what, std::uint64_t claimed, Index limit) {
  if (claimed <= static_cast<std::uint64_t>(limit)) return;
  fail(ErrorCode::limit_exceeded,
       "{}: the binary header claims {} {}, and the limit is {}; check that it is SEG-Y",
       input.name(), claimed, what, limit);
}

Index count_extended_texts(ByteInput& input, const HeaderReader& header) {
  const int stated = header.get(field::kExtendedTexts);
  if (stated != -1) return std::max(stated, 0);
  for (Index count = 1; count <= kMostTextBlocks; ++count) {
    const auto text =
        input.peek(kFileHeaderBytes + (count - 1) * kTextHeaderBytes, kTextHeaderBytes);
    if (mentions(text, "((SEG:ENDTEXT))")) return count;
    if (text.empty()) break;
  }
  fail(ErrorCode::bad_data,
       "{}: the count of extended text headers is -1, but no ((SEG: EndText)) closes them; "
       "correct bytes 3505-3506",
       input.name());
}

Index find_first_trace(ByteInput& input, const HeaderReader& header) {
  const std::uint64_t stated = is_revision_2(header) ? header.get(field::kFirstTraceOffset) : 0;
  if (stated == 0) {
    const Index texts = count_extended_texts(input, header);
    check_limit(input, "extended text headers", texts, kMostTextBlocks);
    return kFileHeaderBytes + texts * kTextHeaderBytes;
  }
  check_limit(input, "bytes before the first trace", stated,
              kFileHeaderBytes + kMostTextBlocks * kTextHeaderBytes);
  if (stated < kFileHeaderBytes) {
    fail(ErrorCode::bad_data,
         "{}: the first trace is said to start at byte {}, inside the file's header; correct "
         "bytes 3521-3528",
         input.name(), stated);
  }
  return static_cast<Index>(stated);
}

void apply_revision_2(const ByteInput& input, const HeaderReader& header, FileDescription& file) {
  Framing& framing = file.framing;
  if (const Index samples = header.get(field::kLongSamples); samples > 0) {
    framing.usual.samples = samples;
  }
  if (const double interval = header.get(field::kExactInterval);
      std::isnormal(interval) && interval > 0) {
    file.interval_us = interval;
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

struct IbmCensus {
  Index non_zero = 0;
  Index unnormalised = 0;
};

IbmCensus count_ibm_words(ByteInput& input, const Framing& framing) {
  constexpr Index kEnoughWords = 50000;
  IbmCensus census;
  TraceFramer framer(input, framing);
  while (census.non_zero < kEnoughWords &&
         framer.offset() - framing.first_offset < kLookAheadBytes) {
    const std::optional<TraceSize> size = framer.current();
    if (!size) break;
    const auto words = input.peek(framer.offset() + size->header_bytes,
                                  std::min(4 * size->samples, kLookAheadBytes));
    const HeaderReader reader(words.data(), framing.encoding.order);
    for (int position = 1; position < std::ssize(words); position += 4) {
      const std::uint32_t fraction = reader.get(Field<std::uint32_t>{position}) & 0xFFFFFF;
      census.non_zero += fraction != 0 ? 1 : 0;
      census.unnormalised += fraction != 0 && fraction < 0x100000 ? 1 : 0;
    }
    framer.advance(*size);
  }
  return census;
}

// IBM writers normalise, while one IEEE word in 16 looks like an unnormalised IBM word.
void check_ibm_label(ByteInput& input, const ReadOptions& options, const Warn& warn,
                     FileDescription& file) {
  const auto [non_zero, unnormalised] = count_ibm_words(input, file.framing);
  if (non_zero < 1000 || unnormalised * 100 <= non_zero) return;
  const std::string evidence =
      fmt::format("{} is labelled IBM, but {} of {} non-zero words are unnormalised", input.name(),
                  unnormalised, non_zero);
  if (!mentions(std::span(file.preamble).first(kTextHeaderBytes), "IEEE")) {
    fail(ErrorCode::bad_data,
         "{0}, as in IEEE samples; pass {1}sample-format ieee or {1}sample-format ibm", evidence,
         options.flag_prefix);
  }
  warn(evidence + " and its text header says IEEE; reading the samples as IEEE");
  file.framing.encoding.type = SampleType::float32;
}

Bytes read_headers(ByteInput& input, const ReadOptions& options, Index count) {
  const auto bytes = input.peek(0, count);
  if (std::ssize(bytes) < count) {
    fail(ErrorCode::bad_data,
         "{} is cut short, or is not SEG-Y: its file headers need {} bytes, but it has {}. Copy it "
         "again, or pass {}input-type",
         input.name(), count, bytes.size(), options.flag_prefix);
  }
  return {bytes.begin(), bytes.end()};
}

}  // namespace

FileDescription describe_segy(ByteInput& input, const ReadOptions& options, const Warn& warn) {
  Bytes start = read_headers(input, options, kFileHeaderBytes);
  const HeaderEditor header(start.data(), find_byte_order(start, input.name(), options));
  mend_revision(header);
  clear_junk_text_count(input, header);

  FileDescription file{.type = FileType::segy};
  Framing& framing = file.framing;
  framing.encoding = {find_sample_type(header, input.name(), options), header.order()};
  framing.first_offset = find_first_trace(input, header);
  framing.usual = {kTraceHeaderBytes, header.get(field::kSamples)};
  framing.advice = fmt::format(
      "; if its headers are wrong, pass {0}samples or {0}sample-format, and if it is not SEG-Y, "
      "{0}input-type",
      options.flag_prefix);
  if (const int interval = header.get(field::kInterval); interval > 0) file.interval_us = interval;
  if (is_revision_2(header)) apply_revision_2(input, header, file);

  framing.usual.samples = options.samples.value_or(framing.usual.samples);
  check_limit(input, "samples in a trace", framing.usual.samples, kMostSamples);
  if (framing.usual.samples == 0) {
    framing.lengths = Framing::Lengths::chained;
  } else if (!options.samples && header.get(field::kFixedLength) != 1) {
    framing.lengths = Framing::Lengths::undecided;
  }

  file.correlated = header.get(field::kCorrelation) == kCorrelated;
  file.sweep = SweepFields::read(header, field::kSweep);
  file.preamble = read_headers(input, options, framing.first_offset);
  std::ranges::copy(start, file.preamble.begin());
  if (framing.encoding.type == SampleType::ibm32 && !options.sample_type) {
    check_ibm_label(input, options, warn, file);
  }
  return file;
}

}  // namespace lagwise::io
