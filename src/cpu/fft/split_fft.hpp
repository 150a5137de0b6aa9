#pragma once

#include <array>
#include <complex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cpu/aligned_buffer.hpp"
#include "cpu/fft/lane_fft.hpp"

namespace lagwise::cpu::fft {

/// One contiguous complex transform, seen as a row-major matrix: transform the columns, multiply
/// by twiddles, transpose, and transform the columns again. Memory is read once and written once.
template <class T>
class SplitFft {
 public:
  using Complex = std::complex<T>;

  struct Call {
    bool inverse;
    T* work;  // aligned, of `work_size()` elements
    int threads;
    Walk& walk;
  };

  SplitFft(const Kernels<T>& kernels, Planner& planner, const SplitRecipe& recipe);

  Index work_size() const;
  /// Those that the walk takes in one transform.
  Index steps(bool real_odd) const;

  /// `output` may be `input`. Not for the recipe of a real signal, which may lack bins.
  void run(const Complex* input, Complex* output, T scale, const Call& call) const;
  /// For an odd number of real samples. Half the matrix mirrors the rest, and is left out, and real
  /// columns share transforms in pairs. A chirp is shorter instead. The two lines may overlap.
  void forward_real(const T* samples, Complex* bins, T scale, const Call& call) const;
  void inverse_real(const Complex* bins, T* samples, T scale, const Call& call) const;
  std::string explain() const;

 private:
  /// With a spare point for `separate_points`.
  Index first_size() const { return first_.buffer_size() + kernels_.point(); }
  Index matrix_size() const { return row_groups_ * pitch_ + first_size(); }
  /// Calls first(i, buffer, walk) for each i below `first_tasks`, and then second(i, walk).
  template <class First, class Second>
  void run_halves(Index first_tasks, const First& first, Index second_tasks, const Second& second,
                  const Call& call) const;
  /// Moves the bins at `slots` of a group of columns into the second transform's buffers.
  void turn(const T* buffer, std::span<const Slot> slots, Index group, const Call& call) const;
  void run_matrix(const Complex* input, Complex* output, T scale, const Call& call) const;
  void multiply(const Complex* a, const Complex* b, Complex* result, Index count,
                const Call& call) const;
  Complex* padded(const Call& call) const {
    return reinterpret_cast<Complex*>(call.work + matrix_size());
  }
  /// Takes the first `count` numbers at `padded(call)`, and leaves the result there.
  void convolve_with_chirp(Index count, T scale, const Call& call) const;

  Kernels<T> kernels_;
  LaneFft<T> first_;
  LaneFft<T> second_;
  // Rows and columns go in groups of one for each lane.
  Index row_groups_;
  Index column_groups_;
  Index pitch_;  // between the second transform's buffers
  // Forward and inverse.
  std::array<std::vector<Slot>, 2> input_slots_;
  std::array<std::vector<Slot>, 2> output_slots_;
  // For the two real columns or rows that share a transform.
  std::array<std::vector<Slot>, 2> real_input_slots_;
  std::array<std::vector<Slot>, 2> real_output_slots_;
  std::vector<Slot> mirror_slots_;
  std::vector<Slot> turn_slots_;
  // A twiddle is the product of one for the lane and one for the group: both tables stay small.
  AlignedBuffer<T> lane_twiddles_;
  std::vector<Complex> group_twiddles_;
  std::optional<Chirp<T>> chirp_;
};

}  // namespace lagwise::cpu::fft
