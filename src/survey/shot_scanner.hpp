// Cuts the input into shots by its trace headers.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "survey/channel_run.hpp"
#include "survey/inputs.hpp"
#include "survey/shot.hpp"

namespace lagwise::survey {

/// Calls `see` for each trace of a stretch that has been found, in order.
void for_each_trace(Inputs& inputs, detail::IndexRange positions,
                    const std::function<void(const Shot::Trace&)>& see);

/// Throws unless a trace that lies within a shot has its number. The scanner may not have read it.
void check_belongs(const formats::TraceInfo& info, Index position, const Shot& shot,
                   const Inputs& inputs);

/// Notes why a shot must stop a job that relies on it. The first reason stands.
void doubt(Shot& shot, const std::string& reason);

class ShotScanner {
 public:
  struct Rules {
    /// Every shot has this many traces, whatever the headers say.
    std::optional<Index> traces;
    /// Whether a shot that is still coming down a pipe may be handed over as far as it has come.
    std::function<bool(const Shot&)> may_be_cut;
  };

  ShotScanner(Inputs& inputs, Rules rules) : inputs_(inputs), rules_(std::move(rules)) {}

  /// Null at the end of the input.
  std::shared_ptr<Shot> next();

 private:
  /// Null past the end, and valid until the next call. A lone header is read unless `goes_on`.
  const Shot::Trace* trace_at(Index position, bool goes_on = true);
  void add(Shot& shot, const Shot::Trace& trace);
  void skip_like_last_shot(Shot& shot);
  bool has_more_beside(const std::vector<Shot::Trace>& auxiliary, detail::IndexRange shot);
  bool ends_before(Shot& shot, const formats::TraceInfo& next);
  bool is_stray(const Shot& shot);
  void check_sensors(Shot& shot, bool next_shares_number);
  bool is_repeat(Shot& shot);

  Inputs& inputs_;
  Rules rules_;
  Index position_ = 0;
  ChannelRun run_;
  ChannelRun last_run_;
  SensorCount sensors_;
  std::shared_ptr<const Shot> last_shot_;
  std::shared_ptr<const Shot> unfinished_;
  std::optional<Index> usual_repeats_;  // in the first shot
  Index repeated_traces_ = 0;           // of the last shot that came again under the same number
  std::vector<Shot::Trace> listed_;
  std::vector<formats::TraceInfo> infos_;
};

}  // namespace lagwise::survey
