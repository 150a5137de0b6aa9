// Where a shot's ground forces are recorded.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "survey/inputs.hpp"
#include "survey/shot.hpp"

namespace lagwise::survey {

inline constexpr options::Option kGroundForce{
    .name = "ground-force",
    .help = "Deconvolve each shot by its measured force, and keep the pilot's wavelet",
    .excludes = "circular"};
inline constexpr options::Option kForceChannel{
    .name = "force-channel",
    .value = "N[:LAST]",
    .help = "The forces are these traces of each shot, and not those of code 20",
    .type = options::Type::integer,
    .range = {1, 1 << 20},
    .needs = "ground-force"};
inline constexpr options::Option kForceFile{
    .name = "force-file",
    .value = "FILE",
    .help = "The forces are in this file, under their shots' field record numbers",
    .type = options::Type::input,
    .needs = "ground-force"};

/// It takes the records that a stack would, but sums them only once they are correlated.
inline constexpr options::Option kSeparate{
    .name = "separate",
    .help = "Give a record for each vibrator, from the coded sweeps of each point or `stack`",
    .needs = "ground-force",
    .excludes = "diversity"};

class ShotQueue;

class Forces {
 public:
  struct Trace {
    Pilot signal;
    formats::TraceInfo info;
    Index position = 0;
  };

  /// Makes a force what the job will divide by. Throws `bad_data` if it is of no use.
  using Clean = std::function<void(Pilot& force)>;

  Forces(const options::Settings& settings, Inputs& inputs, const formats::Warn& warn);

  /// In their order. Throws `bad_data` if the shot has none. It must not have been released.
  std::vector<Trace> read(const Shot& shot) const;
  /// Whether the user has said where they are.
  bool are_named() const { return file_ || channels_; }
  /// Takes the cleaned forces' usual level from the first shots, and the size of the fleet too,
  /// unless the user has named its channels.
  void learn_fleet(ShotQueue& shots, const Clean& clean);
  /// Throws `bad_data` if that many forces are only a part of the fleet.
  void check_fleet(const Shot& shot, Index forces) const;
  /// Throws `bad_data` if a cleaned force is far fainter or louder than is usual.
  void check_level(const Pilot& force) const;
  /// Whether a trace of a shot is one of its forces by its code alone.
  bool is_marked(const formats::TraceInfo& info) const;
  /// For people. A history may not name files.
  std::string describe(bool names_files) const;

 private:
  using Traces = std::vector<Shot::Trace>;

  Traces record_in_file(const Shot& shot) const;
  Traces in_shot(const Shot& shot) const;
  Traces in_file(const Shot& shot) const;
  void add_levels(const Shot& shot, const Clean& clean, std::vector<double>& levels) const;
  void check_channels(const Shot& shot, Index traces, const std::string& place) const;

  Inputs& inputs_;
  /// Counted from 0.
  std::optional<detail::IndexRange> channels_;
  std::unique_ptr<Inputs> file_;
  /// The stretches of that file that have each field record number.
  std::map<std::int32_t, std::vector<detail::IndexRange>> records_;
  bool file_has_codes_ = false;
  /// What most of the first shots have, and the least that any has with those marked dead.
  Index usual_forces_ = 0;
  Index with_dead_forces_ = 0;
  std::optional<double> usual_level_;
};

}  // namespace lagwise::survey
