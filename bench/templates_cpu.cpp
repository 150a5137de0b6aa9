// 100 templates on a day's record, on one core. Exits with 1 if a result is wrong.
#include <cstdio>

#include "support/templates_day.hpp"
#include "support/timing.hpp"

namespace lagwise::bench {
namespace {

bool run(bool troubled, Array<float, 3>& scores) {
  const Day day(troubled);
  const TemplateMatcher<float> matcher(Device::cpu(1), day.templates(), {Day::kSamples});
  std::vector<Peak<float>> peaks;
  const std::vector<double> seconds =
      race({[&] { matcher(day.record(), scores); },
            [&] { peaks = matcher.peaks(day.record(), Day::kThreshold); }},
           troubled ? 1 : 3);
  const auto values = scores.read();
  const bool right = day.agrees_with(matcher.device(), values) && Day::are_the_buried(peaks);
  std::printf("%s%s day: scores %.4f s, peaks %.4f s; %s\n", right ? "" : "WRONG ",
              troubled ? "troubled" : "plain", seconds[0], seconds[1], matcher.explain().c_str());
  return right;
}

}  // namespace
}  // namespace lagwise::bench

int main() {
  using namespace lagwise::bench;
  lagwise::Array<float, 3> scores({1, Day::kTemplates, Day::kLags});
  const bool plain = run(false, scores);
  return run(true, scores) && plain ? 0 : 1;
}
