#pragma once

#include <any>
#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "formats/source.hpp"
#include "lagwise/job.hpp"
#include "survey/shot_check.hpp"

namespace lagwise::survey {

/// One field record: the consecutive traces that one sweep gave. It holds none of their samples.
struct Shot {
  struct Trace {
    /// A run of one.
    formats::TraceRun run;
    formats::TraceInfo info;
  };

  Index end() const { return first + traces; }

  /// Records in a row may share it, and 0 says that the input has no numbers.
  std::int32_t number = 0;
  /// "shot 7 (from trace 49 of a.sgy)"
  std::string name;
  Index first = 0;
  Index traces = 0;
  /// Its first live seismic trace, or else its first.
  Trace lead;
  std::vector<Trace> auxiliary;
  /// A huge shot in a pipe comes in pieces, so that it need not be held. This is the first.
  std::shared_ptr<const Shot> start;

  /// The user's ranges leave it out.
  bool is_omitted = false;
  /// Why its traces may not be one record.
  std::exception_ptr doubt;
  /// Why it has no pilot.
  std::exception_ptr pilot_fault;

  /// Its pilot's place in the file of pilots, or among its own traces.
  std::optional<Index> pilot_in_file;
  std::optional<Index> own_pilot;
  /// The rest is filled in when it is admitted to the job. The pilot is cut, delayed and flipped.
  std::shared_ptr<const Pilot> pilot;
  PilotEvidence evidence;
  /// Only for a shot log or a QC page.
  ShotCheck check;
  /// Its columns in the shot log, if there is one.
  Facts log;
  /// What steps keep of it, under their names.
  std::map<std::string, std::any> attachments;
};

/// Which trace of each record belongs to each receiver.
struct Matching {
  static constexpr Index kMissing = -1;

  Index position(Index row, Index record) const { return positions[row * records + record]; }

  Index records = 0;
  std::vector<Index> positions;
  /// For each row: its first live trace, or else its first.
  std::vector<formats::TraceRun> rows;
  /// The auxiliary traces that have no row, since the job drops them.
  std::vector<formats::TraceRun> dropped;
};

/// The records that make one record of the output, or several: a shot, or those of a stack.
struct Group {
  std::vector<std::shared_ptr<Shot>> shots;
  /// Its number in the job, counted from 0.
  Index index = 0;
  /// The traces of all groups before it.
  Index traces_before = 0;
  /// No later group has a trace before this one, which may be of a shot that was left out.
  Index first = 0;
  /// The output records that it gives. A step may raise it.
  Index outputs = 1;
  /// Only in a job that combines records. The others take a shot's traces as they come.
  std::optional<Matching> matching;

  /// For what the first thread that needs it makes for all, such as the filters.
  std::mutex mutex;
  std::map<std::string, std::any> attachments;
};

/// Which records form a group.
struct Grouping {
  /// The option that asks for it, for messages. Empty if each shot stands alone.
  std::string option;
  /// That many in a row, or with 0 those of each source point.
  Index records = 1;
  bool allows_mixed_points = false;
};

/// The input of consecutive output traces of one length.
struct Chunk {
  /// Null in a job that has no use for shots.
  std::shared_ptr<Group> group;
  /// The traces, or with a matching, its rows.
  formats::TraceRun run;
  /// Which of the group's output records it is of.
  Index output = 0;
  /// It is the first of its group, or of a job without shots.
  bool is_first = false;
  /// A later group. Preparing it now spares all threads a wait when it comes.
  std::shared_ptr<Group> upcoming;

  /// Once it and all before it are done: the traces that were read, and the first that is needed.
  Index traces_done = 0;
  Index needed_from = 0;
  /// Only in a job that is observed: the output's traces before its own.
  Index written_before = 0;

  Index records() const { return group ? std::ssize(group->shots) : 1; }
  const Shot* shot(Index record) const { return group ? group->shots[record].get() : nullptr; }
};

}  // namespace lagwise::survey
