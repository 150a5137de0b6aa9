// How a job shows its traces to whoever makes a picture of them.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "survey/shot.hpp"
#include "survey/trace_batch.hpp"

namespace lagwise::survey {

/// Changes nothing that it is shown. After `begin`, any threads may call it, in any order.
class Observer {
 public:
  enum class Stage {
    before,  ///< As read, before any step.
    after,   ///< As written, after the last.
  };

  struct Job {
    const formats::Description& input;
    /// The one that the job settled on, which may be the pilot's, and that of its output.
    std::optional<double> interval_us;
    std::optional<double> output_interval_us;
    /// What messages put after "trace", for a position in the input.
    std::function<std::string(Index)> label;
  };

  /// Where a batch belongs.
  struct Origin {
    /// Null in a job that has no use for shots.
    const Group* group = nullptr;
    /// After the steps: the output's traces before its first.
    Index traces_before = 0;
  };

  virtual ~Observer() = default;

  virtual void begin(const Job& job) = 0;
  virtual void see(Stage stage, TraceBatch<float>& batch, const Origin& origin) = 0;
  virtual void see(Stage stage, TraceBatch<double>& batch, const Origin& origin) = 0;
  /// A pilot as cut, delayed and flipped, and the shot number that it is for, if not for all.
  virtual void see_pilot(const Pilot& pilot, std::optional<std::int32_t> shot) = 0;
  /// Once in the whole job for each shot, skipped or not, with its check made.
  virtual void see_shot(const Shot& shot) = 0;
};

}  // namespace lagwise::survey
