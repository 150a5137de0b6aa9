#include "formats/source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace lagwise::formats {

void Source::read_stretch(const TraceRun& trace, Index first_sample, const Samples& samples,
                          ReadBuffer& buffer) const {
  TraceInfo info;
  OriginalHeader header;
  std::visit(
      [&]<class T>(std::span<T> stretch) {
        std::vector<T> whole(trace.samples);
        read(trace, {{&info, 1}, {&header, 1}, std::span(whole)}, buffer);
        std::copy_n(whole.begin() + first_sample, stretch.size(), stretch.begin());
      },
      samples);
}

std::string Source::receiver_name(Index trace) const {
  TraceInfo info;
  list(trace, {&info, 1});
  const Station& station = info.receiver;
  const std::string component = fmt::format("code {:2}", info.plain_code());
  if (station.has_number()) {
    return fmt::format("line {:10.2f} point {:10.2f} {}", station.line, station.point, component);
  }
  return fmt::format("channel {:10} {} at {}, {}", info.channel, component, station.x, station.y);
}

bool is_same_interval(double first_us, double second_us) {
  return std::abs(first_us - second_us) <= 1e-4 * first_us || std::round(first_us) == second_us ||
         first_us == std::round(second_us);
}

}  // namespace lagwise::formats
