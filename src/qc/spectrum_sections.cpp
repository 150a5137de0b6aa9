#include <fmt/format.h>

#include <algorithm>

#include "qc/figures.hpp"
#include "qc/markup.hpp"
#include "qc/sections.hpp"

namespace lagwise::qc {
namespace {

constexpr double kFloorDb = -300;
constexpr double kBandEdgeDb = -6;
constexpr double kBandFootDb = -20;

/// Powers as dB below their peak.
std::vector<double> in_db(std::vector<double> power) {
  const double peak = std::ranges::max(power);
  for (double& value : power) value = std::max(10 * std::log10(value / peak), kFloorDb);
  return power;
}

Series spectrum_series(std::vector<double> power, const Units& units) {
  const double step = units.nyquist() / (std::ssize(power) - 1);
  return {0, step, in_db(std::move(power))};
}

/// The first and last indices at which the spectrum reaches `db`.
std::pair<Index, Index> band_above(const Series& spectrum, double db) {
  const auto reaches = [db](double value) { return value >= db; };
  const std::vector<double>& values = spectrum.values;
  return {std::ranges::find_if(values, reaches) - values.begin(),
          values.rend() - std::find_if(values.rbegin(), values.rend(), reaches) - 1};
}

std::string describe_bands(const Series& spectrum, const Units& units) {
  const auto shown = [&](Index bin) {
    const double frequency = bin * spectrum.step;
    return frequency < 100 ? fmt::format("{:.3g}", frequency) : fmt::format("{:.0f}", frequency);
  };
  const auto band = [&](double db) {
    const auto [low, high] = band_above(spectrum, db);
    return fmt::format("{} to {} {} at −{:g} dB", shown(low), shown(high), units.frequency(), -db);
  };
  return band(kBandEdgeDb) + ", and " + band(kBandFootDb);
}

Axis db_axis(double lowest) { return Axis::numbered("Amplitude (dB)", 3, lowest, 7); }

std::string average_spectra(const std::vector<Side>& sides, const Units& units) {
  Chart chart(frequency_axis(0, units.nyquist(), units), db_axis(-60), "tall");
  std::string legend;
  for (const Side& side : sides) {
    const auto& spectra = side.digest->spectra.entries();
    if (spectra.empty()) continue;
    std::vector<double> sum(spectra.begin()->second.size());
    Index count = 0;
    for (const auto& [key, power] : spectra) {
      if (key.first != spectra.begin()->first.first) break;
      std::ranges::transform(sum, power, sum.begin(), std::plus());
      ++count;
    }
    const Series spectrum = spectrum_series(std::move(sum), Units(side.digest->interval_us));
    chart.curve(spectrum, side.style);
    legend += fmt::format("<i class='{}'></i>{} ({}): {}.<br>", side.style, escaped(side.name),
                          counted(count, "trace"), describe_bands(spectrum, units));
  }
  if (legend.empty()) return element("p", "No trace has finite samples that vary.");
  return chart.figure("spectrum", "Mean power of traces from the whole file",
                      legend +
                          "Every trace has the same weight, and its mean is removed. Each "
                          "curve peaks at 0 dB.");
}

std::string pilot_signal(const survey::Pilot& pilot, const Units& units) {
  const double start = units.known ? pilot.delay_ms / 1000 : 0;
  const Index last = std::ssize(pilot.samples) - 1;
  const double peak =
      std::abs(std::ranges::max(pilot.samples, {}, [](double sample) { return std::abs(sample); }));
  Series signal{start, units.interval, pilot.samples};
  for (double& value : signal.values) value /= peak;
  Chart chart(time_axis(start, start + std::max<Index>(last, 1) * units.interval, units),
              Axis::numbered("Amplitude / peak", 1.1, -1.1, 5));
  chart.curve(signal, "after");
  return chart.figure("pilot-signal", "Signal",
                      fmt::format("{}, with a peak of {:.4g}.", counted(last + 1, "sample"), peak));
}

std::string pilot_spectrum(Series spectrum, const Units& units) {
  const std::string band = describe_bands(spectrum, units);
  // A sweep often fills a small part of the band that the interval allows.
  constexpr double kFaintDb = -40;
  const Index last = std::clamp<Index>(band_above(spectrum, kFaintDb).second * 3 / 2, 8,
                                       std::ssize(spectrum.values) - 1);
  spectrum.values.resize(last + 1);
  Chart chart(frequency_axis(0, last * spectrum.step, units), db_axis(-60));
  chart.curve(spectrum, "after");
  return chart.figure("pilot-spectrum", "Spectrum", band + ".");
}

// Enough lags either side for a few cycles at the low end of the band.
std::string pilot_wavelet(const std::vector<double>& lags, const Series& spectrum,
                          const Units& units) {
  const auto [low, high] = band_above(spectrum, kBandEdgeDb);
  const double slowest = std::max({low * 1.0, high / 16.0, 1.0}) * spectrum.step;
  const Index last = std::ssize(lags) - 1;
  const Index reach =
      std::min(std::max<Index>(std::llround(2 / slowest / units.interval), 20), last);
  Series wavelet{-reach * units.interval, units.interval};
  for (Index lag = -reach; lag <= reach; ++lag) wavelet.values.push_back(lags[std::abs(lag)]);
  const double edge = std::max<Index>(reach, 1) * units.interval;
  const double trough = std::min(std::ranges::min(lags), 0.0);
  Chart chart(
      Axis::numbered(fmt::format("Lag ({})", units.time()), -edge, edge, 8, units.least_tick()),
      Axis::numbered("Amplitude / peak", 1.1, trough - 0.1, 5));
  chart.curve(wavelet, "after");
  return chart.figure(
      "pilot-autocorrelation", "Autocorrelation",
      fmt::format("The zero-phase wavelet. Its deepest trough is {:.0f}% of its peak.",
                  std::abs(100 * trough)));
}

std::string pilot_side_lobes(const std::vector<double>& lags, const Units& units) {
  constexpr Index kPoints = 400;
  const Index group = (std::ssize(lags) + kPoints - 1) / kPoints;
  std::vector<double> power((std::ssize(lags) + group - 1) / group);
  for (Index lag = 0; lag < std::ssize(lags); ++lag) {
    power[lag / group] = std::max(power[lag / group], lags[lag] * lags[lag]);
  }
  Chart chart(Axis::numbered(fmt::format("Lag ({})", units.time()), 0,
                             std::max<Index>(std::ssize(lags) - 1, 1) * units.interval, 8,
                             units.least_tick()),
              db_axis(-120));
  chart.curve({0, group * units.interval, in_db(std::move(power))}, "after");
  return chart.figure(
      "pilot-side-lobes", "Side lobes",
      "The peaks of the autocorrelation at all lags. Harmonics show as ghosts here.");
}

std::string pilot_section(const ShownPilot& shown, const Units& units) {
  const PilotMeasures measures = measure_pilot(shown.pilot.samples);
  if (measures.power.empty()) return "";
  const Series spectrum = spectrum_series(measures.power, units);
  const std::string note = fmt::format("This is {}, as the job cut it.{}", shown.pilot.name,
                                       shown.shot ? " Each shot has its own." : "");
  return section(
      "pilot", "Pilot",
      element("p class='note'", note) +
          wrap("div class='row'",
               pilot_signal(shown.pilot, units) + pilot_spectrum(spectrum, units)) +
          wrap("div class='row'", pilot_wavelet(measures.autocorrelation, spectrum, units) +
                                      pilot_side_lobes(measures.autocorrelation, units)) +
          wrap("div class='row'",
               frequency_time_figure("pilot-frequency-time", "Frequency and time",
                                     shown.pilot.samples, units)));
}

}  // namespace

std::string spectrum_sections(const Evidence& evidence, const std::vector<Side>& sides) {
  const Units units(evidence.before.interval_us);
  return section("spectra", "Average spectrum", average_spectra(sides, units)) +
         (evidence.pilot ? pilot_section(*evidence.pilot, units) : "");
}

}  // namespace lagwise::qc
