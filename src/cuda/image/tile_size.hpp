// The kernels that filter a whole tile on one multiprocessor, as the host sees them.
#pragma once

#include <vector>

#include "cuda/complex.hpp"
#include "cuda/image/task.hpp"
#include "cuda/launch.hpp"

namespace lagwise::cuda::image {

/// The neighbours down a column that one wide access moves.
template <class T>
struct alignas(16) Cell {
  static constexpr int kPoints = 16 / sizeof(Complex<T>);
  Complex<T> points[kPoints];
};

/// Division by multiplication, for dividends below 2^16.
class SmallDivisor {
 public:
  SmallDivisor() = default;
  explicit SmallDivisor(int divisor) : inverse_(0xFFFFFFFFU / divisor + 1) {}

  LAGWISE_HOST_DEVICE int divide(int value) const {
    return static_cast<int>(std::uint64_t{inverse_} * static_cast<unsigned>(value) >> 32);
  }

 private:
  unsigned inverse_ = 0;
};

/// 2 height x (outer inner) real points, folded into height x (outer inner) complex ones.
struct TileShape {
  int height = 0;
  int outer = 0;
  int inner = 0;
  int column_cells = 0;

  LAGWISE_HOST_DEVICE int rows() const { return 2 * height; }
  LAGWISE_HOST_DEVICE int columns() const { return outer * inner; }
  LAGWISE_HOST_DEVICE int cells() const { return columns() * column_cells; }
  /// Odd, so that neighbouring columns start in different banks of shared memory.
  LAGWISE_HOST_DEVICE int pitch() const { return column_cells + 1; }
};

/// A tile too large for the chip, once outer passes have split it into down x across planes. Each
/// plane looks like a tile on chip, and they lie side by side in one row-major array.
template <class T>
struct Planes {
  T* points = nullptr;  // units x channels x rows x columns; null if the tile is on chip
  int down = 1;
  int across = 1;

  LAGWISE_HOST_DEVICE int count() const { return down * across; }
};

enum class Trip : int {
  whole,    ///< From pixels to lags through a single link.
  forward,  ///< From pixels to `spectra`.
  back,     ///< From `spectra`, summed over an output's links, to lags.
};

/// One plane of one channel of one unit.
template <class T>
struct alignas(16) Job {
  Patch<T> source;
  Target<T> target;
  Gain<T> gain;
  int shift;
  int output;
  Index item;
  Cell<T>* spectrum;      // going forward its own; coming back that of the unit's input 0
  const Cell<T>* filter;  // for a whole trip its own; coming back that of filter 0
};

/// A block works out this many of its jobs side by side, so that their arithmetic costs little.
inline constexpr int kJobsAtOnce = 16;

/// Spectra lie in the order of their jobs, each by column as it lay in shared memory.
template <class T>
struct TileWork {
  Task<T> task;
  TileShape shape;
  SmallDivisor by_column_cells;
  const Complex<T>* twiddles = nullptr;  // outer x inner, then a twist for each row
  T inverse_points = 0;

  Trip trip = Trip::whole;
  Planes<T> planes;
  Index first_unit = 0;
  Index jobs = 0;
  Cell<T>* spectra = nullptr;
  const Cell<T>* filter_spectra = nullptr;
  Index first_filter = 0;  // of `filter_spectra`
  bool prefetch = false;

  LAGWISE_HOST_DEVICE Job<T> job(Index index) const {
    const int channels = trip == Trip::forward ? task.inputs : task.outputs;
    const Index plane = index % planes.count(), tile = index / planes.count();
    const Index unit = tile / channels;
    const int channel = static_cast<int>(tile % channels);
    const TilePosition place = task.place_of(first_unit + unit);

    Job<T> job{.gain = {1, 1}, .output = channel, .item = place.item};
    job.spectrum =
        spectra +
        (trip == Trip::back ? unit * task.inputs * planes.count() + plane : index) * shape.cells();
    if (trip != Trip::forward) {
      const Index filter = task.batch.filter_offset(place.item) - first_filter +
                           (trip == Trip::whole ? task.links[0].filter : 0);
      job.filter = filter_spectra + (filter * planes.count() + plane) * shape.cells();
    }
    if (planes.points != nullptr) {
      const Index across = plane % planes.across, width = planes.across * shape.columns();
      T* first = planes.points + ((index - across) * shape.rows() + across) * shape.columns();
      job.source = {first, width, 1, {0, 0, 0, shape.rows()}, {0, 0, 0, shape.columns()}};
      job.target = {first, width, 1, shape.rows(), shape.columns()};
      return job;
    }
    const bool back = trip == Trip::back;
    job.source = task.patch(place, back ? 0 : channel, shape.rows(), shape.columns());
    job.shift =
        back ? task.output_shift(place.item, channel) : task.input_shift(place.item, channel);
    if (trip != Trip::forward) {
      job.target = task.target(place, channel);
      job.gain = task.gain(place.item, channel, job.shift, inverse_points);
    }
    return job;
  }
};

template <class T>
struct TileSize : TileShape {
  void (*kernel)(TileWork<T>) = nullptr;
  int most_threads = 0;  // on one multiprocessor, as its registers allow

  int shared_bytes() const {
    return kJobsAtOnce * sizeof(Job<T>) +
           columns() * (pitch() * sizeof(Cell<T>) + sizeof(Complex<T>));
  }

  /// A block that has the multiprocessor to itself takes every thread that it can.
  int threads() const {
    const int by_column = static_cast<int>(detail::round_up(columns(), kWarp));
    return 2 * by_column > most_threads ? most_threads : by_column;
  }
};

/// One kernel for each list. They are split among files to compile side by side.
std::vector<TileSize<float>> short_tiles();
std::vector<TileSize<float>> tall_tiles();
std::vector<TileSize<double>> double_tiles();

}  // namespace lagwise::cuda::image
