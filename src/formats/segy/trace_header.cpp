#include "formats/segy/trace_header.hpp"

#include <cmath>

#include "formats/segy/header_time.hpp"

namespace lagwise::formats::segy {
namespace {

namespace field = trace_field;
using Fit = ScaledFields::Fit;

// What a TraceInfo holds comes first in each. The rest only share the scalar.
constexpr int kElevationPositions[] = {41, 45, 49, 53, 57, 61, 65};
constexpr int kCoordinatePositions[] = {73, 77, 81, 85, 181, 185};
constexpr int kTimePositions[] = {109, 95, 97, 99, 101, 103, 105, 107, 111, 113};
constexpr int kStationPositions[] = {189, 193, 233, 197};

constexpr ScaledFields kElevations{69, 4, kElevationPositions};
constexpr ScaledFields kStations{201, 4, kStationPositions};
constexpr ScaledFields kOffset{0, 4, {&field::kOffset.position, 1}};
constexpr ScaledFields kSourcePoint{0, 4, {&field::kSourcePoint.position, 1}};
constexpr Field<std::int16_t> kSourceIndex{171};
constexpr Field<std::int16_t> kReceiverIndex{173};
constexpr Field<std::int32_t> kStationNanoseconds{237};

ScaledFields coordinates_of(const HeaderLayout& layout) {
  return {71, 4, std::span(kCoordinatePositions).first(layout.is_su ? 4 : 6)};
}

ScaledFields times_of(const HeaderLayout& layout) {
  return {layout.is_su ? 0 : 215, 2, kTimePositions};
}

bool has_extension(std::span<const std::byte> header) {
  return std::ssize(header) >= 2 * kTraceHeaderBytes;
}

/// Calls `visit(field, value)` for each double of revision 2's extra header. 0 there is unset.
template <class Info, class Visit>
void for_exact_fields(Info& info, const Visit& visit) {
  const auto at = [](int position) { return Field<double>{240 + position}; };
  visit(at(33), info.receiver.elevation);
  visit(at(49), info.source.elevation);
  visit(at(97), info.source.x);
  visit(at(105), info.source.y);
  visit(at(113), info.receiver.x);
  visit(at(121), info.receiver.y);
  visit(at(129), info.offset);
  visit(field::kExactInterval, info.interval_us);
}

std::optional<Field<std::int32_t>> nanoseconds_field(std::span<const std::byte> header,
                                                     const HeaderLayout& layout) {
  if (has_extension(header)) return field::kNanoseconds;
  return layout.has_stations ? std::optional(kStationNanoseconds) : std::nullopt;
}

// SU's f1 is the time of the first sample in seconds, which refines the whole milliseconds.
std::optional<double> exact_su_delay(const HeaderReader& header, double rounded_ms) {
  const double delay_ms = std::rint(header.get(field::kSuFirstTime) * 1e6) / 1e3;
  const bool agrees = delay_ms != 0 && std::abs(delay_ms - rounded_ms) <= 0.501;
  return agrees ? std::optional(delay_ms) : std::nullopt;
}

/// Fills `header` with what the output's layout can hold of the original.
void start_header(const OriginalHeader& original, const HeaderLayout& from,
                  std::span<std::byte> header, const HeaderLayout& to) {
  const std::size_t kept = std::min(original.bytes.size(), header.size());
  std::fill(std::copy_n(original.bytes.begin(), kept, header.begin()), header.end(), std::byte{});
  if (from.order != to.order) swap_trace_header(header, from);
  if (from.is_su != to.is_su) {
    HeaderEditor(header.data(), to.order).clear(field::kFirstUnshared, kTraceHeaderBytes);
  }
}

void start_blank_header(Index number, std::span<std::byte> header, std::endian order) {
  std::ranges::fill(header, std::byte{});
  const HeaderEditor editor(header.data(), order);
  editor.set(field::kNumberInLine, static_cast<std::int32_t>(number));
  editor.set(field::kNumberInFile, static_cast<std::int32_t>(number));
}

/// Writes the fields in which `wanted` differs from what the header says.
class HeaderUpdate {
 public:
  HeaderUpdate(std::span<std::byte> bytes, const HeaderLayout& layout, const TraceInfo& wanted)
      : bytes_(bytes),
        header_(bytes.data(), layout.order),
        layout_(layout),
        said_(read_trace_header(bytes, layout)),
        wanted_(wanted) {}

  const Misfit& misfit() const { return misfit_; }

  void write_plain_fields() const {
    header_.set(field::kRecord, wanted_.record);
    header_.set(field::kChannel, wanted_.channel);
    header_.set(field::kCode, wanted_.code);
    if (wanted_.fold != said_.fold) {
      header_.set(field::kVerticalSum, std::min(wanted_.fold, INT16_MAX));
    }
    if (wanted_.correlated && wanted_.correlated != said_.correlated) {
      header_.set(field::kCorrelation, *wanted_.correlated ? kCorrelated : kUncorrelated);
    }
    if (wanted_.sweep != said_.sweep) write_sweep(header_, field::kSweep, wanted_.sweep);
    if (wanted_.interval_us != said_.interval_us) {
      header_.set(field::kInterval, short_interval(wanted_.interval_us));
    }
    if (wanted_.start && wanted_.start != said_.start) {
      const std::int32_t nanoseconds = write_time(header_, *wanted_.start);
      if (const auto place = nanoseconds_field(bytes_, layout_)) header_.set(*place, nanoseconds);
    }
  }

  void write_geometry() {
    const Station& source = wanted_.source;
    const Station& receiver = wanted_.receiver;
    if (source != said_.source || receiver != said_.receiver) {
      write(coordinates_of(layout_), {source.x, source.y, receiver.x, receiver.y}, "coordinates");
      write(kElevations, {receiver.elevation, source.elevation}, "elevations");
      write_stations();
    }
    if (wanted_.offset != said_.offset) write(kOffset, {wanted_.offset}, "offset");
    if (!has_extension(bytes_)) return;
    for_exact_fields(wanted_, [&](Field<double> exact, double value) {
      if (std::isnormal(header_.get(exact))) header_.set(exact, value);
    });
  }

  /// `others` are the header's times in milliseconds, if it has lost their scalar.
  void write_delay(const std::optional<ScaledFields::Values>& others) {
    if (!others && wanted_.delay_ms == said_.delay_ms) return;
    const ScaledFields times = times_of(layout_);
    const bool had_f1 = layout_.is_su && exact_su_delay(header_, times.read(header_, 0));
    ScaledFields::Values values = others ? *others : times.read_all(header_);
    values[0] = wanted_.delay_ms;
    const Fit fit = times.write(header_, values);
    if (fit > misfit_.fit) misfit_ = {fit, "times"};
    if (had_f1 || (layout_.is_su && fit == Fit::rounded)) {
      header_.set(field::kSuFirstTime, static_cast<float>(wanted_.delay_ms / 1000));
    }
  }

 private:
  void write_stations() {
    const Station& source = wanted_.source;
    const Station& receiver = wanted_.receiver;
    const Fit fit = source.point == said_.source.point
                        ? Fit::exact
                        : write(kSourcePoint, {source.point}, "source points");
    if (layout_.has_stations) {
      write(kStations, {receiver.line, receiver.point, source.line, source.point}, "stations");
      header_.set(kSourceIndex, source.index);
      header_.set(kReceiverIndex, receiver.index);
    } else if (fit > misfit_.fit) {
      misfit_ = {fit, "source points"};
    }
  }

  /// Replaces the first of these fields. Lengths are rounded without a word.
  Fit write(const ScaledFields& fields, std::initializer_list<double> first, const char* what) {
    ScaledFields::Values values = fields.read_all(header_);
    if (std::equal(first.begin(), first.end(), values.begin())) return Fit::exact;
    std::ranges::copy(first, values.begin());
    const Fit fit = fields.write(header_, values);
    if (fit == Fit::out_of_range) misfit_ = {fit, what};
    return fit;
  }

  std::span<std::byte> bytes_;
  HeaderEditor header_;
  HeaderLayout layout_;
  TraceInfo said_;
  const TraceInfo& wanted_;
  Misfit misfit_;
};

}  // namespace

TraceInfo read_trace_header(std::span<const std::byte> bytes, const HeaderLayout& layout) {
  const HeaderReader header(bytes.data(), layout.order);
  const ScaledFields coordinates = coordinates_of(layout);
  TraceInfo info{.record = header.get(field::kRecord),
                 .channel = header.get(field::kChannel),
                 .code = header.get(field::kCode),
                 .source = {.point = kSourcePoint.read(header, 0),
                            .x = coordinates.read(header, 0),
                            .y = coordinates.read(header, 1),
                            .elevation = kElevations.read(header, 1)},
                 .receiver = {.x = coordinates.read(header, 2),
                              .y = coordinates.read(header, 3),
                              .elevation = kElevations.read(header, 0)},
                 .offset = kOffset.read(header, 0),
                 .start = read_time(header),
                 .interval_us = static_cast<double>(header.get(field::kInterval)),
                 .delay_ms = times_of(layout).read(header, 0),
                 .sweep = read_sweep(header, field::kSweep),
                 .fold = std::max<int>(header.get(field::kVerticalSum), 0)};
  if (const int word = header.get(field::kCorrelation);
      word == kCorrelated || word == kUncorrelated) {
    info.correlated = word == kCorrelated;
  }
  if (layout.is_su) info.delay_ms = exact_su_delay(header, info.delay_ms).value_or(info.delay_ms);
  if (layout.has_stations) {
    info.receiver.line = kStations.read(header, 0);
    info.receiver.point = kStations.read(header, 1);
    info.receiver.index = header.get(kReceiverIndex);
    info.source.line = kStations.read(header, 2);
    info.source.index = header.get(kSourceIndex);
    // Another program may have renumbered the source points since.
    const double point = kStations.read(header, 3);
    if (std::abs(point - info.source.point) <= 0.5) info.source.point = point;
  }
  if (has_extension(bytes)) {
    for_exact_fields(info, [&](Field<double> exact, double& value) {
      if (std::isnormal(header.get(exact))) value = header.get(exact);
    });
    if (info.interval_us < 0) info.interval_us = header.get(field::kInterval);
  }
  if (const auto place = nanoseconds_field(bytes, layout); place && info.start) {
    *info.start += std::chrono::nanoseconds(header.get(*place));
  }
  return info;
}

Misfit write_trace_header(const TraceInfo& info, const OriginalHeader* original, Index number,
                          std::span<std::byte> header, const HeaderLayout& layout) {
  const std::optional<HeaderLayout> from =
      original != nullptr ? HeaderLayout::from_code(original->layout) : std::nullopt;
  HeaderLayout own = layout;
  std::optional<ScaledFields::Values> unscaled_times;
  if (from) {
    start_header(*original, *from, header, layout);
    own.has_stations &= from->has_stations;
    if (layout.is_su && !from->is_su) {
      unscaled_times = times_of(*from).read_all({original->bytes.data(), from->order});
    }
  } else {
    start_blank_header(number, header, layout.order);
  }
  HeaderUpdate update(header, own, info);
  update.write_plain_fields();
  update.write_geometry();
  update.write_delay(unscaled_times);
  return update.misfit();
}

}  // namespace lagwise::formats::segy
