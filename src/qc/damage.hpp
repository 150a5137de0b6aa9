// The shots with the most bad traces.
#pragma once

#include "qc/lowest.hpp"
#include "qc/traces.hpp"
#include "survey/shot.hpp"

namespace lagwise::qc {

/// A shot's count is known only at its end, so a rough sketch of every shot is held until then. The
/// input's traces may come in any order and parts.
class Damage {
 public:
  struct Count {
    std::int32_t shot = 0;
    /// Of those that are not auxiliary.
    Index traces = 0;
    Index bad = 0;
  };

  /// Consecutive traces of one shot.
  struct Piece {
    Count count;
    Index first = 0;
    Index last = 0;
    /// The shot is known to start with the first, and to end with the last.
    bool starts = false;
    bool ends = false;
    /// By distance from the source, and number.
    Lowest<std::pair<Index, Index>, Column, 1000> sketches;
  };

  /// Minus the bad traces, and the number of the first trace.
  using Key = std::pair<Index, Index>;

  /// An auxiliary trace has no sketch. Without a `group`, shots end where their numbers change.
  void add(const TraceName& name, std::optional<Column> sketch, bool is_bad,
           const survey::Group* group);
  void merge(Damage& other);
  /// Once no more will come.
  void finish();

  const std::map<Key, Count>& worst() const { return worst_.entries(); }
  /// The first of those, if there is one.
  const std::map<Key, Piece>& drawn() const { return drawn_.entries(); }
  /// For sending it to another process.
  auto fields() { return std::tie(pieces_, worst_, drawn_); }

 private:
  void take(Piece piece);
  void close(Piece piece);

  /// By their first traces.
  std::map<Index, Piece> pieces_;
  Lowest<Key, Count, 5> worst_;
  Lowest<Key, Piece, 1> drawn_;
};

}  // namespace lagwise::qc
