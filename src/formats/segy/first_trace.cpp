#include "formats/segy/first_trace.hpp"

#include "core/fail.hpp"
#include "formats/segy/text_header.hpp"

namespace lagwise::formats::segy {
namespace {

namespace field = binary_field;

Index after_texts(Index count) { return kFileHeaderBytes + count * kTextHeaderBytes; }

/// Before revision 1 the count's bytes were unassigned, and may hold anything.
bool defines_count(const HeaderReader& header) {
  return header.get(field::kMajorRevision) == 1 || is_revision_2(header);
}

std::optional<Index> count_to_end_text(ByteInput& input) {
  for (Index count = 1; count <= kMostTextBlocks; ++count) {
    const auto text = input.peek(after_texts(count - 1), kTextHeaderBytes);
    if (mentions(text, kEndText)) return count;
    if (text.empty()) break;
  }
  return std::nullopt;
}

Index stated_offset(ByteInput& input, const HeaderReader& header) {
  if (const std::uint64_t offset = is_revision_2(header) ? header.get(field::kFirstTraceOffset) : 0;
      offset != 0) {
    check_limit(input, "bytes before the first trace", offset, after_texts(kMostTextBlocks));
    if (offset >= kFileHeaderBytes) return static_cast<Index>(offset);
    fail(ErrorCode::bad_data,
         "{}: the first trace is said to start at byte {}, inside the file's header; correct "
         "bytes 3521-3528",
         input.name(), offset);
  }
  std::optional<Index> count = header.get(field::kExtendedTexts);
  if (count == -1) count = count_to_end_text(input);
  if (!defines_count(header)) {
    const bool is_possible = count && *count > 0 && *count <= kMostTextBlocks &&
                             input.available(after_texts(*count) - 1, 1) == 1;
    return after_texts(is_possible ? *count : 0);
  }
  if (!count) {
    fail(ErrorCode::bad_data,
         "{}: the count of extended text headers is -1, but no ((SEG: EndText)) closes them; "
         "correct bytes 3505-3506",
         input.name());
  }
  check_limit(input, "extended text headers", std::max<Index>(*count, 0), kMostTextBlocks);
  return after_texts(std::max<Index>(*count, 0));
}

/// Whether traces of the usual size fill the file from `offset`.
bool fits(ByteInput& input, const Framing& framing, Index offset) {
  const Index size = input.size() ? *input.size() : input.available(0, kLookAheadBytes);
  const Index bytes = size - offset - framing.trailer_bytes;
  return bytes >= 0 && bytes % framing.bytes(framing.usual) == 0;
}

// For traces whose headers are too blank to show where they start.
Index judge_by_content(ByteInput& input, const HeaderReader& header, const Framing& framing,
                       Index stated) {
  // A block that is text even where a trace's header has its length is no trace.
  Index offset = stated;
  for (; offset < after_texts(kMostTextBlocks); offset += kTextHeaderBytes) {
    const auto block = input.peek(offset, kTextHeaderBytes);
    if (std::ssize(block) < kTextHeaderBytes || !is_all_text(block.first(2 * kTraceHeaderBytes)) ||
        !looks_like_text(block) || framing.starts_chain(input, offset)) {
      break;
    }
  }
  if (offset != stated && (framing.starts_chain(input, offset) || fits(input, framing, offset))) {
    return offset;
  }

  // Otherwise the traces start where it is stated, or at the first block that is not text.
  for (offset = kFileHeaderBytes; offset + kTextHeaderBytes <= stated; offset += kTextHeaderBytes) {
    const auto block = input.peek(offset, kTextHeaderBytes);
    const bool is_empty = std::ranges::count(block, std::byte{}) == kTextHeaderBytes;
    if (!looks_like_text(block) && !(is_empty && defines_count(header))) break;
  }
  if (offset + kTextHeaderBytes > stated) return stated;
  const bool fits_with = fits(input, framing, stated);
  if (fits_with != fits(input, framing, offset)) return fits_with ? stated : offset;
  if (!defines_count(header) && offset == kFileHeaderBytes) return offset;
  if (!fits_with || framing.mark_at(input, offset) != framing.mark_at(input, stated)) return stated;
  fail(ErrorCode::bad_data,
       "{}: the last {} bytes of the extended text headers are not text, and could as well be "
       "traces; "
       "correct bytes 3505-3506, and if they are not traces, remove them",
       input.name(), stated - offset);
}

}  // namespace

void check_limit(const ByteInput& input, const char* what, std::uint64_t claimed, Index limit) {
  if (claimed <= static_cast<std::uint64_t>(limit)) return;
  fail(ErrorCode::limit_exceeded,
       "{}: the binary header claims {} {}, and the limit is {}; check that it is SEG-Y",
       input.name(), claimed, what, limit);
}

Index find_first_trace(ByteInput& input, const HeaderEditor& header, const Framing& framing,
                       const Warn& warn) {
  const Index stated = stated_offset(input, header);
  if (input.available(0, stated) < stated) return stated;
  Index found = kFileHeaderBytes;
  while (found < stated && !framing.starts_chain(input, found)) found += kTextHeaderBytes;
  if (found >= stated) {
    found = framing.starts_chain(input, stated) ? stated
                                                : judge_by_content(input, header, framing, stated);
  }

  if (found != stated || found == kFileHeaderBytes) {
    header.set(field::kExtendedTexts, (found - kFileHeaderBytes) / kTextHeaderBytes);
  }
  if (found == stated) return found;
  if (is_revision_2(header) && header.get(field::kFirstTraceOffset) != 0) {
    header.set(field::kFirstTraceOffset, found);
  }
  if (defines_count(header)) {
    warn(
        fmt::format("{}: the binary header puts {} bytes before the first trace, but there are {}; "
                    "reading from there",
                    input.name(), stated, found));
  }
  return found;
}

}  // namespace lagwise::formats::segy
