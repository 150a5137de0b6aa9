// The fields that makers put where SEG-D leaves them room.
#pragma once

#include "formats/segd/record.hpp"
#include "formats/segd/trace_header.hpp"

namespace lagwise::formats::segd {

std::string maker_name(int maker);

/// Both need only the general header of the record.
bool is_fairfield_node(const Record& record);
bool is_early_sercel(const Record& record);

struct VendorHeaders {
  Fields general;
  Fields extended;
  Fields external;
};

/// Sets the record's vendor, and what its headers add.
void apply_vendor_headers(const VendorHeaders& headers, Record& record);
void apply_vendor_extensions(const Record& record, const TraceHeader& header, TraceInfo& info);

/// Tells a node's channel from any other, whatever its line and point.
/// One that `is_placed` at a line and point goes without its serial number, as nodes get swapped.
std::string sensor_name(const Record& record, const TraceHeader& header, bool is_placed);

/// The trace identification code that a node's file has only in its name. Plain seismic data if it
/// has none there.
int code_in_file_name(const Record& record, const std::string& path);

}  // namespace lagwise::formats::segd
