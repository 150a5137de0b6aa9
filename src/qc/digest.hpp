// What the page knows of a file. Every part is a count, an extreme or the entries with the lowest
// keys, so digests of any parts of the file merge, in any order, to exactly the same one.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "lagwise/shape.hpp"

namespace lagwise::qc {

/// Keeps the `Capacity` entries with the lowest keys.
template <class Key, class Value, std::size_t Capacity>
class Lowest {
 public:
  /// An entry whose key is not below this one would not be kept.
  std::optional<Key> bar() const {
    return entries_.size() < Capacity ? std::nullopt : std::optional(entries_.rbegin()->first);
  }

  void add(const Key& key, Value value) {
    if (const std::optional<Key> limit = bar(); limit && !(key < *limit)) return;
    entries_.emplace(key, std::move(value));
    if (entries_.size() > Capacity) entries_.erase(std::prev(entries_.end()));
  }

  void merge(Lowest& other) {
    for (auto& [key, value] : other.entries_) add(key, std::move(value));
  }

  const std::map<Key, Value>& entries() const { return entries_; }
  /// For sending it to another process.
  auto fields() { return std::tie(entries_); }

 private:
  std::map<Key, Value> entries_;
};

enum class Health { live, marked_dead, all_zero, not_finite };
inline constexpr std::array kFaults = {Health::marked_dead, Health::all_zero, Health::not_finite};

struct TraceName {
  /// Counted from 1, through all the inputs.
  Index number = 0;
  /// Its number in its own file, with the file's name if there are several.
  std::string label;
  std::int32_t shot = 0;
  std::int32_t channel = 0;
  Index offset = 0;
};

/// The lowest is drawn.
struct ShotRank {
  bool auxiliary = false;
  bool unwanted = false;
  std::int32_t shot = 0;

  auto operator<=>(const ShotRank&) const = default;
};

/// A trace that is short enough to draw.
struct Column {
  TraceName name;
  Health health = Health::live;
  double delay_ms = 0;
  Index samples = 0;
  /// Each cell is the largest in size of `step` samples, so that no event is lost. It is NaN if
  /// one of them is not finite.
  Index step = 1;
  std::vector<float> cells;
  /// What the cells were divided by, to fit any double in a float.
  double unit = 1;
};

/// The rms of consecutive traces, in whole hundredths of a dB, which add up exactly.
struct LevelBin {
  Index live = 0;
  Index sum = 0;
  Index lowest = std::numeric_limits<Index>::max();
  Index highest = std::numeric_limits<Index>::min();
  /// The last of `kFaults` among the traces.
  Health worst = Health::live;

  void merge(const LevelBin& other);
};

/// The levels of all traces, in bins that widen as the file goes on.
class Levels {
 public:
  static constexpr double kUnitsPerDb = 100;

  void add(Index number, const LevelBin& bin);
  void merge(const Levels& other);

  /// Bin i holds `width` traces, from number i * width + 1.
  Index width() const { return width_; }
  const std::map<Index, LevelBin>& bins() const { return bins_; }
  LevelBin total() const;
  /// For sending it to another process.
  auto fields() { return std::tie(width_, bins_); }

 private:
  void widen_for(Index number);

  Index width_ = 1;
  std::map<Index, LevelBin> bins_;
};

struct FaultList {
  Index count = 0;
  Lowest<Index, TraceName, 12> first;
};

struct Digest {
  static constexpr std::size_t kMostColumns = 1000;
  static constexpr Index kMostCells = 1600;

  /// By shot, distance from the source and number.
  using ColumnKey = std::tuple<ShotRank, Index, Index>;
  /// Whether the trace is auxiliary, and a hash of its number.
  using SpectrumKey = std::pair<bool, std::uint64_t>;

  std::optional<double> interval_us;
  Index traces = 0;
  Index auxiliary = 0;
  Index shortest = std::numeric_limits<Index>::max();
  Index longest = 0;
  /// Of the traces that are not auxiliary.
  std::int32_t lowest_shot = std::numeric_limits<std::int32_t>::max();
  std::int32_t highest_shot = std::numeric_limits<std::int32_t>::min();

  ShotRank drawn_shot;
  Index traces_in_drawn_shot = 0;
  Lowest<ColumnKey, Column, kMostColumns> columns;
  Lowest<SpectrumKey, std::vector<float>, 200> spectra;
  Levels levels;
  /// By minus the level, and number.
  Lowest<std::pair<Index, Index>, TraceName, 5> strongest;
  std::map<Health, FaultList> faults;

  void count_in_shot(const ShotRank& rank, Index more_traces);
  Index count_of(Health fault) const;
  /// Leaves `other` without its samples.
  void merge(Digest& other);
};

}  // namespace lagwise::qc
