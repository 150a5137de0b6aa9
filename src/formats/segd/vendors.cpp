#include "formats/segd/vendors.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "formats/recorders/clock.hpp"
#include "formats/recorders/recorder_source.hpp"

namespace lagwise::formats::segd {
namespace {

constexpr int kSercel = 13;
constexpr int kFairfield = 20;
constexpr int kSmartSolo = 61;

/// The most that a descriptor's decimal count holds.
constexpr Index kMostChannels = 9999;

int natural(Fields header, Index position) {
  return static_cast<int>(std::max<Index>(header.signed_number(position, 4), 0));
}

/// Three integers that each count parts of a metre.
void place_scaled(Station& station, Fields header, Index position, double parts, double up) {
  const auto at = [&](Index i) { return header.signed_number(position + 4 * i, 4) / parts; };
  place(station, at(0), at(1), up * at(2));
}

void apply_sercel(Fields extended, Record& record) {
  // Other models lay the header out in other ways, and then it does not hold the interval here.
  const Index interval_us = extended.number(5, 4);
  if (interval_us != 0 && std::ranges::count(record.sets, static_cast<double>(interval_us),
                                             &ChannelSet::interval_us) == 0) {
    return;
  }
  if (const int process = natural(extended, 141); process >= 1 && process <= 4) {
    record.correlated = process >= 3;
  }
  record.fold = natural(extended, 401);
  record.sweep.length_ms = natural(extended, 505);
  if (!record.source.has_coordinates()) {
    place(record.source, extended.float64(573), extended.float64(581), extended.float32(589));
  }
  const std::optional<Time> time_break = time_of_gps_us(extended.signed_number(877, 8));
  if (time_break && record.revision < 3) record.time_zero = time_break;
  for (ChannelSet& set : record.sets) {
    if (set.start_us == 0) set.start_us = 1000.0 * natural(extended, 81);  // the refraction delay
  }
}

void apply_fairfield(Fields extended, Record& record) {
  record.gather = extended.byte(48) == 1 ? Gather::continuous : Gather::receiver;
  record.serial_number = extended.number(5, 4);
  // A descriptor counts one slice where the components take turns, and cannot count a long file's.
  const Index slices = extended.number(49, 4);
  for (ChannelSet& set : record.sets) {
    if (slices > 0 && (set.channels <= 1 || slices > kMostChannels)) set.channels = slices;
  }
}

void apply_smartsolo(const VendorHeaders& headers, Record& record) {
  const int gather = headers.general.byte(24) & 15;
  if (gather == 0) place_scaled(record.source, headers.external, 9, 100, 1);
  if (gather == 1) record.gather = Gather::receiver;
  if (gather == 2) record.gather = Gather::continuous;
  if (const Index traces = headers.extended.number(9, 4);
      record.sets.size() == 1 && traces > kMostChannels) {
    record.sets.front().channels = traces;
  }
}

void apply_fairfield_extensions(const Record& record, const TraceHeader& header, TraceInfo& info) {
  // Final positions follow planned ones. The third figure is a depth.
  const auto locate = [](Station& station, Fields block) {
    place_scaled(station, block, 18, 10, -1);
    if (!station.has_coordinates()) place_scaled(station, block.part(10, 8), 1, 10, 0);
  };
  locate(info.receiver, header.extension(5));
  info.start = time_of_unix_us(header.extension(3).signed_number(1, 8));
  if (record.gather == Gather::continuous) return;
  const Fields shot = header.extension(2);
  info.source = {.line = static_cast<double>(shot.signed_number(1, 4)),
                 .point = static_cast<double>(shot.signed_number(5, 4)),
                 .index = shot.byte(9)};
  locate(info.source, shot);
  if (const int number = natural(header.extension(4), 13); number > 0) info.record = number;
  info.delay_ms -= natural(header.extension(4), 1);  // the guard band before the shot
}

void apply_smartsolo_extensions(const Record& record, const TraceHeader& header, TraceInfo& info) {
  place_scaled(info.receiver, header.extension(3), 1, 100, 1);
  const std::optional<Time> stamp = time_of_gps_us(header.extension(2).signed_number(1, 8));
  if (stamp || record.gather != Gather::shot) info.start = stamp;
}

}  // namespace

std::string maker_name(int maker) {
  constexpr std::pair<int, std::string_view> kMakers[] = {
      {9, "Geospace"}, {kSercel, "Sercel"}, {18, "Input/Output"},     {kFairfield, "Fairfield"},
      {50, "INOVA"},   {53, "Magseis"},     {kSmartSolo, "SmartSolo"}};
  for (const auto& [code, name] : kMakers) {
    if (code == maker) return std::string(name);
  }
  return fmt::format("manufacturer {}", maker);
}

bool is_fairfield_node(const Record& record) {
  return record.maker == kFairfield && record.revision == 1 && record.minor_revision >= 5;
}

bool is_early_sercel(const Record& record) {
  return record.maker == kSercel && record.revision == 0;
}

void apply_vendor_headers(const VendorHeaders& headers, Record& record) {
  if (is_early_sercel(record)) {
    if (record.stored.packing == Packing::segd_binary) {
      record.stored.packing = Packing::sercel_binary;
    }
  } else if (record.maker == kSercel) {
    if (record.revision < 3) record.vendor = Vendor::sercel;
    apply_sercel(headers.extended, record);
  } else if (is_fairfield_node(record)) {
    record.vendor = Vendor::fairfield;
    apply_fairfield(headers.extended, record);
  } else if (record.maker == kSmartSolo && record.revision < 3) {
    record.vendor = Vendor::smartsolo;
    apply_smartsolo(headers, record);
  }
  if (record.gather == Gather::continuous) record.source = {};
}

void apply_vendor_extensions(const Record& record, const TraceHeader& header, TraceInfo& info) {
  if (record.vendor == Vendor::sercel) {
    const Fields block = header.extension(2);
    place(info.receiver, block.float64(1), block.float64(9), block.float32(17));
  }
  if (record.vendor == Vendor::fairfield) apply_fairfield_extensions(record, header, info);
  if (record.vendor == Vendor::smartsolo) apply_smartsolo_extensions(record, header, info);
}

std::string sensor_name(const Record& record, const TraceHeader& header, bool is_placed) {
  if (record.vendor == Vendor::smartsolo) {
    const Fields unit = header.extension(6);
    if (is_placed) return fmt::format("channel {}", unit.byte(6));
    return fmt::format("node {:10} channel {}", unit.number(2, 4), unit.byte(6));
  }
  if (is_placed) return "";
  for (Index i = 2; record.revision >= 3 && i <= header.extensions(); ++i) {
    if (header.extension(i).byte(32) != 0x41) continue;
    const std::string serial_number = printable(header.extension(i).text(14, 18));
    if (!serial_number.empty()) return "sensor " + serial_number;
  }
  return fmt::format("node {:10}", record.serial_number);
}

int code_in_file_name(const Record& record, const std::string& path) {
  const std::string last_part = std::filesystem::path(path).stem().extension().string();
  const bool names_component =
      record.vendor == Vendor::smartsolo && last_part.size() == 2 && last_part[1] >= 'A';
  return names_component ? code_of_direction(last_part[1]) : code_of(Role::seismic);
}

}  // namespace lagwise::formats::segd
