#include "formats/segy/describe.hpp"

#include <cmath>

#include "core/fail.hpp"
#include "formats/file_options.hpp"
#include "formats/segy/sample_evidence.hpp"
#include "formats/segy/text_header.hpp"
#include "formats/segy/trace_header.hpp"

namespace lagwise::formats::segy {
namespace {

namespace field = binary_field;

/// Calls `look(size)` at each trace near the start, while that returns true.
template <class Look>
void look_ahead(TraceFramer& framer, const Look& look) {
  while (framer.offset() - framer.framing().first_offset < kLookAheadBytes) {
    const std::optional<TraceSize> size = framer.current();
    if (!size || !look(*size)) return;
    framer.advance(*size);
  }
}

SampleWords first_words(ByteInput& input, TraceFramer& framer, SampleEncoding encoding) {
  constexpr Index kMostWords = 50000;
  constexpr Index kEnoughOfIeee = 2000;
  constexpr Index kPieceWords = 4096;
  SampleWords words(encoding.order);
  const auto wants_more = [&] {
    const bool is_ieee = encoding.type == SampleType::float32 && words.unnormalised() > 0;
    return words.size() < (is_ieee ? kEnoughOfIeee : kMostWords);
  };
  look_ahead(framer, [&](const TraceSize& size) {
    const Index end = std::min(size.samples, kLookAheadBytes / 4);
    for (Index first = 0; first < end && wants_more(); first += kPieceWords) {
      words.add(input.peek(framer.offset() + size.header_bytes + 4 * first,
                           4 * std::min(kPieceWords, end - first)));
    }
    return wants_more();
  });
  return words;
}

void read_binary_header(const FileHeader& file, Description& description) {
  const HeaderReader header(file.bytes.data(), file.framing.layout.order);
  if (const int interval = header.get(field::kInterval); interval > 0) {
    description.interval_us = interval;
  }
  if (const double exact = header.get(field::kExactInterval);
      is_revision_2(header) && std::isnormal(exact) && exact > 0) {
    description.interval_us = exact;
  }
  description.correlated = header.get(field::kCorrelation) == kCorrelated;
  description.sweep = read_sweep(header, field::kSweep);
  description.sweep_channel = header.get(field::kSweepChannel);
  description.text = read_text_header(std::span(file.bytes).first(kTextHeaderBytes));
}

// A blank interval is not evidence, so the first that a trace states counts.
void read_first_trace_headers(ByteInput& input, TraceFramer& framer, Description& description) {
  constexpr Index kMostToConfirm = 64;
  const HeaderMark first = framer.framing().mark_at(input, framer.offset());
  look_ahead(framer, [&](const TraceSize& size) {
    const TraceInfo info = believed_info(input.peek(framer.offset(), size.header_bytes),
                                         framer.framing().layout, size.samples, first);
    if (framer.traces_passed() == 0 && info.sweep.length_ms > 0) description.sweep = info.sweep;
    if (description.interval_is_given) return false;
    if (info.interval_us == 0) {
      return !description.interval_us || framer.traces_passed() < kMostToConfirm;
    }
    if (!description.interval_us) description.interval_us = info.interval_us;
    if (!is_same_interval(*description.interval_us, info.interval_us)) {
      description.other_interval_us = info.interval_us;
    }
    return false;
  });
}

}  // namespace

SampleEncoding check_encoding(ByteInput& input, TraceFramer framer, const Bytes& file_header,
                              const ReadOptions& options, const Warn& warn) {
  SampleEncoding encoding = framer.framing().encoding;
  const std::optional<std::endian> order = given_order(options.settings, kSampleByteOrder);
  encoding.order = order.value_or(encoding.order);
  const bool is_labelled = !options.settings.has(kSampleFormat);
  const bool is_ibm = encoding.type == SampleType::ibm32 && is_labelled;
  if (!is_ibm && encoding.type != SampleType::float32) return encoding;
  const SampleWords words = first_words(input, framer, encoding);

  if (is_ibm) {
    const Index non_zero = words.non_zero_as_ibm();
    if (non_zero < 1000 || words.unnormalised() * 100 <= non_zero) return encoding;
    const std::string evidence =
        fmt::format("{} is labelled IBM, but {} of {} non-zero words are unnormalised",
                    input.name(), words.unnormalised(), non_zero);
    if (!mentions(std::span(file_header).first(kTextHeaderBytes), "IEEE") || words.are_integers() ||
        words.are_swapped()) {
      fail(ErrorCode::bad_data,
           "{0}, as in {1} samples; pass `{2}sample-format {3}` or `{2}sample-format ibm`",
           evidence, words.are_integers() ? "integer" : "IEEE", options.prefix,
           words.are_integers() ? "int32" : "ieee");
    }
    warn(evidence + " and its text header says IEEE; reading the samples as IEEE");
    return {SampleType::float32, encoding.order};
  }

  if (is_labelled && words.are_integers()) {
    fail(ErrorCode::bad_data,
         "{0} should hold IEEE samples, but most of its first {1} would be denormals and NaNs, as "
         "in integer samples; pass `{2}sample-format int32` or `{2}sample-format ieee`",
         input.name(), words.size(), options.prefix);
  }
  if (!order && words.are_swapped()) {
    const bool is_big = encoding.order == std::endian::big;
    fail(ErrorCode::bad_data,
         "{0} has {1}-endian headers, but its samples are plausible only in the other byte order; "
         "pass `{3}sample-byte-order {2}` or `{3}sample-byte-order {1}`",
         input.name(), is_big ? "big" : "little", is_big ? "little" : "big", options.prefix);
  }
  if (is_labelled && words.are_ibm()) {
    fail(ErrorCode::bad_data,
         "{0} should hold IEEE samples, but all of its first {1} are normalised IBM words, which "
         "one IEEE sample in 16 is not; pass `{2}sample-format ibm` or `{2}sample-format ieee`",
         input.name(), words.size(), options.prefix);
  }
  return encoding;
}

TraceInfo believed_info(std::span<const std::byte> header, const HeaderLayout& layout,
                        Index samples, const HeaderMark& first) {
  TraceInfo info = read_trace_header(header, layout);
  const int stated = HeaderMark::of({header.data(), layout.order}).samples;
  if (stated != 0 && stated != samples && stated != first.samples) info.interval_us = 0;
  return info;
}

Description describe(ByteInput& input, TraceFramer framer, FileHeader header,
                     const ReadOptions& options) {
  const Framing& framing = header.framing;
  const std::optional<TraceSize> first = framer.current();
  const TraceSize size = first.value_or(framing.usual);
  Description description{
      .name = input.name(),
      .format = framing.layout.is_su ? "su" : "segy",
      .sample_format = std::string(format_of(framing.encoding.type).name),
      .byte_order = framing.layout.order,
      .is_empty = !first,
      .samples = size.samples,
      .one_length = framer.has_one_size(),
      .float64 = framing.encoding.type == SampleType::float64,
      .is_pipe = !input.size(),
      .trace_layout = fmt::format("{} bytes of headers in a trace", framing.usual.header_bytes)};

  const bool salvages = options.settings.has(kSalvage);
  if (framing.declared_traces && !salvages) {
    description.likely_traces = framing.declared_traces;
  } else if (const std::optional<Index> bytes = input.size()) {
    description.likely_traces =
        std::max<Index>(*bytes - framing.first_offset - framing.trailer_bytes, 0) /
        framing.bytes(size);
  }
  if (!salvages && (framing.declared_traces || framer.has_one_size())) {
    description.traces = description.likely_traces;
  }
  if (!first) description.traces = description.likely_traces = 0;

  if (!framing.layout.is_su) read_binary_header(header, description);
  if (const std::optional<double> given = given_interval_us(options)) {
    description.interval_us = given;
    description.interval_is_given = true;
  }
  read_first_trace_headers(input, framer, description);
  if (!framing.layout.is_su) {
    description.original = std::make_shared<const FileHeader>(std::move(header));
  }
  return description;
}

}  // namespace lagwise::formats::segy
