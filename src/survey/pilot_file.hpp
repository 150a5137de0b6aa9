#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "survey/inputs.hpp"
#include "survey/shot.hpp"

namespace lagwise::survey {

/// Decodes one trace as a pilot. A dead trace gives zeros. `run` is a run of one.
Pilot read_pilot(const Inputs& inputs, const formats::TraceRun& run, std::string name,
                 Pilot::Origin origin);

/// The pilots in a file: its traces of code 6, or else of code 21, or else all.
class PilotFile {
 public:
  /// `chosen`, counted from 1, is the only pilot.
  PilotFile(const formats::ReadOptions& file, std::optional<Index> chosen,
            std::optional<double> trace_interval_us, const formats::Warn& warn);

  const formats::Description& description() const { return traces_.description(); }
  Index count() const { return std::ssize(entries_); }
  /// Otherwise it has one for each shot.
  bool serves_all() const { return serves_all_; }
  /// After the first `take`: only their order matches pilots to shots.
  bool goes_by_order() const { return !turns_.empty() && !by_number_; }
  Pilot read(Index index, std::string name) const;
  std::string trace_name(Index index) const {
    return traces_.trace_name(entries_[index].run.first);
  }

  /// The pilot of the next shot: the one that it names, else by its number if pilots and shots
  /// have numbers, else the next in the file. Throws if there is none.
  Index take(const Shot& shot);
  /// After the last shot. Throws if pilots that are matched by their order are left over.
  void check_all_taken() const;

 private:
  struct Entry {
    std::int32_t shot = 0;
    formats::TraceRun run;
  };
  /// The pilots that have one number, and how many shots have had it.
  struct Turns {
    std::vector<Index> pilots;
    Index taken = 0;
    formats::Station source;  // of the last
  };

  void index_traces();

  Inputs traces_;
  std::vector<Entry> entries_;
  bool serves_all_ = true;
  bool by_number_ = false;
  std::map<std::int32_t, Turns> turns_;  // filled at the first shot
};

}  // namespace lagwise::survey
