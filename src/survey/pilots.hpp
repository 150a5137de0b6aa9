// The pilots of a job: one for all shots, or one for each.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "survey/pilot_file.hpp"
#include "survey/pilot_options.hpp"
#include "survey/shot_queue.hpp"

namespace lagwise::survey {

class Pilots {
 public:
  Pilots(const options::Settings& settings, formats::Warn warn);
  ~Pilots();

  /// For continuous records: the samples that the sweep and the listening time need.
  Index record_samples(double interval_us);

  /// Opens the pilots' file, whose interval may settle the input's.
  void open(Inputs& inputs, Interval& interval);
  /// The queue's hooks. The first finds a shot's pilot, but does not read it.
  void assign(Shot& shot);
  bool can_assign(const Shot& unfinished) const;
  /// Reads the first pilots, and takes what is usual from them.
  void start(ShotQueue& shots);

  bool are_per_shot() const;
  /// Also if one pilot serves all, but only a whole shot can tell which signal it must match.
  bool needs_shots() const { return are_per_shot() || checks_whole_shots_; }
  /// The only pilot or the first sound shot's, as cut, delayed and flipped.
  const std::shared_ptr<const Pilot>& first() const { return first_; }
  /// Where they come from, for people. A history may not name files.
  std::string describe(bool names_files) const;

  /// Reads, checks and shapes the shot's pilot. Throws if it is not the shot's sweep.
  void admit(Shot& shot) const;
  /// For the shot log, after `admit`, even if that threw.
  std::optional<Likeness> measure(const Shot& shot) const;
  /// Likewise: whether the pilot is not the sweep, though the user may trust it.
  bool is_refused(const Shot& shot) const;
  /// Checks the pilot against a trace that `admit` has not seen. Any threads may call it.
  void check(const formats::TraceInfo& info, const formats::TraceRun& run, const Shot* shot) const;
  /// Brings a signal from a file to the traces' interval, or throws unless the user allows that.
  void match_interval(Pilot& signal) const;
  /// After the last shot.
  void finish() const;

 private:
  static constexpr Index kUsualShots = 8;

  void open_file(std::optional<double> interval_us);
  Pilot make_only(double interval_us, std::optional<Index> samples) const;
  void find_own_pilot(Shot& shot) const;
  bool is_force_to_compare(const formats::TraceInfo& info) const;
  PilotEvidence gather_evidence(const Shot& shot, bool with_neighbours) const;
  Pilot read_trace(const formats::TraceRun& run, std::string name) const;
  void check_interval(const Pilot& pilot) const;
  std::shared_ptr<const Pilot> shape(Pilot pilot, const formats::SweepFields& stated,
                                     Index samples) const;
  void start_with_one();
  std::vector<PilotEvidence> sample_references(const PilotEvidence& plain) const;
  void start_with_shots(ShotQueue& shots);
  void make_check(const std::vector<PilotEvidence>& first_shots);

  const options::Settings& settings_;
  formats::Warn warn_;
  Inputs* inputs_ = nullptr;
  Interval* interval_ = nullptr;
  std::optional<PilotFile> file_;
  /// The number of lags is whatever the pilot leaves of the record.
  bool listens_after_pilot_ = false;
  bool checks_whole_shots_ = false;
  bool needs_references_ = false;

  std::shared_ptr<const Pilot> only_;  // as it came
  std::shared_ptr<const Pilot> first_;
  std::unique_ptr<PilotCheck> check_;
};

}  // namespace lagwise::survey
