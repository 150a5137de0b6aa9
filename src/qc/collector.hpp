#pragma once

#include <mutex>

#include "qc/channels.hpp"
#include "qc/damage.hpp"
#include "qc/digest.hpp"
#include "qc/measures.hpp"
#include "qc/sources.hpp"
#include "survey/observer.hpp"

namespace lagwise::qc {

struct ShownPilot {
  survey::Pilot pilot;
  /// Set if each shot has its own.
  std::optional<ShotRank> shot;
};

/// All that a job has shown.
struct Evidence {
  /// The first input's, such as "segy, ibm samples, big endian", and its text header.
  std::string format;
  std::string text_header;
  std::optional<std::int32_t> wanted_shot;
  Digest before;
  Digest after;
  Channels channels;
  Damage damage;
  Sources sources;
  std::optional<ShownPilot> pilot;

  /// Whether this pilot would be drawn rather than the one that is kept.
  bool prefers(const survey::Pilot& other, const std::optional<ShotRank>& shot) const;
  /// Adds another part of the same job, and leaves that without its samples.
  void merge(Evidence& other);
  /// What one rank sends to another. The rest is the same on all.
  auto fields() { return std::tie(before, after, channels, damage, sources, pilot); }
};

/// Digests each chunk on the thread that shows it, and takes the lock only to merge.
class Collector final : public survey::Observer {
 public:
  explicit Collector(std::optional<std::int32_t> wanted_shot);

  void begin(const Job& job) override;
  void see(Stage stage, survey::TraceBatch<float>& batch, const Origin& origin) override;
  void see(Stage stage, survey::TraceBatch<double>& batch, const Origin& origin) override;
  void see_pilot(const survey::Pilot& pilot, std::optional<std::int32_t> shot) override;
  void see_shot(const survey::Shot& shot) override;

  /// Once the job has ended.
  Evidence& evidence() { return evidence_; }

 private:
  template <class T>
  void add(Stage stage, survey::TraceBatch<T>& batch, const Origin& origin);
  ShotRank rank_of(std::int32_t shot, bool auxiliary) const;

  std::function<std::string(Index)> label_;
  /// For each stage.
  std::vector<SpectrumMeter> meters_;
  Inspector inspector_{std::nullopt};
  std::mutex mutex_;
  Evidence evidence_;
};

}  // namespace lagwise::qc
