#include "cuda/image/levels.hpp"

#include "cuda/image/pixel_walk.cuh"

namespace lagwise::cuda::image {
namespace {

struct PieceLevel {
  double peak;
  double squares;  // of the pixels over 2^exponent_of(peak)
};

/// Bounded, so that two to its negative is a normal number.
LAGWISE_DEVICE int exponent_of(double peak) {
  constexpr int kLimit = 1022;
  return max(-kLimit, min(ilogb(peak), kLimit));
}

template <class T>
__global__ void measure_pieces(const __grid_constant__ Task<T> task, Index pieces,
                               bool with_squares, PieceLevel* out) {
  const Team warp(kWarp);
  warp.for_each_item(task.items() * task.inputs * pieces, [&](Index job) {
    const Index image = job / pieces;
    const T* pixels = task.pixels(image / task.inputs, static_cast<int>(image % task.inputs));
    const auto for_each_pixel = [&](auto visit) {
      walk_piece(job % pieces, task.y.samples, task.x.samples, [&](Index row, Index column) {
        visit(pixels[row * task.batch.images.stride(2) + column * task.batch.images.stride(3)]);
      });
    };
    T peak = 0;
    for_each_pixel([&](T pixel) { peak = fmax(peak, fabs(pixel)); });
    peak = warp.largest(peak);
    KahanSum<double> squares;
    if (with_squares) {
      const double scale = ldexp(1.0, -exponent_of(peak));
      for_each_pixel([&](T pixel) { squares.add((pixel * scale) * (pixel * scale)); });
    }
    const double sum = warp.sum(squares.value);
    if (warp.lane() == 0) out[job] = {peak, sum};
  });
}

LAGWISE_DEVICE WideNumber divisor_for(double squares, int exponent, int norm_power) {
  if (squares == 0) return {};
  if (!isfinite(squares)) return {std::numeric_limits<double>::quiet_NaN(), 0};
  int bits = 0;
  const double mantissa = frexp(1 / (norm_power == 1 ? sqrt(squares) : squares), &bits);
  return {mantissa, bits - norm_power * exponent};
}

template <class T>
__global__ void join_pieces(const PieceLevel* all, Index images, Index pieces, int norm_power,
                            Level* levels) {
  const Team warp(kWarp);
  warp.for_each_item(images, [&](Index image) {
    const PieceLevel* own = all + image * pieces;
    double peak = 0;
    for (Index i = warp.lane(); i < pieces; i += kWarp) peak = fmax(peak, own[i].peak);
    peak = warp.largest(peak);
    const int exponent = exponent_of(peak);
    KahanSum<double> squares;
    for (Index i = warp.lane(); i < pieces; i += kWarp) {
      squares.add(ldexp(own[i].squares, 2 * (exponent_of(own[i].peak) - exponent)));
    }
    const WideNumber divisor = divisor_for(warp.sum(squares.value), exponent, norm_power);
    const int shift = shift_for(loudness_of(static_cast<T>(peak)));
    if (warp.lane() == 0) levels[image] = {exponent, shift, divisor};
  });
}

}  // namespace

template <class T>
Scratch<Level> measure_levels(const Workspace& workspace, const Task<T>& task, int norm_power,
                              cudaStream_t stream) {
  const Index images = task.items() * task.inputs;
  const Index pieces = divide_up(task.y.samples * task.x.samples, kPiece);
  const auto parts = workspace.scratch<PieceLevel>(images * pieces, stream);
  auto levels = workspace.scratch<Level>(images, stream);
  launch(measure_pieces<T>, grid_for(workspace.card(), images * pieces, kWarp), stream, task,
         pieces, norm_power > 0, parts.get());
  launch(join_pieces<T>, grid_for(workspace.card(), images, kWarp), stream, parts.get(), images,
         pieces, norm_power, levels.get());
  return levels;
}

template Scratch<Level> measure_levels(const Workspace&, const Task<float>&, int, cudaStream_t);
template Scratch<Level> measure_levels(const Workspace&, const Task<double>&, int, cudaStream_t);

}  // namespace lagwise::cuda::image
