// Finds the windows of a diversity stack that are quiet because they hold no sweep.
#pragma once

#include <complex>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "steps/stack_weights.hpp"
#include "survey/pilot.hpp"
#include "survey/signal.hpp"

namespace lagwise::steps {

/// Power alone cannot tell a misfire among good records from a good record among noisy ones. So
/// where a quiet record would dominate, this finds the earth's response in a louder one, and looks
/// for it in the quiet one. Each thread needs its own.
class Misfires {
 public:
  struct Row {
    Index index = 0;
    std::function<std::shared_ptr<const survey::Pilot>(Index record)> pilot;
    /// Writes that record's trace, times the gain.
    std::function<void(Index record, double gain, std::span<float> trace)> read;
  };

  /// Takes the weight from such windows, before the weights are settled. Returns their records.
  std::vector<Index> mute(StackWeights& weights, const Row& row);

 private:
  using Spectrum = std::vector<std::complex<float>>;

  struct Sweep {
    std::shared_ptr<const survey::Pilot> pilot;
    std::vector<float> samples;
    Spectrum spectrum;
    /// Of the filter that turns it into a pulse.
    Spectrum inverse;
  };

  /// One arrival of the whole sweep.
  struct Event {
    Index lag = 0;
    double amplitude = 0;
  };

  struct Record {
    std::shared_ptr<const Sweep> sweep;
    std::vector<float> trace;
    /// The spectrum of its response, within the listening time.
    Spectrum response;
    /// The strongest, if it stands clear of the noise.
    std::optional<Event> event;
  };

  /// What a window shows of the sweep.
  enum class Evidence { none, holds, lacks };

  std::shared_ptr<const Sweep> sweep_of(const std::shared_ptr<const survey::Pilot>& pilot);
  void load(Index record, double gain, const Row& row, Record& loaded);
  void find_response(Record& record);
  void predict(const Spectrum& response, const Sweep& sweep, std::vector<float>& trace);
  bool find_swept_windows(const StackWeights& weights);
  std::vector<Evidence> judge(const StackWeights& weights);
  void spare_shared_event(const StackWeights& weights, std::vector<Evidence>& evidence);

  Index samples_ = 0;
  std::optional<Fft<float>> fft_;
  std::map<const survey::Pilot*, std::shared_ptr<const Sweep>> sweeps_;
  Record loud_;
  Record quiet_;
  /// The windows of the loud record that are mostly sweep. Empty unless that is so throughout.
  std::vector<bool> is_swept_;
  std::vector<float> model_;
  std::vector<float> lags_;
  std::vector<float> sizes_;
  Spectrum product_;
};

}  // namespace lagwise::steps
