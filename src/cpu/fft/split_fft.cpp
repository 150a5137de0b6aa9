#include "cpu/fft/split_fft.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/integers.hpp"
#include "core/unit_roots.hpp"
#include "cpu/fft/share.hpp"

namespace lagwise::cpu::fft {

template <class T>
SplitFft<T>::SplitFft(const Kernels<T>& kernels, Planner& planner, const SplitRecipe& recipe)
    : kernels_(kernels),
      first_(kernels, planner.in_lanes(recipe.rows)),
      second_(kernels, planner.in_lanes(recipe.columns)),
      row_groups_(detail::divide_up(recipe.rows, kernels.lanes)),
      column_groups_(detail::divide_up(recipe.columns, kernels.lanes)),
      pitch_(std::max(second_.buffer_size(), column_groups_ * kernels.lanes * kernels.point())),
      turn_slots_(first_.bins()),
      lane_twiddles_(row_groups_ * kernels.lanes * kernels.point()) {
  const int lanes = kernels.lanes;
  for (const bool inverse : {false, true}) {
    input_slots_[inverse] = part_slots(even_slots(recipe.rows, kernels.point()), lanes, inverse);
    output_slots_[inverse] = part_slots(second_.bins(), lanes, inverse);
  }
  real_input_slots_ = input_slots_[0];
  std::ranges::stable_partition(real_input_slots_,
                                [&](Slot slot) { return slot % kernels.point() == 0; });
  for (const Slot bin : second_.bins()) real_output_slots_.push_back(bin + lanes);
  const Index whole_rows = row_groups_ * lanes;
  turn_slots_.resize(whole_rows);  // spare lanes repeat bin 0, and are never written out

  const Index padded = recipe.rows * recipe.columns;
  const detail::UnitRoots roots(padded);
  for (Index k = 0; k < whole_rows; ++k) {
    T* point = lane_twiddles_.data() + k * kernels.point();
    for (int lane = 0; lane < lanes; ++lane) {
      const Complex twiddle(roots(-k * lane));
      point[lane] = twiddle.real();
      point[lanes + lane] = twiddle.imag();
    }
  }
  group_twiddles_.reserve(column_groups_ * whole_rows);
  for (Index group = 0; group < column_groups_; ++group) {
    for (Index k = 0; k < whole_rows; ++k) group_twiddles_.emplace_back(roots(-k * group * lanes));
  }
  if (padded != recipe.length) chirp_.emplace(kernels.set, recipe.length, padded);
}

template <class T>
Index SplitFft<T>::work_size() const {
  return matrix_size() + (chirp_ ? 2 * std::ssize(chirp_->spectrum) : 0);
}

template <class T>
Index SplitFft<T>::visits() const {
  return (chirp_ ? 2 : 1) * (column_groups_ * first_.visits() + row_groups_ * second_.visits());
}

template <class T>
void SplitFft<T>::run_matrix(const Complex* input, Complex* output, T scale,
                             const Call& call) const {
  const Index rows = first_.length(), columns = second_.length();
  run_matrix({reinterpret_cast<const T*>(input), columns, 2, rows, 2 * columns},
             {reinterpret_cast<T*>(output), rows, 2, columns, 2 * rows}, scale, call);
}

template <class T>
void SplitFft<T>::forward_real(const T* samples, Complex* bins, Complex* stage, T scale,
                               const Call& call) const {
  const Index rows = first_.length(), columns = second_.length(), length = rows * columns;
  run_matrix({samples, columns, 1, rows, columns, 1},
             {reinterpret_cast<T*>(stage), rows / 2 + 1, 2, columns, 2 * rows}, scale, call);
  for (Index first = 0; first <= length / 2; first += rows) {
    std::copy_n(stage + first, rows / 2 + 1, bins + first);
    for (Index k = first + rows / 2 + 1; k < std::min(first + rows, length / 2 + 1); ++k) {
      bins[k] = std::conj(stage[length - k]);
    }
  }
  bins[0].imag(0);
}

// The signal is twice the real part of the sum over half the columns, with half of the first.
template <class T>
void SplitFft<T>::inverse_real(const Complex* bins, T* samples, Complex* stage, T scale,
                               const Call& call) const {
  const Index rows = first_.length(), columns = second_.length(), length = rows * columns;
  for (Index first = 0; first < length; first += columns) {
    if (first <= length / 2) {
      std::copy_n(bins + first, columns / 2 + 1, stage + first);
    } else {
      for (Index k = first; k <= first + columns / 2; ++k) stage[k] = std::conj(bins[length - k]);
    }
    stage[first] /= 2;
  }
  stage[0].imag(0);
  run_matrix({reinterpret_cast<const T*>(stage), columns / 2 + 1, 2, rows, 2 * columns},
             {samples, rows, 1, columns, rows, 1}, 2 * scale, call);
}

template <class T>
void SplitFft<T>::run_matrix(const Lines<const T>& source, const Lines<T>& target, T scale,
                             const Call& call) const {
  const Index lanes = kernels_.lanes, point = kernels_.point();
  const Index column_groups = detail::divide_up(source.count, lanes);
  const Index row_groups = detail::divide_up(target.count, lanes);
  const auto& input_slots = source.parts == 1 ? real_input_slots_ : input_slots_[call.inverse];
  const auto& output_slots = target.parts == 1 ? real_output_slots_ : output_slots_[call.inverse];

  const auto first_half = [&](Index begin, Index end, T* buffer, Prefetch& prefetch) {
    for (Index group = begin; group < end; ++group) {
      kernels_.gather(source.group(group * lanes, lanes), input_slots, buffer);
      first_.run(buffer, prefetch);
      kernels_.turn(buffer, std::span(turn_slots_).first(row_groups * lanes), lane_twiddles_.data(),
                    group_twiddles_.data() + group * std::ssize(turn_slots_),
                    call.work + group * lanes * point, pitch_);
    }
  };
  const auto second_half = [&](Index begin, Index end, Prefetch& prefetch) {
    for (Index group = begin; group < end; ++group) {
      T* buffer = call.work + group * pitch_;
      std::fill(buffer + column_groups * lanes * point, buffer + column_groups_ * lanes * point,
                T{0});
      second_.run(buffer, prefetch);
      kernels_.scatter(buffer, output_slots.data(), scale, target.group(group * lanes, lanes));
    }
  };

  if (call.threads == 1) {
    first_half(0, column_groups, call.work + row_groups_ * pitch_, call.prefetch);
    return second_half(0, row_groups, call.prefetch);
  }
  share(call.threads, column_groups, lanes * source.length, [&](Index begin, Index end) {
    const Scratch buffer(first_.buffer_size() * sizeof(T));
    Prefetch nothing;
    first_half(begin, end, buffer.as<T>(), nothing);
  });
  share(call.threads, row_groups, lanes * target.length, [&](Index begin, Index end) {
    Prefetch nothing;
    second_half(begin, end, nothing);
  });
}

// The chirp and its filter are even, so the inverse only conjugates both tables.
template <class T>
void SplitFft<T>::multiply(const Complex* a, const std::vector<Complex>& b, Complex* result,
                           const Call& call) const {
  share(call.threads, std::ssize(b), 1, [&](Index begin, Index end) {
    kernels_.multiply(a + begin, b.data() + begin, result + begin, end - begin,
                      {.conjugate = call.inverse});
  });
}

template <class T>
void SplitFft<T>::run(const Complex* input, Complex* output, T scale, const Call& call) const {
  if (!chirp_) return run_matrix(input, output, scale, call);
  auto* padded = reinterpret_cast<Complex*>(call.work + matrix_size());
  multiply(input, chirp_->samples, padded, call);
  std::fill(reinterpret_cast<T*>(padded + chirp_->samples.size()),
            reinterpret_cast<T*>(padded + chirp_->spectrum.size()), T{0});
  run_matrix(padded, padded, 1, {false, call.work, call.threads, call.prefetch});
  multiply(padded, chirp_->spectrum, padded, call);
  run_matrix(padded, padded, scale, {true, call.work, call.threads, call.prefetch});
  multiply(padded, chirp_->samples, output, call);
}

template <class T>
std::string SplitFft<T>::explain() const {
  const std::string matrix = fmt::format("{} x {}", first_.explain(), second_.explain());
  return chirp_ ? fmt::format("chirp({})", matrix) : matrix;
}

template class SplitFft<float>;
template class SplitFft<double>;

}  // namespace lagwise::cpu::fft
