// A pass of radix R cuts a line of L points into R parts of L / R, each twiddled to be a problem of
// the line's own kind: modulo t^length - i down a column, and cyclic along a row.
#include "cuda/image/outer_passes.hpp"

#include "core/unit_roots.hpp"
#include "cuda/butterflies.cuh"

namespace lagwise::cuda::image {
namespace {

constexpr int kThreads = 256;

template <class T>
struct PassWork {
  Task<T> task;
  Index first_unit;
  T* points;
  int rows;  // complex
  int columns;
  int plane_height;
  int blocks_per_tile;
  T inverse_points;

  bool down;
  bool inverse;
  bool outermost;  // reads pixels or writes lags
  int leg;
  const Complex<T>* factors;  // R twists, then R x leg twiddles
};

/// The points of one butterfly in a tile whose planes each hold their real rows, then the others.
template <class T>
struct Line {
  int row;
  int column;
  int offset;  // in its part
  T* first;
  Index stride;
  Index to_imaginary;
};

template <int R, class T>
LAGWISE_DEVICE Line<T> line_of(const PassWork<T>& work, Index tile, unsigned index) {
  const unsigned across = work.down ? work.columns : work.columns / R;
  unsigned row = index / across, column = index % across;
  unsigned& along = work.down ? row : column;
  const unsigned offset = along % work.leg;
  along = (along - offset) * R + offset;
  const Index width = work.columns;
  const Index stored_row = 2 * (tile * work.rows + row) - row % work.plane_height;
  return {static_cast<int>(row),
          static_cast<int>(column),
          static_cast<int>(offset),
          work.points + stored_row * width + column,
          work.down ? 2 * work.leg * width : work.leg,
          work.plane_height * width};
}

/// The inverse is the forward pass on conjugates, with its two sets of factors exchanged.
template <class T, int R>
__global__ void __launch_bounds__(kThreads) outer_pass(const __grid_constant__ PassWork<T> work) {
  const Task<T>& task = work.task;
  const unsigned tile = blockIdx.x / work.blocks_per_tile;
  const unsigned index = blockIdx.x % work.blocks_per_tile * kThreads + threadIdx.x;
  if (index >= work.rows * work.columns / R) return;
  const Line<T> line = line_of<R>(work, tile, index);
  const unsigned channels = work.inverse ? task.outputs : task.inputs;
  const int channel = tile % channels;
  const T sign = work.inverse ? -1 : 1;

  Complex<T> z[R], out[R];
  if (work.outermost && !work.inverse) {
    const TilePosition place = task.place_of(work.first_unit + tile / channels);
    Patch<T> patch = task.patch(place, channel, 2 * work.rows, work.columns);
    const T* column = patch.column(line.column);
    if (column == nullptr) patch.rows.end = patch.rows.begin;
    const T scale = std::ldexp(T{1}, task.input_shift(place.item, channel));
#pragma unroll
    for (int j = 0; j < R; ++j) {
      const int row = line.row + j * work.leg;
      z[j] = {patch.at(column, row), patch.at(column, row + work.rows)};
    }
#pragma unroll
    for (int j = 0; j < R; ++j) z[j] = {z[j].re * scale, z[j].im * scale};
  } else {
#pragma unroll
    for (int j = 0; j < R; ++j) {
      const T* point = line.first + j * line.stride;
      z[j] = {point[0], sign * point[line.to_imaginary]};
    }
  }

  const Complex<T>* twiddles = work.factors + R + line.offset;
  const Complex<T>* before = work.inverse ? twiddles : work.factors;
  const Complex<T>* after = work.inverse ? work.factors : twiddles;
  const int before_step = work.inverse ? work.leg : 1, after_step = work.inverse ? 1 : work.leg;
  dft<R, 1>(z, out, any_weights([&](int j) { return before[j * before_step]; }));
#pragma unroll
  for (int k = 0; k < R; ++k) out[k] = times(out[k], after[k * after_step]);

  if (work.outermost && work.inverse) {
    const TilePosition place = task.place_of(work.first_unit + tile / channels);
    const Target<T> target = task.target(place, channel);
    if (line.column >= target.columns) return;
    const Gain<T> gain =
        task.gain(place.item, channel, task.output_shift(place.item, channel), work.inverse_points);
    T* column = target.lags + line.column * target.column_stride;
#pragma unroll
    for (int j = 0; j < 2 * R; ++j) {
      const int row = line.row + j * work.leg;
      const T value = j < R ? out[j % R].re : -out[j % R].im;
      if (row < target.rows) column[row * target.row_stride] = gain(value);
    }
  } else {
#pragma unroll
    for (int k = 0; k < R; ++k) {
      T* point = line.first + k * line.stride;
      point[0] = out[k].re;
      point[line.to_imaginary] = sign * out[k].im;
    }
  }
}

template <class T>
auto kernel_for(int radix) {
  switch (radix) {
    case 2:
      return outer_pass<T, 2>;
    case 3:
      return outer_pass<T, 3>;
    case 4:
      return outer_pass<T, 4>;
    case 6:
      return outer_pass<T, 6>;
    case 8:
      return outer_pass<T, 8>;
    case 12:
      return outer_pass<T, 12>;
    default:
      return outer_pass<T, 16>;
  }
}

template <class T>
std::vector<Complex<T>> factors_for(int radix, Index leg, bool twisted) {
  const detail::UnitRoots root(4 * leg * radix);
  std::vector<Complex<T>> factors;
  const auto add = [&](Index power) {
    factors.push_back({static_cast<T>(root(power).real()), static_cast<T>(root(power).imag())});
  };
  for (int j = 0; j < radix; ++j) add(twisted ? j * leg : 0);
  for (int k = 0; k < radix; ++k) {
    for (Index n = 0; n < leg; ++n) add(n * (4 * k + (twisted ? 1 - radix : 0)));
  }
  return factors;
}

}  // namespace

std::vector<int> outer_radices(Index planes) {
  std::vector<int> radices;
  for (; planes > 16; planes /= radices.back()) radices.push_back(planes < 64 ? 8 : 16);
  if (planes > 1) radices.push_back(static_cast<int>(planes));
  return radices;
}

template <class T>
OuterPasses<T>::OuterPasses(const Workspace& workspace, Shape<2> lengths, const TileShape& plane)
    : lengths_(lengths), plane_height_(plane.height) {
  for (const bool down : {true, false}) {
    Index leg = down ? lengths[0] / 2 : lengths[1];
    for (const int radix : outer_radices(leg / (down ? plane.height : plane.columns()))) {
      leg /= radix;
      passes_.push_back(
          {radix, down, static_cast<int>(leg), workspace.upload(factors_for<T>(radix, leg, down))});
    }
  }
}

template <class T>
void OuterPasses<T>::split(const Task<T>& task, Index first_unit, Index units, T* points,
                           cudaStream_t stream) const {
  for (const Pass& pass : passes_) run(pass, false, task, first_unit, units, points, stream);
}

template <class T>
void OuterPasses<T>::merge(const Task<T>& task, Index first_unit, Index units, T* points,
                           cudaStream_t stream) const {
  for (int i = count() - 1; i >= 0; --i) {
    run(passes_[i], true, task, first_unit, units, points, stream);
  }
}

template <class T>
void OuterPasses<T>::run(const Pass& pass, bool inverse, const Task<T>& task, Index first_unit,
                         Index units, T* points, cudaStream_t stream) const {
  const Index complex_points = lengths_.size() / 2;
  const Index blocks_per_tile = divide_up(complex_points / pass.radix, kThreads);
  const Index tiles = units * (inverse ? task.outputs : task.inputs);
  launch(
      kernel_for<T>(pass.radix), {static_cast<int>(tiles * blocks_per_tile), kThreads}, stream,
      {task, first_unit, points, static_cast<int>(lengths_[0] / 2), static_cast<int>(lengths_[1]),
       plane_height_, static_cast<int>(blocks_per_tile), static_cast<T>(1.0 / complex_points),
       pass.down, inverse, &pass == passes_.data(), pass.leg, pass.factors.data()});
}

template class OuterPasses<float>;
template class OuterPasses<double>;

}  // namespace lagwise::cuda::image
