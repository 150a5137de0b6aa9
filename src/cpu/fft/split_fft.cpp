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
  const Index whole_rows = row_groups_ * lanes;
  if (recipe.length % 2 == 1) {
    for (std::size_t i = 0; i < input_slots_[0].size(); ++i) {
      real_input_slots_[i % 2].push_back(input_slots_[0][i]);
    }
    for (std::size_t i = 0; i < output_slots_[0].size(); ++i) {
      real_output_slots_[i % 2].push_back(output_slots_[0][i]);
    }
    mirror_slots_ = reversed_bins(turn_slots_);
    mirror_slots_[0] = static_cast<Slot>(first_.buffer_size());
    mirror_slots_.resize(whole_rows);
  }
  turn_slots_.resize(whole_rows);  // spare lanes get twiddles of zero, and are never written out

  const Index padded = recipe.rows * recipe.columns;
  const detail::UnitRoots roots(padded);
  for (Index k = 0; k < whole_rows; ++k) {
    T* point = lane_twiddles_.data() + k * kernels.point();
    for (int lane = 0; lane < lanes; ++lane) {
      const Complex twiddle(k < recipe.rows ? roots(-k * lane) : 0);
      point[lane] = twiddle.real();
      point[lanes + lane] = twiddle.imag();
    }
  }
  group_twiddles_.reserve(column_groups_ * whole_rows);
  for (Index group = 0; group < column_groups_; ++group) {
    for (Index k = 0; k < whole_rows; ++k) group_twiddles_.emplace_back(roots(-k * group * lanes));
  }
  if (padded != recipe.length) chirp_.emplace(kernels.set, recipe.length, recipe.bins, padded);
}

template <class T>
Index SplitFft<T>::work_size() const {
  return matrix_size() + (chirp_ ? 2 * std::ssize(chirp_->spectrum) : 0);
}

template <class T>
Index SplitFft<T>::steps(bool real_odd) const {
  const Index matrix = column_groups_ * first_.steps() + row_groups_ * second_.steps();
  if (chirp_) return 2 * matrix;
  return real_odd ? matrix / 2 : matrix;
}

template <class T>
template <class First, class Second>
void SplitFft<T>::run_halves(Index first_tasks, const First& first, Index second_tasks,
                             const Second& second, const Call& call) const {
  if (call.threads == 1) {
    T* buffer = call.work + row_groups_ * pitch_;
    for (Index i = 0; i < first_tasks; ++i) first(i, buffer, call.walk);
    for (Index i = 0; i < second_tasks; ++i) second(i, call.walk);
    return;
  }
  share(call.threads, first_tasks, kernels_.lanes * first_.length(), [&](Index begin, Index end) {
    const Scratch buffer(first_size() * sizeof(T));
    Walk nowhere;
    for (Index i = begin; i < end; ++i) first(i, buffer.as<T>(), nowhere);
  });
  share(call.threads, second_tasks, kernels_.lanes * second_.length(), [&](Index begin, Index end) {
    Walk nowhere;
    for (Index i = begin; i < end; ++i) second(i, nowhere);
  });
}

template <class T>
void SplitFft<T>::turn(const T* buffer, std::span<const Slot> slots, Index group,
                       const Call& call) const {
  kernels_.turn(buffer, slots, lane_twiddles_.data(),
                group_twiddles_.data() + group * std::ssize(turn_slots_),
                call.work + group * kernels_.lanes * kernels_.point(), pitch_);
}

template <class T>
void SplitFft<T>::run_matrix(const Complex* input, Complex* output, T scale,
                             const Call& call) const {
  const Index rows = first_.length(), columns = second_.length(), lanes = kernels_.lanes;
  const Lines<const T> source{reinterpret_cast<const T*>(input), columns, 2, rows, 2 * columns};
  const Lines<T> target{reinterpret_cast<T*>(output), rows, 2, columns, 2 * rows};
  const auto first = [&](Index group, T* buffer, Walk& walk) {
    kernels_.gather(source.group(group * lanes, lanes), input_slots_[call.inverse], buffer);
    first_.run(buffer, walk);
    turn(buffer, turn_slots_, group, call);
  };
  const auto second = [&](Index group, Walk& walk) {
    T* buffer = call.work + group * pitch_;
    second_.run(buffer, walk);
    kernels_.scatter(buffer, output_slots_[call.inverse].data(), scale,
                     target.group(group * lanes, lanes));
  };
  run_halves(column_groups_, first, row_groups_, second, call);
}

template <class T>
void SplitFft<T>::forward_real(const T* samples, Complex* bins, T scale, const Call& call) const {
  if (chirp_) {
    const Index length = std::ssize(chirp_->samples);
    const Complex* chirp = chirp_->samples.data();
    Complex* const to = padded(call);
    for (Index j = 0; j < length; ++j) to[j] = samples[j] * chirp[j];
    convolve_with_chirp(length, scale, call);
    multiply(to, chirp, bins, length / 2 + 1, call);
    return bins[0].imag(0);
  }
  const Index rows = first_.length(), columns = second_.length(), lanes = kernels_.lanes;
  const Index kept = rows / 2 + 1, groups = detail::divide_up(kept, lanes);
  const Lines<const T> source{samples, columns, 1, rows, columns, 1};
  const Lines<T> direct{reinterpret_cast<T*>(bins), kept, 2, columns / 2 + 1, 2 * rows};
  const Lines<T> mirrored{direct.data + 2 * rows * (columns / 2), kept, -2, columns / 2, -2 * rows};

  const auto first = [&](Index pair, T* buffer, Walk& walk) {
    const bool has_two = 2 * pair + 1 < column_groups_;
    kernels_.gather(source.group(2 * pair * lanes, lanes), real_input_slots_[0], buffer);
    kernels_.gather(has_two ? source.group((2 * pair + 1) * lanes, lanes) : Lines<const T>(),
                    real_input_slots_[1], buffer);
    first_.run(buffer, walk);
    kernels_.separate_points(buffer, turn_slots_.data(), std::span(mirror_slots_).first(kept));
    turn(buffer, std::span(turn_slots_).first(groups * lanes), 2 * pair, call);
    if (has_two) turn(buffer, std::span(mirror_slots_).first(groups * lanes), 2 * pair + 1, call);
  };
  const auto second = [&](Index group, Walk& walk) {
    T* buffer = call.work + group * pitch_;
    const Slot* slots = output_slots_[0].data();
    second_.run(buffer, walk);
    kernels_.scatter_mirrored(buffer, slots + direct.values(), scale / 2,
                              mirrored.group(group * lanes, lanes));
    kernels_.scatter(buffer, slots, scale / 2, direct.group(group * lanes, lanes));
  };
  run_halves(detail::divide_up(column_groups_, 2), first, groups, second, call);
  bins[0].imag(0);
}

template <class T>
void SplitFft<T>::inverse_real(const Complex* bins, T* samples, T scale, const Call& call) const {
  if (chirp_) {
    // The signal is twice the real part of the sum over the bins that we have, with half of DC.
    const Index length = std::ssize(chirp_->samples);
    const Complex* chirp = chirp_->samples.data();
    Complex* const from = padded(call);
    multiply(bins, chirp, from, length / 2 + 1, call);
    from[0] = bins[0].real() / 2;
    convolve_with_chirp(length / 2 + 1, 2 * scale, call);
    for (Index j = 0; j < length; ++j) {
      samples[j] = from[j].real() * chirp[j].real() + from[j].imag() * chirp[j].imag();
    }
    return;
  }
  const Index rows = first_.length(), columns = second_.length(), lanes = kernels_.lanes;
  const Index kept = columns / 2 + 1;
  const Lines<const T> direct{reinterpret_cast<const T*>(bins), kept, 2, rows / 2 + 1, 2 * columns};
  const Lines<const T> mirrored{direct.data + 2 * columns * (rows / 2), kept, -2, rows / 2,
                                -2 * columns};
  const Lines<T> target{samples, rows, 1, columns, rows, 1};

  const auto first = [&](Index group, T* buffer, Walk& walk) {
    const std::span<const Slot> slots = input_slots_[1];
    kernels_.gather(direct.group(group * lanes, lanes), slots.first(direct.values()), buffer);
    kernels_.gather_mirrored(mirrored.group(group * lanes, lanes), slots.data() + direct.values(),
                             buffer);
    if (group == 0) buffer[slots[1]] = 0;  // DC is real
    first_.run(buffer, walk);
    turn(buffer, turn_slots_, group, call);
  };
  const auto second = [&](Index pair, Walk& walk) {
    const Index end = std::min(2 * pair + 2, row_groups_);
    T* buffer = call.work + 2 * pair * pitch_;
    kernels_.combine_points(buffer, call.work + (end - 1) * pitch_, columns);
    second_.run(buffer, walk);
    for (Index group = 2 * pair; group < end; ++group) {
      kernels_.scatter(buffer, real_output_slots_[group % 2].data(), scale,
                       target.group(group * lanes, lanes));
    }
  };
  run_halves(detail::divide_up(kept, lanes), first, detail::divide_up(row_groups_, 2), second,
             call);
}

// The inverse conjugates both of the chirp's tables.
template <class T>
void SplitFft<T>::multiply(const Complex* a, const Complex* b, Complex* result, Index count,
                           const Call& call) const {
  share(call.threads, count, 1, [&](Index begin, Index end) {
    kernels_.multiply(a + begin, b + begin, result + begin, end - begin,
                      {.conjugate = call.inverse});
  });
}

template <class T>
void SplitFft<T>::convolve_with_chirp(Index count, T scale, const Call& call) const {
  Complex* const line = padded(call);
  const Index length = std::ssize(chirp_->spectrum);
  std::fill(reinterpret_cast<T*>(line + count), reinterpret_cast<T*>(line + length), T{0});
  run_matrix(line, line, 1, {false, call.work, call.threads, call.walk});
  multiply(line, chirp_->spectrum.data(), line, length, call);
  run_matrix(line, line, scale, {true, call.work, call.threads, call.walk});
}

template <class T>
void SplitFft<T>::run(const Complex* input, Complex* output, T scale, const Call& call) const {
  if (!chirp_) return run_matrix(input, output, scale, call);
  const Index length = std::ssize(chirp_->samples);
  multiply(input, chirp_->samples.data(), padded(call), length, call);
  convolve_with_chirp(length, scale, call);
  multiply(padded(call), chirp_->samples.data(), output, length, call);
}

template <class T>
std::string SplitFft<T>::explain() const {
  const std::string matrix = fmt::format("{} x {}", first_.explain(), second_.explain());
  return chirp_ ? fmt::format("chirp({})", matrix) : matrix;
}

template class SplitFft<float>;
template class SplitFft<double>;

}  // namespace lagwise::cpu::fft
