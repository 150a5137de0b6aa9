#include "qc/gather.hpp"

#include <png.h>

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "qc/chart.hpp"
#include "qc/measures.hpp"

namespace lagwise::qc {
namespace {

constexpr Index kFewestInShot = 12;
constexpr Index kLongestSignedStep = 4;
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

// The palette: greys from white to black, then three marks. An odd number gives zero its own grey.
constexpr int kGreys = 63;
enum Mark : std::uint8_t { kNoSample = kGreys, kDead, kNotFinite };

std::string encode_png(const std::vector<std::uint8_t>& pixels, Index width) {
  std::vector<std::uint8_t> palette;
  for (int grey = 0; grey < kGreys; ++grey) {
    palette.insert(palette.end(), 3, 255 - 255 * grey / (kGreys - 1));
  }
  palette.insert(palette.end(), {0xDD, 0xE7, 0xF3, 0xF0, 0xA8, 0x1E, 0xD9, 0x26, 0x38});
  png_image image{.version = PNG_IMAGE_VERSION,
                  .width = static_cast<png_uint_32>(width),
                  .height = static_cast<png_uint_32>(pixels.size() / width),
                  .format = PNG_FORMAT_RGB_COLORMAP,
                  .flags = PNG_IMAGE_FLAG_FAST,
                  .colormap_entries = kNotFinite + 1};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string png(size, '\0');
  if (png_image_write_to_memory(&image, png.data(), &size, 0, pixels.data(), 0, palette.data()) ==
      0) {
    fail(ErrorCode::io_failure, "cannot encode a picture for the QC page: {}", image.message);
  }
  png.resize(size);
  return png;
}

double square(float value) { return std::isnan(value) ? 0 : double{value} * value; }

double rms_of_finite(const std::vector<float>& values) {
  double sum = 0;
  for (const float value : values) sum += square(value);
  return sum == 0 ? 0 : std::sqrt(sum / std::ssize(values));
}

std::uint8_t shade(float value, double divisor, Health health, bool size_only) {
  if (health == Health::marked_dead || health == Health::all_zero) return kDead;
  if (std::isnan(value)) return kNotFinite;
  const double level = value == 0 ? 0 : std::clamp(value / divisor / Gather::kClip, -1.0, 1.0);
  return std::lround((size_only ? std::abs(level) : (level + 1) / 2) * (kGreys - 1));
}

}  // namespace

Gather::Gather(const Digest& digest) {
  choose_columns(digest);
  lay_out_rows(digest.interval_us);
  std::vector<double> levels;
  for (Index i = 0; i < std::ssize(columns_); ++i) {
    const double rms = rms_of_finite(placed_[i].values) * columns_[i]->unit;
    if (rms > 0 && columns_[i]->health != Health::marked_dead) levels.push_back(rms);
  }
  std::ranges::sort(levels);
  if (!levels.empty()) typical_rms_ = levels[levels.size() / 2];
}

bool Gather::shows_size_only() const { return step_ > kLongestSignedStep; }

void Gather::choose_columns(const Digest& digest) {
  const ShotRank& shot = digest.drawn_shot;
  const bool stands_alone = digest.traces_in_drawn_shot >= kFewestInShot;
  for (const auto& [key, column] : digest.columns.entries()) {
    const ShotRank& rank = std::get<ShotRank>(key);
    if (rank.auxiliary != shot.auxiliary || rank.unwanted != shot.unwanted) break;
    if (rank != shot && stands_alone) break;
    spans_shots_ = rank != shot;
    columns_.push_back(&column);
  }
  std::ranges::sort(columns_, {}, [](const Column* column) { return column->name.number; });
}

void Gather::lay_out_rows(std::optional<double> interval_us) {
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
  step_ = (extent + Digest::kMostCells - 1) / Digest::kMostCells;
  if (shows_size_only()) step_ *= kCellsInSizeRow;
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
  std::vector<std::uint8_t> pixels(width * down * rows_, kNoSample);
  for (Index column = 0; column < std::ssize(columns_); ++column) {
    const Placed& placed = placed_[column];
    const std::vector<double> divisor = divisors(column, gain);
    for (Index i = 0; i < std::ssize(placed.values); ++i) {
      const std::uint8_t pixel =
          shade(placed.values[i], divisor[i], columns_[column]->health, shows_size_only());
      for (Index line = (placed.first + i) * down; line < (placed.first + i + 1) * down; ++line) {
        std::fill_n(pixels.begin() + line * width + column * across, across, pixel);
      }
    }
  }
  return encode_png(pixels, width);
}

}  // namespace lagwise::qc
