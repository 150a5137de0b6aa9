#include <utility>

#include "core/fail.hpp"
#include "formats/file_options.hpp"
#include "formats/segy/opened_file.hpp"
#include "formats/segy/sample_evidence.hpp"
#include "formats/segy/text_header.hpp"

namespace lagwise::formats::segy {
namespace {

/// How well the start of a file reads in one byte order.
struct Reading {
  bool header_repeats = false;
  bool chain_holds = true;
  double roughness = 0;

  auto header_evidence() const { return std::pair(header_repeats, chain_holds); }
};

Reading try_order(ByteInput& input, const ReadOptions& options, std::endian order) {
  constexpr int kTraces = 64;
  constexpr Index kEnoughWords = 4096;
  const Index sample_bytes =
      cpu::bytes_of(given_sample_type(options).value_or(SampleType::float32));
  const std::optional<Index> given_samples = options.settings.integer(kSamples);

  Reading reading;
  SampleWords words(order);
  std::pair<Index, int> previous_header;
  Index offset = 0;
  for (int trace = 0; trace < kTraces && reading.chain_holds; ++trace) {
    const auto header_bytes = input.peek(offset, kTraceHeaderBytes);
    if (std::ssize(header_bytes) < kTraceHeaderBytes || offset > kLookAheadBytes) {
      reading.chain_holds = header_bytes.empty() || offset > kLookAheadBytes;
      break;
    }
    const HeaderReader header(header_bytes.data(), order);
    const Index samples = given_samples.value_or(header.get(trace_field::kSamples));
    const std::pair<Index, int> this_header(samples, header.get(trace_field::kInterval));
    if (trace == 1) reading.header_repeats = this_header == previous_header;
    previous_header = this_header;

    offset += kTraceHeaderBytes;
    const Index bytes = samples * sample_bytes;
    reading.chain_holds = samples > 0 && input.available(offset, bytes) == bytes;
    if (words.size() < kEnoughWords) {
      words.add(input.peek(offset, std::min(bytes, 4 * kLargestShortField)));
    }
    offset += bytes;
  }
  reading.roughness = words.roughness();
  return reading;
}

std::endian find_byte_order(ByteInput& input, const ReadOptions& options) {
  if (const auto given = given_order(options.settings, kByteOrder)) return *given;
  const Reading big = try_order(input, options, std::endian::big);
  const Reading little = try_order(input, options, std::endian::little);
  if (big.header_evidence() != little.header_evidence()) {
    return big.header_evidence() > little.header_evidence() ? std::endian::big
                                                            : std::endian::little;
  }
  // The user's word on the samples' order leaves them nothing to say of the headers'.
  if (!options.settings.has(kSampleByteOrder)) {
    if (is_far_smoother(big.roughness, little.roughness)) return std::endian::big;
    if (is_far_smoother(little.roughness, big.roughness)) return std::endian::little;
  }
  if (big.chain_holds) {
    fail(ErrorCode::bad_data,
         "{0} reads as SU in both byte orders; pass `{1}byte-order big` or `{1}byte-order little`",
         input.name(), options.prefix);
  }
  fail(ErrorCode::bad_data,
       "{0} is cut short or is not SU: its trace lengths fit in neither byte order; pass "
       "`{1}input-type` if it is SEG-Y or npy, and else `{1}byte-order big` or `{1}byte-order "
       "little`",
       input.name(), options.prefix);
}

void check_is_not_segy(ByteInput& input, const ReadOptions& options) {
  // An SU file starts with a trace header, which is never text.
  if (input.available(0, kFileHeaderBytes) < kFileHeaderBytes ||
      !looks_like_text(input.peek(0, kTextHeaderBytes)) ||
      !looks_like_text(input.peek(0, kTraceHeaderBytes))) {
    return;
  }
  fail(ErrorCode::bad_data,
       "{} does not look like SU: it starts with text, as SEG-Y does; pass `{}input-type segy`",
       input.name(), options.prefix);
}

}  // namespace

Framing read_su_framing(ByteInput& input, const ReadOptions& options) {
  check_is_not_segy(input, options);
  const std::endian order = find_byte_order(input, options);
  const std::optional<Index> samples = options.settings.integer(kSamples);
  return {.usual = {.samples = samples.value_or(0)},
          .lengths = samples ? Framing::Lengths::given : Framing::Lengths::chained,
          .encoding = {given_sample_type(options).value_or(SampleType::float32), order},
          .layout = {.order = order, .is_su = true}};
}

}  // namespace lagwise::formats::segy
