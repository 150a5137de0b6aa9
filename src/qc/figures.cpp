#include "qc/figures.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "qc/markup.hpp"
#include "qc/picture.hpp"

namespace lagwise::qc {

Axis time_axis(double from, double to, const Units& units, int most_ticks) {
  return Axis::numbered(fmt::format("Time ({})", units.time()), from, to, most_ticks,
                        units.least_tick());
}

Axis frequency_axis(double from, double to, const Units& units) {
  return Axis::numbered(fmt::format("Frequency ({})", units.frequency()), from, to);
}

std::string colour_key(std::string_view from_text, std::string_view to_text) {
  return wrap("span class='key'", escaped(from_text) + "<i class='ramp'></i>" + escaped(to_text));
}

Chart strip_chart(const std::vector<std::pair<const Strip*, std::string>>& strips,
                  const Units& units) {
  constexpr int kRowPixels = 58;
  // In rows, which leave room for the label.
  constexpr double kMiddle = 0.64;
  constexpr double kSwing = 0.3;
  const auto start_of = [&](const Strip& strip) { return units.known ? strip.delay_ms / 1000 : 0; };
  double from = INFINITY;
  double to = -INFINITY;
  for (const auto& [strip, label] : strips) {
    from = std::min(from, start_of(*strip));
    to = std::max(to, start_of(*strip) + std::max<Index>(strip->samples - 1, 1) * units.interval);
  }
  Chart chart(time_axis(from, to, units, 10), {"", 0, static_cast<double>(strips.size())});
  chart.set_height(kRowPixels * std::ssize(strips));
  double row = 0;
  for (const auto& [strip, label] : strips) {
    const auto series = [&, strip = strip](const std::vector<float>& values) {
      Series curve{start_of(*strip) + (strip->step - 1) * units.interval / 2,
                   strip->step * units.interval};
      for (const float value : values) curve.values.push_back(row + kMiddle - kSwing * value);
      return curve;
    };
    chart.band(series(strip->lowest), series(strip->highest), "dense after");
    chart.label(row, fmt::format("{}. Peak {:.4g}", label, strip->peak));
    ++row;
  }
  return chart;
}

std::string frequency_time_figure(std::string_view id, std::string_view heading_text,
                                  std::span<const double> signal, const Units& units) {
  constexpr double kRangeDb = 60;
  const Spectrogram spectrogram = spectrogram_of(signal);
  if (spectrogram.power.empty()) return "";
  const auto db_at = [&](Index time, Index bin) {
    return 10 * std::log10(spectrogram.power[time * spectrogram.bins + bin]);
  };
  // Room for the third harmonic of the highest strong frequency.
  constexpr double kStrongDb = -8;
  Index strong = 1;
  for (Index time = 0; time < spectrogram.times; ++time) {
    for (Index bin = strong; bin < spectrogram.bins; ++bin) {
      if (db_at(time, bin) > kStrongDb) strong = bin;
    }
  }
  const Index bins = std::min(3 * strong + 8, spectrogram.bins);
  std::vector<Pixel> pixels;
  for (Index bin = bins - 1; bin >= 0; --bin) {
    for (Index time = 0; time < spectrogram.times; ++time) {
      pixels.push_back(colour(1 + db_at(time, bin) / kRangeDb));
    }
  }
  const double step = units.nyquist() / (spectrogram.bins - 1);
  Chart chart(time_axis(0, signal.size() * units.interval, units),
              frequency_axis((bins - 0.5) * step, -step / 2, units), "tall");
  chart.picture(encode_png(pixels, spectrogram.times), "power");
  return chart.figure(id, heading_text,
                      colour_key(fmt::format("−{:g}", kRangeDb), "0 dB") +
                          " A sweep is one line, and its harmonics are steeper ones.");
}

}  // namespace lagwise::qc
