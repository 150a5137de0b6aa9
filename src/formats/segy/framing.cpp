#include "formats/segy/framing.hpp"

#include "formats/segy/text_header.hpp"

namespace lagwise::formats::segy {

TraceSize Framing::stated_size(ByteInput& input, Index offset) const {
  TraceSize size{usual.header_bytes, 0};
  const Index known_bytes = std::min(size.header_bytes, 2 * kTraceHeaderBytes);
  const auto bytes = input.peek(offset, known_bytes);
  if (std::ssize(bytes) < known_bytes) return size;
  const HeaderReader header(bytes.data(), layout.order);
  size.samples = header.get(trace_field::kSamples);
  if (known_bytes == kTraceHeaderBytes) return size;

  const Index long_samples = header.get(trace_field::kLongSamples);
  if (long_samples > 0 && long_samples <= kMostSamples) size.samples = long_samples;
  if (const Index extra = header.get(trace_field::kExtraHeaders); extra > 0) {
    size.header_bytes = std::min(size.header_bytes, (1 + extra) * kTraceHeaderBytes);
  }
  return size;
}

HeaderMark Framing::mark_at(ByteInput& input, Index offset) const {
  const auto bytes = input.peek(offset, kTraceHeaderBytes);
  if (std::ssize(bytes) < kTraceHeaderBytes) return {};
  return HeaderMark::of({bytes.data(), layout.order});
}

std::optional<Index> Framing::find_header(ByteInput& input, const HeaderMark& mark,
                                          detail::IndexRange offsets) const {
  constexpr Index kStepBytes = 64 << 10;
  constexpr Index kMarkEnd = trace_field::kInterval.position + 1;
  for (Index offset = offsets.begin; offset < offsets.end; offset += kStepBytes) {
    const auto bytes = input.peek(offset, kStepBytes + kMarkEnd - 1);
    if (bytes.empty()) break;
    for (Index at = 0; at + kMarkEnd <= std::ssize(bytes); ++at) {
      if (HeaderMark::of({&bytes[at], layout.order}) == mark) return offset + at;
    }
  }
  return std::nullopt;
}

bool Framing::starts_chain(ByteInput& input, Index offset) const {
  const HeaderMark mark = mark_at(input, offset);
  const bool has_usual_length = mark.samples != 0 && mark.samples == usual.samples;
  if (!mark.is_complete() && !has_usual_length) return false;
  if (is_all_text(input.peek(offset + trace_field::kSamples.position - 1, 4)) &&
      looks_like_text(input.peek(offset, kTraceHeaderBytes))) {
    return false;
  }
  for (const TraceSize& size : {usual, stated_size(input, offset)}) {
    if (size.samples == 0 || bytes(size) > kLookAheadBytes) continue;
    const Index next = offset + bytes(size);
    const HeaderMark following = mark_at(input, next);
    const bool own_length = size.samples == mark.samples;
    if (following == mark || (own_length && following.is_complete() &&
                              following.interval_us == mark.interval_us && has_usual_length)) {
      return true;
    }
    if (own_length && input.available(next + trailer_bytes - 1, 2) == 1) return true;
  }
  return false;
}

}  // namespace lagwise::formats::segy
