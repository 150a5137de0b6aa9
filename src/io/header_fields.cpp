#include "io/header_fields.hpp"

#include <initializer_list>

namespace lagwise::io {
namespace {

/// The positions from `first` to `last` hold fields of `width` bytes.
struct FieldRun {
  int first;
  int last;
  int width;
};

void swap_fields(std::byte* header, std::initializer_list<FieldRun> runs) {
  for (const auto [first, last, width] : runs) {
    for (int at = first - 1; at < last; at += width) std::reverse(header + at, header + at + width);
  }
}

void swap_shared_trace_fields(std::byte* header) {
  swap_fields(header,
              {{1, 28, 4}, {29, 36, 2}, {37, 68, 4}, {69, 72, 2}, {73, 88, 4}, {89, 180, 2}});
}

}  // namespace

SweepFields SweepFields::read(const HeaderReader& header, const Positions& positions) {
  SweepFields sweep;
  for (int i = 0; i < kCount; ++i) sweep.values[i] = header.get(Field<std::uint16_t>{positions[i]});
  return sweep;
}

void SweepFields::write(const HeaderEditor& header, const Positions& positions) const {
  for (int i = 0; i < kCount; ++i) {
    if (is_complete || values[i] != 0) header.set(Field<std::uint16_t>{positions[i]}, values[i]);
  }
}

TraceKind kind_of(const HeaderReader& trace) {
  const int code = trace.get(trace_field::kKind);
  if (code == 0 || code == 1 || (code >= 11 && code <= 17)) return TraceKind::data;
  return code == 2 || code == 3 ? TraceKind::dead : TraceKind::auxiliary;
}

bool is_revision_2(const HeaderReader& file_header) {
  return file_header.get(binary_field::kMajorRevision) == 2;
}

void swap_binary_header(std::byte* file_header, bool revision_2) {
  swap_fields(file_header, {{3201, 3212, 4}, {3213, 3260, 2}, {3503, 3506, 2}});
  if (!revision_2) return;
  swap_fields(file_header, {{3261, 3272, 4},
                            {3273, 3288, 8},
                            {3289, 3300, 4},
                            {3507, 3512, 2},
                            {3513, 3528, 8},
                            {3529, 3532, 4}});
}

void swap_segy_trace_header(std::byte* header, Index header_bytes) {
  swap_shared_trace_fields(header);
  swap_fields(header, {{181, 200, 4},
                       {201, 204, 2},
                       {205, 208, 4},
                       {209, 218, 2},
                       {219, 222, 4},
                       {223, 224, 2},
                       {225, 228, 4},
                       {229, 232, 2}});
  if (header_bytes == kTraceHeaderBytes) return;
  // Only the first extra header has a standard layout.
  swap_fields(
      header + kTraceHeaderBytes,
      {{1, 136, 8}, {137, 144, 4}, {145, 152, 8}, {153, 156, 4}, {157, 160, 2}, {161, 176, 8}});
}

void swap_su_trace_header(std::byte* header) {
  swap_shared_trace_fields(header);
  swap_fields(header, {{181, 208, 4}, {209, 240, 2}});
}

}  // namespace lagwise::io
