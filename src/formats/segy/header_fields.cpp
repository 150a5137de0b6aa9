#include "formats/segy/header_fields.hpp"

#include <cmath>
#include <initializer_list>

namespace lagwise::formats::segy {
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

constexpr std::array kSweepMembers = {&SweepFields::start_hz,       &SweepFields::end_hz,
                                      &SweepFields::length_ms,      &SweepFields::law,
                                      &SweepFields::start_taper_ms, &SweepFields::end_taper_ms,
                                      &SweepFields::taper_shape};

// The four flags of a layout take the bits below these.
constexpr int kLayoutMark = 0x5900;

}  // namespace

SweepFields read_sweep(const HeaderReader& header, const SweepPositions& positions) {
  SweepFields sweep;
  for (std::size_t i = 0; i < positions.size(); ++i) {
    sweep.*kSweepMembers[i] = header.get(Field<std::uint16_t>{positions[i]});
  }
  return sweep;
}

void write_sweep(const HeaderEditor& header, const SweepPositions& positions,
                 const SweepFields& sweep) {
  for (std::size_t i = 0; i < positions.size(); ++i) {
    header.set(Field<std::uint16_t>{positions[i]}, short_count(sweep.*kSweepMembers[i]));
  }
}

bool is_revision_2(const HeaderReader& file_header) {
  return file_header.get(binary_field::kMajorRevision) == 2;
}

std::uint16_t short_count(Index count) {
  return count >= 0 && count <= kLargestShortField ? count : 0;
}

std::uint16_t short_interval(double interval_us) {
  return short_count(std::llround(std::min(interval_us, 1e9)));
}

int HeaderLayout::code() const {
  return kLayoutMark + (order == std::endian::little ? 1 : 0) + (is_su ? 2 : 0) +
         (is_revision_2 ? 4 : 0) + (has_stations ? 8 : 0);
}

std::optional<HeaderLayout> HeaderLayout::from_code(int code) {
  if ((code & ~15) != kLayoutMark) return std::nullopt;
  return HeaderLayout{(code & 1) != 0 ? std::endian::little : std::endian::big, (code & 2) != 0,
                      (code & 4) != 0, (code & 8) != 0};
}

void swap_binary_header(std::byte* file_header, std::endian order) {
  const HeaderReader header(file_header, order);
  swap_fields(file_header, {{3201, 3212, 4}, {3213, 3260, 2}, {3503, 3506, 2}});
  if (is_revision_2(header) ||
      header.get(binary_field::kByteOrder) == binary_field::kByteOrderMark) {
    swap_fields(file_header, {{3297, 3300, 4}});
  }
  if (!is_revision_2(header)) return;
  // Revision 2.0 counts the extra headers in a word, which 2.1 split into two shorts.
  const bool counts_in_word = header.get(binary_field::kMinorRevision) == 0 &&
                              header.get(binary_field::kLongExtraHeaders) <= kLargestShortField;
  swap_fields(file_header, {{3261, 3272, 4},
                            {3273, 3288, 8},
                            {3289, 3296, 4},
                            {3507, 3510, counts_in_word ? 4 : 2},
                            {3511, 3512, 2},
                            {3513, 3528, 8},
                            {3529, 3532, 4}});
}

void swap_trace_header(std::span<std::byte> header, const HeaderLayout& layout) {
  swap_fields(header.data(),
              {{1, 28, 4}, {29, 36, 2}, {37, 68, 4}, {69, 72, 2}, {73, 88, 4}, {89, 180, 2}});
  if (layout.is_su) return swap_fields(header.data(), {{181, 208, 4}, {209, 240, 2}});
  swap_fields(header.data(), {{181, 200, 4},
                              {201, 204, 2},
                              {205, 208, 4},
                              {209, 218, 2},
                              {219, 222, layout.is_revision_2 ? 2 : 4},
                              {223, 224, 2},
                              {225, 228, 4},
                              {229, 232, 2}});
  if (layout.has_stations) swap_fields(header.data(), {{233, 240, 4}});
  if (std::ssize(header) < 2 * kTraceHeaderBytes) return;
  // Only the first extra header has a standard layout.
  swap_fields(
      header.data() + kTraceHeaderBytes,
      {{1, 136, 8}, {137, 144, 4}, {145, 152, 8}, {153, 156, 4}, {157, 160, 2}, {161, 176, 8}});
}

}  // namespace lagwise::formats::segy
