#include "qc/damage.hpp"

namespace lagwise::qc {
namespace {

using Piece = Damage::Piece;

/// Moves `later` into `piece` if it goes on with its shot. Otherwise each may show the other's end.
bool join(Piece& piece, Piece& later) {
  if (piece.last + 1 != later.first) return false;
  if (piece.ends || later.starts || piece.count.shot != later.count.shot) {
    piece.ends = later.starts = true;
    return false;
  }
  piece.count.traces += later.count.traces;
  piece.count.bad += later.count.bad;
  piece.last = later.last;
  piece.ends = later.ends;
  // The smaller is the quicker to move.
  if (piece.sketches.entries().size() < later.sketches.entries().size())
    std::swap(piece.sketches, later.sketches);
  piece.sketches.merge(later.sketches);
  return true;
}

}  // namespace

void Damage::add(const TraceName& name, std::optional<Column> sketch, bool is_bad,
                 const survey::Group* group) {
  Piece piece{{name.shot}, name.number, name.number, name.number == 1};
  if (sketch) {
    piece.count = {name.shot, 1, is_bad ? 1 : 0};
    piece.sketches.add({std::abs(name.offset), name.number}, std::move(*sketch));
  }
  // The traces beside a shot may never come, if the job leaves their shots out.
  for (Index i = 0; group != nullptr && i < std::ssize(group->shots); ++i) {
    const survey::Shot& shot = *group->shots[i];
    piece.starts |= name.number == shot.first + 1;
    piece.ends |= name.number == shot.end();
  }
  take(std::move(piece));
}

void Damage::take(Piece piece) {
  const auto close_if_whole = [&](auto place) {
    if (place->second.starts && place->second.ends)
      close(std::move(pieces_.extract(place).mapped()));
  };
  if (const auto later = pieces_.find(piece.last + 1); later != pieces_.end()) {
    join(piece, later->second) ? void(pieces_.erase(later)) : close_if_whole(later);
  }
  if (const auto next = pieces_.lower_bound(piece.first); next != pieces_.begin()) {
    const auto earlier = std::prev(next);
    const bool is_joined = join(earlier->second, piece);
    close_if_whole(earlier);
    if (is_joined) return;
  }
  const Index first = piece.first;
  close_if_whole(pieces_.emplace(first, std::move(piece)).first);
}

void Damage::close(Piece piece) {
  if (piece.count.bad == 0) return;
  const Key key{-piece.count.bad, piece.first};
  worst_.add(key, piece.count);
  drawn_.add(key, std::move(piece));
}

void Damage::merge(Damage& other) {
  worst_.merge(other.worst_);
  drawn_.merge(other.drawn_);
  for (auto& [first, piece] : other.pieces_) take(std::move(piece));
}

void Damage::finish() {
  for (auto& [first, piece] : std::exchange(pieces_, {})) close(std::move(piece));
}

}  // namespace lagwise::qc
