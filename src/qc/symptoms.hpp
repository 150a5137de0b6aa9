// What is wrong with a live trace, by its own samples.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "lagwise/shape.hpp"

namespace lagwise::qc {

/// A trace has only the first that applies. The last two are found from its neighbours.
enum class Symptom { stuck, clipped, spiky, humming, strong, weak };

struct Diagnosis {
  Symptom symptom = Symptom::stuck;
  /// Larger is worse: the share of its samples that are stuck or clipped, the spike over the
  /// samples around it, the hum's share of the power, or the dB beyond its neighbours.
  double severity = 0;
  /// Of the hum.
  int hertz = 0;
};

struct Inspection {
  std::optional<Diagnosis> diagnosis;
  /// The rms about its mean.
  double deviation = 0;
  /// The share of it that its longest run of zeros takes, apart from a mute at its start.
  double silence = 0;
};

class Inspector {
 public:
  /// Without an interval it finds no hum.
  explicit Inspector(std::optional<double> interval_us);

  /// `rms` is finite and positive.
  template <class T>
  Inspection inspect(std::span<const T> trace, double rms) const;

 private:
  /// A second of a power line's frequency, or of a harmonic.
  struct Mains {
    int hertz = 0;
    std::vector<float> cosines;
    std::vector<float> sines;
  };

  template <class T>
  std::optional<Diagnosis> find_hum(std::span<const T> trace, T mean, double deviation) const;

  std::vector<Mains> mains_;
};

}  // namespace lagwise::qc
