// The simplest kind of step: one that makes each trace from that trace alone, on the CPU.
#pragma once

#include <cmath>

#include "steps/spot_check.hpp"
#include "steps/step.hpp"

namespace lagwise::steps {

/// A whole trace as it should be, and the error that any of its samples may have.
struct Reference {
  std::vector<double> samples;
  double bound = 0;
};

/// `Derived` has
///
///     static constexpr std::string_view kStage = "doubling";
///     template <class T>
///     void apply(const Work<T>& work, Index row, std::span<const T> in, std::span<T> out) const;
///     Reference reference(std::span<const double> in, const formats::TraceInfo& info) const;
///
/// This calls `apply` for each trace, and makes the spot check of live ones.
template <class Derived>
class TraceStep : public RunningStep<TraceStep<Derived>> {
 public:
  template <class T>
  void process(const Work<T>& work) const {
    const auto& step = static_cast<const Derived&>(*this);
    TraceBatch<T>& batch = work.batch;
    work.pull();
    if (batch.traces() == 0) return;
    const auto compute = [&](View<const T, 2> traces, View<T, 2> results) {
      for (Index row = 0; row < batch.traces(); ++row) {
        const std::span<const T> in(traces[row].data(), traces.shape(1));
        const std::span<T> out(results[row].data(), results.shape(1));
        step.apply(work, row, in, out);
        if (batch.health(row) != Health::live || !is_spot_checked(batch.position(row))) continue;
        work.times.lap(Derived::kStage);
        const Reference exact =
            step.reference(std::vector<double>(in.begin(), in.end()), batch.info(row));
        Judge judge{"trace " + work.label(row)};
        for (const Index t : choose_outputs<T>(out, batch.position(row))) {
          judge("sample", t + 1, std::abs(out[t] - exact.samples[t]), exact.bound);
        }
        work.add_checks(judge.checks);
      }
    };
    batch.transform(step.samples_after(batch.samples()), compute);
    work.times.lap(Derived::kStage);
  }

 private:
  friend Derived;
  TraceStep() = default;
};

}  // namespace lagwise::steps
