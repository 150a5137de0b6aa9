#pragma once

#include <span>

#include "qc/digest.hpp"
#include "survey/shot.hpp"

namespace lagwise::qc {

/// One to one, and with no period that could fall in step with a shot's channels.
std::uint64_t scrambled(std::uint64_t number);

/// Which of one chunk's traces may end up being drawn, by what the digest held when it came.
class DrawingList {
 public:
  /// `group` is null in a job without shots.
  DrawingList(Digest& whole, const survey::Group* group, bool is_input);

  /// Adds the trace to each picture of `part` that it may be in. `head` lacks only its samples.
  template <class T>
  void offer(const Column& head, const ShotRank& rank, std::span<const T> trace,
             Digest& part) const;

 private:
  struct Panel {
    Reason reason;
    /// The best so far, and what that shot's picture would still take.
    std::optional<Digest::Claim> held;
    decltype(FurtherShot::columns)::Bar bar;
    /// The group's best, for a reason other than chance, and the shot that has it.
    std::optional<Digest::Claim> claim;
    const survey::Shot* shot = nullptr;
  };

  std::optional<Digest::Claim> claim_for(const Panel& place, const TraceName& name) const;

  const survey::Group* group_;
  bool is_input_;
  decltype(Digest::columns)::Bar column_bar_;
  decltype(Digest::strips)::Bar strip_bar_;
  std::vector<Panel> places_;
};

}  // namespace lagwise::qc
