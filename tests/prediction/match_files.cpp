// Adaptive subtraction between raw float64 files in the current folder, for tests against NumPy.
//
// The file "job" holds the sizes and options that main reads, then a desired trace and an input
// channel for each link.
#include <fstream>
#include <iostream>
#include <vector>

#include "lagwise/matching_filter.hpp"
#include "lagwise/ragged.hpp"

namespace {

using namespace lagwise;

Array<double, 3> read(const char* path, Shape<3> shape) {
  Array<double, 3> array(shape);
  std::ifstream file(path, std::ios::binary);
  file.exceptions(std::ios::failbit);
  file.read(reinterpret_cast<char*>(array.overwrite().data()), array.size() * Index{8});
  return array;
}

void write(const char* path, const Array<double, 3>& array) {
  std::ofstream(path, std::ios::binary)
      .write(reinterpret_cast<const char*>(array.read().data()), array.size() * Index{8});
}

}  // namespace

int main() try {
  std::ifstream job("job");
  Shape<3> inputs;
  Shape<3> desired;
  Index length = 0;
  MatchingOptions options;
  DesignWindow& window = options.window.emplace();
  job >> inputs[0] >> inputs[1] >> inputs[2] >> desired[0] >> desired[1] >> desired[2] >> length >>
      options.lag >> window.first >> window.last >> options.prewhitening;
  std::vector<std::vector<Link>> table(desired[1]);
  for (int output = 0, input = 0, filter = 0; job >> output >> input; ++filter) {
    table.at(output).push_back({input, filter});
  }

  const MatchingFilter<double> match(Device::cuda_count() > 0 ? Device::cuda() : Device::cpu(),
                                     length, Ragged<Link, 2>(table), options);
  Array<double, 3> filters(match.filters_shape(inputs[0], inputs[1]));
  Array<double, 3> residuals(desired);
  match.subtract(read("inputs", inputs), read("desired", desired), residuals, {.filters = filters});
  write("filters", filters);
  write("residuals", residuals);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
