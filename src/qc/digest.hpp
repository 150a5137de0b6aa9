// What the page knows of a file. Every part is a count, an extreme or the entries with the lowest
// keys, so digests of any parts of the file merge, in any order, to exactly the same one.
#pragma once

#include <compare>
#include <limits>

#include "qc/lowest.hpp"
#include "qc/traces.hpp"

namespace lagwise::qc {

/// The lowest is drawn first.
struct ShotRank {
  bool auxiliary = false;
  bool unwanted = false;
  std::int32_t shot = 0;

  auto operator<=>(const ShotRank&) const = default;
};

/// The rms of consecutive traces, in whole hundredths of a dB, which add up exactly.
struct LevelBin {
  static constexpr double kUnitsPerDb = 100;

  Index live = 0;
  Index sum = 0;
  Index lowest = std::numeric_limits<Index>::max();
  Index highest = std::numeric_limits<Index>::min();
  /// The last of `kFaults` among the traces.
  Health worst = Health::live;

  void merge(const LevelBin& other);
};

struct FaultList {
  Index count = 0;
  Lowest<Index, TraceName, 12> first;
};

inline constexpr std::size_t kMostStrips = 16;

/// A shot that the reader can step to from the first.
struct FurtherShot {
  /// Those that are not auxiliary.
  Index traces = 0;
  /// By distance from the source, and number.
  Lowest<std::pair<Index, Index>, Column, 300> columns;
  Lowest<Index, Strip, kMostStrips> auxiliary;

  void merge(FurtherShot& other);
};

/// Why a further shot is drawn.
enum class Reason { pilot, phase, distortion, force, chance, second_chance };
inline constexpr std::array kReasons = {Reason::pilot, Reason::phase,  Reason::distortion,
                                        Reason::force, Reason::chance, Reason::second_chance};

struct Digest {
  /// By shot, distance from the source and number.
  using ColumnKey = std::tuple<ShotRank, Index, Index>;
  /// Whether the trace is auxiliary, and a hash of its number.
  using SpectrumKey = std::pair<bool, std::uint64_t>;
  /// The lowest score has the best claim. What follows it tells one shot from another.
  using Claim = std::pair<double, Index>;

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
  Lowest<ColumnKey, Column, 1000> columns;
  /// The first samples of those that are long, in full.
  Lowest<ColumnKey, Column, 1000> openings;
  /// The auxiliary traces, by shot and number.
  Lowest<std::pair<ShotRank, Index>, Strip, kMostStrips> strips;
  std::map<Reason, Lowest<Claim, FurtherShot, 1>> further;

  Lowest<SpectrumKey, std::vector<float>, 200> spectra;
  Bins<LevelBin> levels;
  /// By minus the level, and number.
  Lowest<std::pair<Index, Index>, TraceName, 5> strongest;
  std::map<Health, FaultList> faults;

  void count_in_shot(const ShotRank& rank, Index more_traces);
  Index count_of(Health fault) const;
  /// Leaves `other` without its samples.
  void merge(Digest& other);
};

}  // namespace lagwise::qc
