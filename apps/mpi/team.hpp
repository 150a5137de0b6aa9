// The ranks of one run, and all that they say to each other.
#pragma once

#include <mpi.h>

#include <array>
#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include "core/packing.hpp"
#include "failure.hpp"
#include "formats/trace_info.hpp"

namespace lagwise::detail {
LAGWISE_FIELDS(app::Failure, message, exit_status);
}

namespace lagwise::app::mpi {

/// Starts and ends MPI. Unless a function says otherwise, every rank must call it, in one order.
/// An error in the network ends all ranks, as it does by default in MPI.
class Team {
 public:
  Team(int& count, char**& arguments);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  int rank() const { return rank_; }
  int size() const { return size_; }
  /// The first rank speaks for all, and names the output.
  bool leads() const { return rank_ == 0; }

  /// Runs `work`, and waits for the others. If any rank's throws, all return the lowest's failure.
  std::optional<Failure> attempt(const std::function<void()>& work);
  /// For long `work` to call often, from one thread at a time. Ends it if another rank has failed.
  void check_in();

  /// Gives every rank the leader's value.
  template <class T>
  void broadcast(T& value) const {
    value = detail::unpacked<T>(from_leader(detail::packed(value)));
  }

  /// Leaves all ranks' values in the leader's, by `merge(earlier, later)`, in the ranks' order.
  template <class T, class Merge>
  void combine(T& value, const Merge& merge) const {
    for (int step = 1; step < size_; step *= 2) {
      if (rank_ % (2 * step) != 0) return send(detail::packed(value), rank_ - step);
      if (rank_ + step >= size_) continue;
      T later = detail::unpacked<T>(receive(rank_ + step));
      merge(value, later);
    }
  }

  Index sum(Index value) const;
  /// Over the ranks before this one.
  Index sum_before(Index value) const;

  /// For one rank that cannot go on, nor tell the others.
  [[noreturn]] static void abort(int exit_status);

 private:
  using Clock = std::chrono::steady_clock;
  /// How many ranks have ended their work, and how many of those have failed.
  struct Count {
    int ended = 0;
    int failed = 0;
  };

  void advance_roll_call(const Count& own);
  formats::Bytes from_leader(formats::Bytes bytes) const;
  static void send(const formats::Bytes& bytes, int to);
  static formats::Bytes receive(int from);

  int rank_ = 0;
  int size_ = 1;

  MPI_Request roll_call_ = MPI_REQUEST_NULL;
  Count answer_;  // MPI's until the roll call ends
  Count count_;   // by the last one that ended
  Clock::time_point checked_in_;
};

}  // namespace lagwise::app::mpi
