// A zero-phase filter: folded into the pilot where a job has one, and otherwise applied by itself.
#pragma once

#include <optional>
#include <vector>

#include "steps/spectrum.hpp"
#include "steps/step.hpp"

namespace lagwise::steps {

class ZeroPhaseStep : public Step {
 public:
  Folds folds() const override { return is_folded_ ? Folds::by_pilot : Folds::never; }
  Index reach() const override { return std::ssize(taps_) / 2; }
  void fold(Filter& filter, const FilterUse& use) const override;

  bool runs() const override { return !is_folded_; }
  void run(const Work<float>& work) const override { filter(work); }
  void run(const Work<double>& work) const override { filter(work); }

 protected:
  /// `taps` are symmetric about their middle one. In a job with pilots, this throws unless it
  /// passes some of the first. `request` is for that message, as "`band` 5:10:60:80 Hz".
  ZeroPhaseStep(const Setup& setup, std::vector<double> taps, const std::string& request);

  /// The share of the first pilot's energy that it passes.
  double passed_share() const { return passed_share_; }

 private:
  template <class T>
  struct Plan;

  template <class T>
  void filter(const Work<T>& work) const;

  std::vector<double> taps_;
  bool is_folded_;
  bool keeps_failed_;
  double passed_share_ = 1;
  Transforms transforms_;
};

}  // namespace lagwise::steps
