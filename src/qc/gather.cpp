#include "qc/gather.hpp"

#include <algorithm>
#include <cmath>

#include "qc/chart.hpp"
#include "qc/measures.hpp"

namespace lagwise::qc {
namespace {

// A sweep is strong at all its frequencies, so it is the first to show as moire.
constexpr Index kLongestSignedStep = 4;
constexpr Index kLongestSignedRawStep = 1;
// Sizes get no more rows than their frame has pixels, so that one spike stays black.
constexpr Index kCellsInSizeRow = 3;
// Pixels are repeated up to this, since a browser blurs a picture that it has to enlarge.
constexpr Index kLeastPixels = 400;
// A browser averages pixels only where it halves both sides; otherwise it skips rows, and events
// with them. So a picture of over twice the height of its frame is made over twice as wide too.
constexpr Index kMostRowsUnaveraged = 1100;
constexpr Index kWidthToAverage = 1500;
// Of the trace's rms. It keeps the AGC from making a signal of rounding errors.
constexpr double kAgcFloor = 0.001;

double square(float value) { return std::isnan(value) ? 0 : double{value} * value; }

double rms_of_finite(const std::vector<float>& values) {
  double sum = 0;
  for (const float value : values) sum += square(value);
  return sum == 0 ? 0 : std::sqrt(sum / std::ssize(values));
}

}  // namespace

Gather::Gather(std::vector<const Column*> columns, std::optional<double> interval_us, bool is_raw)
    : columns_(std::move(columns)) {
  std::ranges::sort(columns_, {}, [](const Column* column) { return column->name.number; });
  lay_out_rows(interval_us, is_raw);
  std::vector<double> levels;
  for (Index i = 0; i < std::ssize(columns_); ++i) {
    const double rms = rms_of_finite(placed_[i].values) * columns_[i]->unit;
    if (rms > 0 && columns_[i]->health != Health::marked_dead) levels.push_back(rms);
  }
  std::ranges::sort(levels);
  if (levels.empty()) return;
  typical_rms_ = levels[levels.size() / 2];
  if (is_envelope_) measure_range();
}

// The colours are spread over nearly all of the picture's values, but not over a few wild ones.
void Gather::measure_range() {
  constexpr double kNarrowestDb = 20;
  constexpr double kWidestDb = 60;
  std::vector<float> levels;
  for (Index i = 0; i < std::ssize(columns_); ++i) {
    if (columns_[i]->health != Health::live) continue;
    const double unit_db = 20 * (std::log10(columns_[i]->unit) - std::log10(typical_rms_));
    for (const float value : placed_[i].values) {
      if (std::abs(value) > 0) levels.push_back(20 * std::log10(std::abs(value)) + unit_db);
    }
  }
  if (levels.empty()) return;
  const auto percentile = [&](double share) {
    const auto place = levels.begin() + static_cast<Index>(share * levels.size());
    std::ranges::nth_element(levels, place);
    return std::round(double{*place});
  };
  const double top = std::max(percentile(0.997), range_db_.second);
  range_db_ = {std::clamp(percentile(0.02), top - kWidestDb, top - kNarrowestDb), top};
}

std::pair<double, double> Gather::range_db(Gain gain) const {
  return gain == Gain::none ? range_db_ : std::pair(-20.0, 10.0);
}

void Gather::lay_out_rows(std::optional<double> interval_us, bool is_raw) {
  // A dead trace's header may hold anything, so it has a say only if all are dead.
  std::vector<const Column*> trusted = columns_;
  std::erase_if(trusted,
                [](const Column* column) { return column->health == Health::marked_dead; });
  if (trusted.empty()) trusted = columns_;
  const auto [earliest, latest] = std::ranges::minmax(trusted, {}, &Column::delay_ms);
  const Index longest = std::ranges::max(columns_, {}, &Column::samples)->samples;
  constexpr double kWidestSpread = 3;  // in lengths of a trace
  const double samples_per_ms = 1000 / interval_us.value_or(INFINITY);
  const double spread = (latest->delay_ms - earliest->delay_ms) * samples_per_ms;
  if (interval_us && spread <= kWidestSpread * longest) delay_ms_ = earliest->delay_ms;

  std::vector<Index> starts;
  Index extent = 1;
  for (const Column* column : columns_) {
    const bool is_shifted = delay_ms_ && column->health != Health::marked_dead;
    starts.push_back(is_shifted ? std::llround((column->delay_ms - *delay_ms_) * samples_per_ms)
                                : 0);
    extent = std::max(extent, starts.back() + column->samples);
  }
  step_ = (extent + Column::kMostCells - 1) / Column::kMostCells;
  is_envelope_ = step_ > (is_raw ? kLongestSignedRawStep : kLongestSignedStep);
  if (is_envelope_) step_ *= kCellsInSizeRow;
  // Sketches are coarser still.
  step_ = std::max(step_, std::ranges::max(columns_, {}, &Column::step)->step);
  is_envelope_ = is_envelope_ || step_ > kLongestSignedStep;
  rows_ = (extent + step_ - 1) / step_;
  for (Index i = 0; i < std::ssize(columns_); ++i)
    placed_.push_back(place(*columns_[i], starts[i]));

  const double interval = interval_us.value_or(1);
  agc_samples_ = std::max<Index>(std::llround(round_step(extent * interval / 6) / interval), 1);
}

Gather::Placed Gather::place(const Column& column, Index start) const {
  Placed placed{.first = start / step_};
  for (Index cell = 0; cell < std::ssize(column.cells); ++cell) {
    const Index row = (start + cell * column.step) / step_ - placed.first;
    placed.values.resize(row + 1);
    placed.values[row] = stronger(placed.values[row], column.cells[cell]);
  }
  return placed;
}

std::vector<double> Gather::divisors(Index column, Gain gain) const {
  const std::vector<float>& values = placed_[column].values;
  const Index count = std::ssize(values);
  const double rms = rms_of_finite(values);
  std::vector<double> result(count,
                             gain == Gain::none ? typical_rms_ / columns_[column]->unit : rms);
  if (gain != Gain::agc) return result;

  std::vector<double> energy_before(count + 1);
  for (Index i = 0; i < count; ++i) energy_before[i + 1] = energy_before[i] + square(values[i]);
  const Index reach = std::max<Index>(agc_samples_ / step_ / 2, 1);
  for (Index i = 0; i < count; ++i) {
    const Index begin = std::max<Index>(i - reach, 0);
    const Index end = std::min(i + reach + 1, count);
    const double local = std::sqrt((energy_before[end] - energy_before[begin]) / (end - begin));
    result[i] = std::max(local, kAgcFloor * rms);
  }
  return result;
}

std::string Gather::png(Gain gain) const {
  const auto repeats = [](Index count, Index least) { return (least + count - 1) / count; };
  const Index across =
      repeats(std::ssize(columns_), rows_ > kMostRowsUnaveraged ? kWidthToAverage : kLeastPixels);
  const Index down = repeats(rows_, kLeastPixels);
  const Index width = across * std::ssize(columns_);
  const std::pair<double, double> range = range_db(gain);
  const auto shade = [&](float value, double divisor, Health health) -> Pixel {
    if (health == Health::marked_dead || health == Health::all_zero) return kDead;
    if (std::isnan(value)) return kNotFinite;
    const double level = value == 0 ? 0 : value / divisor;
    if (!is_envelope_) return grey((level / kClip + 1) / 2);
    return colour((20 * std::log10(std::abs(level)) - range.first) / (range.second - range.first));
  };
  std::vector<Pixel> pixels(width * down * rows_, kNoSample);
  for (Index column = 0; column < std::ssize(columns_); ++column) {
    const Placed& placed = placed_[column];
    const std::vector<double> divisor = divisors(column, gain);
    for (Index i = 0; i < std::ssize(placed.values); ++i) {
      const Pixel pixel = shade(placed.values[i], divisor[i], columns_[column]->health);
      for (Index line = (placed.first + i) * down; line < (placed.first + i + 1) * down; ++line) {
        std::fill_n(pixels.begin() + line * width + column * across, across, pixel);
      }
    }
  }
  return encode_png(pixels, width);
}

}  // namespace lagwise::qc
