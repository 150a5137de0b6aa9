// The source whose traces are cut, when they are asked for, from continuous records.
#pragma once

#include <memory>
#include <vector>

#include "formats/text/shot_table.hpp"
#include "survey/continuous/timeline.hpp"

namespace lagwise::survey {

struct Receiver {
  Timeline timeline;
  formats::Station station;
  std::int32_t channel = 0;
  int code = 0;
  formats::SweepFields sweep;
};

/// In the order of the option's words.
enum class Gather { shot, receiver };

/// In receiver gathers each trace is a record of its own, since the next is of another shot.
class ShotCutter final : public formats::Source {
 public:
  struct Survey {
    std::vector<std::unique_ptr<Source>> inputs;
    std::vector<Receiver> receivers;
    std::vector<formats::TimedShot> shots;
    Gather gather = Gather::shot;
    double interval_us = 0;
    /// Of each cut trace.
    Index samples = 0;
  };

  explicit ShotCutter(Survey survey);

  const formats::Description& description() const override { return description_; }
  formats::TraceRun find(Index first, Index most) override;
  void list(Index first, std::span<formats::TraceInfo> infos) const override;
  void read(const formats::TraceRun& run, const formats::TraceRows& rows,
            formats::ReadBuffer& buffer) const override;

  const Survey& survey() const { return survey_; }
  /// Places in the survey's lists.
  Index shot_of(Index trace) const;
  Index receiver_of(Index trace) const;
  /// Nothing for a trace that meets a gap.
  std::optional<Cut> locate(Index shot, Index receiver) const {
    return survey_.receivers[receiver].timeline.locate(survey_.shots[shot].time, survey_.samples);
  }
  /// Whether any receiver has all of its record.
  bool is_recorded(Index shot) const;
  /// The samples alone.
  template <class T>
  void cut(Index first, Index traces, std::span<T> samples, formats::ReadBuffer& buffer) const;
  /// Before threads read: tells the inputs that this many samples of a receiver are read at once.
  void expect_stretches(Index samples) const;

 private:
  Survey survey_;
  formats::Description description_;
};

}  // namespace lagwise::survey
