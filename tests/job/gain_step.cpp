// A toy step. `gain-error` makes it wrong, so that a test can see the spot check fail.
#include "job/gain_step.hpp"

#include <fmt/format.h>

#include "steps/trace_step.hpp"
#include "survey/peak.hpp"

namespace lagwise::steps {
namespace {

constexpr options::Option kGain{
    .name = "gain", .value = "FACTOR", .help = "Multiply by this", .type = options::Type::real};
constexpr options::Option kGainError{.name = "gain-error",
                                     .value = "FACTOR",
                                     .help = "Multiply by this too much",
                                     .type = options::Type::real,
                                     .default_value = "0",
                                     .needs = "gain"};
constexpr survey::CountKind kGained{"gained", "Multiplied: {0}"};

class Gain final : public TraceStep<Gain> {
 public:
  static constexpr std::string_view kStage = "multiplying";

  explicit Gain(Setup& setup)
      : factor_(*setup.settings.real(kGain)), error_(*setup.settings.real(kGainError)) {
    setup.traces.history.push_back(history_line("GAIN", summary().settings));
  }

  StepSummary summary() const override {
    return {"gain", "multiplied", {{"Factor", fmt::format("{:g}", factor_)}}};
  }

  template <class T>
  void apply(const Work<T>& work, Index row, std::span<const T> in, std::span<T> out) const {
    for (std::size_t t = 0; t < in.size(); ++t) out[t] = in[t] * static_cast<T>(factor_ + error_);
    work.count(kGained, row);
  }

  Reference reference(std::span<const double> in, const formats::TraceInfo&) const {
    Reference exact{{in.begin(), in.end()}, 0x1p-22 * std::abs(factor_) * survey::peak_of(in)};
    for (double& sample : exact.samples) sample *= factor_;
    return exact;
  }

 private:
  double factor_;
  double error_;
};

}  // namespace

const StepKind kGainStep{
    "correlate|convert",
    [](std::string_view) { return options::OptionGroup{"Gain", {&kGain, &kGainError}}; },
    [](Setup& setup) -> std::unique_ptr<Step> {
      return setup.settings.has(kGain) ? std::make_unique<Gain>(setup) : nullptr;
    }};

}  // namespace lagwise::steps
