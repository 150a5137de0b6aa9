#include <cstdlib>
#include <utility>

#include "core/fail.hpp"
#include "io/file_description.hpp"
#include "io/text_header.hpp"

namespace lagwise::io {
namespace {

/// How well the start of a file reads in one byte order.
struct Reading {
  bool header_repeats = false;
  bool chain_holds = true;
  /// The mean step between the exponents of neighbouring samples. It is a few in real signals, and
  /// about 85 when the exponent's bits come from the other end of the word.
  double roughness = 0;

  auto header_evidence() const { return std::pair(header_repeats, chain_holds); }
};

Reading try_order(ByteInput& input, const ReadOptions& options, std::endian order) {
  constexpr int kTraces = 64;
  constexpr Index kWordsOfEach = kLargestShortField;
  constexpr int kAbnormalStep = 64;  // what a denormal, an infinity or a NaN counts as
  const Index sample_bytes = cpu::bytes_of(options.sample_type.value_or(SampleType::float32));

  Reading reading;
  std::pair<Index, int> previous_header;
  std::optional<int> previous_exponent;
  Index steps = 0;
  Index words = 0;
  Index offset = 0;
  for (int trace = 0; trace < kTraces && reading.chain_holds; ++trace) {
    const auto header_bytes = input.peek(offset, kTraceHeaderBytes);
    if (std::ssize(header_bytes) < kTraceHeaderBytes || offset > kLookAheadBytes) {
      reading.chain_holds = header_bytes.empty() || offset > kLookAheadBytes;
      break;
    }
    const HeaderReader header(header_bytes.data(), order);
    const Index samples = options.samples.value_or(header.get(trace_field::kSamples));
    const std::pair<Index, int> this_header(samples, header.get(trace_field::kInterval));
    if (trace == 1) reading.header_repeats = this_header == previous_header;
    previous_header = this_header;

    offset += kTraceHeaderBytes;
    const Index bytes = samples * sample_bytes;
    reading.chain_holds = samples > 0 && input.available(offset, bytes) == bytes;
    const auto data = input.peek(offset, std::min(bytes, 4 * kWordsOfEach));
    for (int position = 1; position + 3 <= std::ssize(data); position += 4) {
      const std::uint32_t word =
          HeaderReader(data.data(), order).get(Field<std::uint32_t>{position});
      if (word << 1 == 0) continue;
      const int exponent = static_cast<int>(word >> 23 & 0xFF);
      const bool abnormal = exponent == 0 || exponent == 0xFF;
      steps += abnormal ? kAbnormalStep : std::abs(exponent - previous_exponent.value_or(exponent));
      if (!abnormal) previous_exponent = exponent;
      ++words;
    }
    offset += bytes;
  }
  reading.roughness = static_cast<double>(steps) / std::max<Index>(words, 1);
  return reading;
}

std::endian find_byte_order(ByteInput& input, const ReadOptions& options) {
  if (options.order) return *options.order;
  const Reading big = try_order(input, options, std::endian::big);
  const Reading little = try_order(input, options, std::endian::little);
  if (big.header_evidence() != little.header_evidence()) {
    return big.header_evidence() > little.header_evidence() ? std::endian::big
                                                            : std::endian::little;
  }
  const auto is_far_smoother = [](const Reading& one, const Reading& other) {
    return 2 * one.roughness + 8 < other.roughness;
  };
  if (is_far_smoother(big, little)) return std::endian::big;
  if (is_far_smoother(little, big)) return std::endian::little;
  if (big.chain_holds) {
    fail(ErrorCode::bad_data,
         "{0} reads as SU in both byte orders; pass {1}byte-order big or {1}byte-order little",
         input.name(), options.flag_prefix);
  }
  fail(ErrorCode::bad_data,
       "{0} is cut short or is not SU: its trace lengths fit in neither byte order; pass "
       "{1}input-type if it is SEG-Y or npy, and else {1}byte-order big or {1}byte-order little",
       input.name(), options.flag_prefix);
}

void check_is_not_segy(ByteInput& input, const ReadOptions& options) {
  // An SU file starts with a trace header, which is never text.
  if (input.available(0, kFileHeaderBytes) < kFileHeaderBytes ||
      !looks_like_text(input.peek(0, kTextHeaderBytes)) ||
      !looks_like_text(input.peek(0, kTraceHeaderBytes))) {
    return;
  }
  fail(ErrorCode::bad_data,
       "{} does not look like SU: it starts with text, as SEG-Y does; pass {}input-type segy",
       input.name(), options.flag_prefix);
}

}  // namespace

FileDescription describe_su(ByteInput& input, const ReadOptions& options) {
  check_is_not_segy(input, options);
  FileDescription file{.type = FileType::su};
  Framing& framing = file.framing;
  framing.encoding = {options.sample_type.value_or(SampleType::float32),
                      find_byte_order(input, options)};
  framing.usual = {kTraceHeaderBytes, options.samples.value_or(0)};
  framing.lengths = options.samples ? Framing::Lengths::fixed : Framing::Lengths::chained;
  framing.advice = fmt::format(
      "; if its headers are wrong, pass {0}samples or {0}byte-order, and if it is not SU, "
      "{0}input-type",
      options.flag_prefix);
  return file;
}

}  // namespace lagwise::io
