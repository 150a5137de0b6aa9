#include <cmath>

#include "formats/segy/history.hpp"
#include "formats/segy/opened_file.hpp"
#include "formats/segy/text_header.hpp"
#include "formats/segy/trace_header.hpp"
#include "formats/segy/user_text.hpp"
#include "formats/trace_writer.hpp"

namespace lagwise::formats::segy {
namespace {

namespace field = binary_field;

Bytes inherited_header(const FileHeader& source, std::endian order) {
  Bytes bytes = source.bytes;
  const std::endian stored = source.framing.layout.order;
  if (stored != order) swap_binary_header(bytes.data(), stored);
  return bytes;
}

Bytes new_header(const OutputDescription& output, std::endian order, int revision) {
  const Description* source = output.source;
  std::vector<std::string> cards = output.comments;
  if (cards.empty()) cards = {"WRITTEN BY LAGWISE"};
  if (source != nullptr && source->has_headers && source->format != "su") {
    cards.resize(std::min<std::size_t>(cards.size(), kOpenCards - kStationCards.size()));
    cards.insert(cards.end(), kStationCards.begin(), kStationCards.end());
  }
  Bytes bytes = make_text_header(cards, revision);
  bytes.resize(kFileHeaderBytes);
  const HeaderEditor header(bytes.data(), order);
  header.set(field::kMajorRevision, 1);
  header.set(field::kFixedLength, output.one_length ? 1 : 0);
  if (order == std::endian::little) header.set(field::kByteOrder, field::kByteOrderMark);
  if (source != nullptr) {
    write_sweep(header, field::kSweep, source->sweep);
    header.set(field::kSweepChannel, short_count(source->sweep_channel));
    if (source->correlated) header.set(field::kCorrelation, kCorrelated);
  }
  return bytes;
}

void raise_to_revision_2(const HeaderEditor& header) {
  header.clear(3261, 3300);
  header.clear(3507, 3532);
  header.set(field::kMajorRevision, 2);
  header.set(field::kMinorRevision, 0);
}

void write_lengths(const HeaderEditor& header, const OutputDescription& output) {
  const bool revision_2 = is_revision_2(header);
  if (header.get(field::kOriginalSamples) == 0 &&
      (!revision_2 || header.get(field::kLongOriginalSamples) == 0)) {
    const Index original = output.source != nullptr ? output.source->samples : output.samples;
    header.set(field::kOriginalSamples, short_count(original));
    if (revision_2) header.set(field::kLongOriginalSamples, original);
  }
  header.set(field::kSamples, short_count(output.samples));
  if (revision_2) header.set(field::kLongSamples, output.samples);
  if (output.samples > kLargestShortField) {
    header.set(field::kFixedLength, 1);
  } else if (!output.one_length && header.get(field::kFixedLength) == 1) {
    header.set(field::kFixedLength, 0);
  }
}

void write_interval(const HeaderEditor& header, double interval_us, const Description* source) {
  const bool is_resampled = source != nullptr && source->interval_us &&
                            !source->other_interval_us &&
                            !is_same_interval(*source->interval_us, interval_us);
  if (is_resampled && header.get(field::kOriginalInterval) == 0) {
    header.set(field::kOriginalInterval, short_interval(*source->interval_us));
  }
  header.set(field::kInterval, short_interval(interval_us));
  if (is_revision_2(header)) header.set(field::kExactInterval, interval_us);
}

// The vibratory codes are eight sectors of 45 degrees.
void flip_polarity(const HeaderEditor& header) {
  if (const int code = header.get(field::kImpulsePolarity); code == 1 || code == 2) {
    header.set(field::kImpulsePolarity, 3 - code);
  }
  if (const int code = header.get(field::kVibratoryPolarity); code >= 1 && code <= 8) {
    header.set(field::kVibratoryPolarity, (code + 3) % 8 + 1);
  }
}

template <class Count>
void drop_auxiliary(const HeaderEditor& header, Field<Count> data, Field<Count> auxiliary,
                    bool drops_data_channel) {
  // If the header counts any auxiliary traces, that channel is taken to be among them.
  if (drops_data_channel && header.get(auxiliary) == 0 && header.get(data) > 0) {
    header.set(data, header.get(data) - 1);
  }
  header.set(auxiliary, 0);
}

}  // namespace

Bytes make_file_header(const OutputDescription& output, SampleEncoding encoding,
                       const std::string& text_path) {
  const double interval_us = output.interval_us.value_or(0);
  const bool needs_revision_2 = output.samples > kLargestShortField ||
                                std::abs(interval_us - short_interval(interval_us)) > 1e-6;
  const FileHeader* source = file_header_of(output.source);
  Bytes bytes = source != nullptr ? inherited_header(*source, encoding.order)
                                  : new_header(output, encoding.order, needs_revision_2 ? 2 : 1);
  const HeaderEditor header(bytes.data(), encoding.order);
  if (needs_revision_2 && !is_revision_2(header)) raise_to_revision_2(header);
  if (is_revision_2(header)) header.set(field::kByteOrder, field::kByteOrderMark);

  write_lengths(header, output);
  if (output.interval_us) write_interval(header, interval_us, output.source);
  header.set(field::kFormat, format_of(encoding.type).segy_code);
  if (output.correlated) {
    header.set(field::kCorrelation, *output.correlated ? kCorrelated : kUncorrelated);
  }
  if (output.sweep) write_sweep(header, field::kSweep, *output.sweep);
  if (output.flips_polarity) flip_polarity(header);
  if (output.drops_auxiliary) {
    if (is_revision_2(header)) {
      drop_auxiliary(header, field::kLongDataTraces, field::kLongAuxiliaryTraces,
                     output.drops_data_channel);
    }
    drop_auxiliary(header, field::kDataTraces, field::kAuxiliaryTraces, output.drops_data_channel);
    header.set(field::kSweepChannel, 0);
  }
  if (output.stacked != 1) {
    const Index summed = std::max<Index>(header.get(field::kVerticalSum), 1) * output.stacked;
    header.set(field::kVerticalSum, std::min<Index>(summed, INT16_MAX));
  }
  if (!text_path.empty()) {
    const std::span text = std::span(bytes).first(kTextHeaderBytes);
    add_history(bytes, encoding.order, put_user_text({text, is_ebcdic(text)}, text_path));
  }
  add_history(bytes, encoding.order, output.history);
  return bytes;
}

}  // namespace lagwise::formats::segy
