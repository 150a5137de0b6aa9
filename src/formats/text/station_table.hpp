// Where source points or receivers are: an SPS file, or a table.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/text/text_table.hpp"

namespace lagwise::formats {

/// Whether it holds SPS point records, of revision 1.0 or 2.1.
bool is_sps(const TextTable& text);

class StationTable {
 public:
  /// The values are SPS's record types.
  enum class Kind : char { sources = 'S', receivers = 'R' };

  StationTable(const std::string& path, Kind kind);

  const std::string& name() const { return name_; }

  /// By a receiver's name or the station in it, else by the line, point and index as far as both
  /// sides have them, else by its channel. Throws if several fit.
  std::optional<Station> find(const Station& numbered, std::string_view receiver_name = {},
                              std::int32_t channel = 0) const;

 private:
  struct Entry {
    Station station;
    Index row = 0;
  };
  using Entries = std::vector<const Entry*>;

  void read_sps(TextTable& text, Kind kind);
  void read_table(TextTable& text, Kind kind);
  void add_numbered(const Entry& entry);
  Entries with_number(const Station& numbered) const;
  Entries with_name(std::string_view receiver_name) const;

  std::string name_;
  /// By the point and the line, in hundredths.
  std::multimap<std::pair<double, double>, Entry> numbered_;
  std::multimap<std::string, Entry, std::less<>> named_;
  std::multimap<std::int32_t, Entry> channels_;
};

}  // namespace lagwise::formats
