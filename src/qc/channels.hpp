// The channels whose live traces look wrong.
#pragma once

#include "qc/lowest.hpp"
#include "qc/symptoms.hpp"
#include "qc/traces.hpp"

namespace lagwise::qc {

/// The traces of one channel that have one symptom.
struct Suspect {
  Index traces = 1;
  TraceName worst;
  Diagnosis diagnosis;

  void merge(const Suspect& other);
};

/// Takes the input's traces in any order and parts, and comes to the same verdicts. It holds a
/// trace only until it and its neighbours have been compared.
class Channels {
 public:
  /// The receiver's line and point; or else 0, 0 and the channel; or else the trace's number.
  using Key = std::tuple<double, double, Index>;
  using Suspects = Lowest<std::pair<Key, Symptom>, Suspect, 20'000>;

  struct Trace {
    TraceName name;
    /// Of the rms about its mean. Nothing unless it is seismic, live and free of other symptoms.
    std::optional<double> level_db;
    /// As an `Inspection` has it.
    double silence = 0;
    bool is_compared = false;
  };

  void add(Trace trace);
  void note(const TraceName& name, const Diagnosis& diagnosis);
  /// Compares the traces whose neighbours have all come.
  void compare() { compare(false); }
  /// Once no more will come.
  void finish() { compare(true); }
  void merge(Channels& other);

  const Suspects& suspects() const { return suspects_; }
  /// For sending it to another process.
  auto fields() { return std::tie(runs_, suspects_, examples); }

  /// The worst trace with each symptom that its own samples show: by minus its severity, and
  /// number.
  std::map<Symptom, Lowest<std::pair<double, Index>, Strip, 1>> examples;

 private:
  /// Consecutive traces.
  using Run = std::vector<Trace>;

  void compare(bool is_final);
  void compare(Run& run, bool is_final);
  void keep_what_is_needed(Run& run);

  /// By the number of the first trace.
  std::map<Index, Run> runs_;
  /// Those that have come since the last comparison.
  std::vector<Run> new_runs_;
  Suspects suspects_;
};

}  // namespace lagwise::qc
