#include "cpu/fft/lane_fft.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

namespace lagwise::cpu::fft {

std::vector<Slot> even_slots(Index count, Index step) {
  std::vector<Slot> slots(count);
  for (Index i = 0; i < count; ++i) slots[i] = static_cast<Slot>(i * step);
  return slots;
}

std::vector<Slot> part_slots(const std::vector<Slot>& points, int lanes, bool exchanged) {
  std::vector<Slot> slots;
  slots.reserve(2 * points.size());
  for (const Slot point : points) {
    slots.push_back(point + (exchanged ? lanes : 0));
    slots.push_back(point + (exchanged ? 0 : lanes));
  }
  return slots;
}

std::vector<Slot> reversed_bins(std::vector<Slot> bins) {
  std::reverse(bins.begin() + 1, bins.end());
  return bins;
}

template <class T>
LaneFft<T>::LaneFft(const Kernels<T>& kernels, const LaneRecipe& recipe)
    : kernels_(kernels),
      padded_(recipe.padded),
      passes_(kernels, kernels.lanes, recipe.radices),
      bins_(padded_) {
  Index blocks = 1;
  for (const int radix : recipe.radices) {
    // Each pass settles the next digit of a bin's number, from the lowest up.
    const auto distance = static_cast<Slot>(padded_ / blocks / radix * kernels.point());
    for (Index k = blocks; k < blocks * radix; ++k) bins_[k] = bins_[k - blocks] + distance;
    blocks *= radix;
  }
  if (padded_ == recipe.length) return;
  chirp_.emplace(kernels.set, recipe.length, recipe.length, padded_);
  padded_bins_ = std::exchange(bins_, even_slots(recipe.length, kernels.point()));
  convolved_samples_ = reversed_bins(padded_bins_);
}

template <class T>
void LaneFft<T>::convolve_with_chirp(T* buffer, Walk& walk) const {
  T* second = buffer + padded_ * kernels_.point();
  kernels_.multiply_points(buffer, nullptr, chirp_->samples, buffer);
  std::fill(buffer + length() * kernels_.point(), second, T{0});
  passes_.forward(buffer, walk);
  kernels_.multiply_points(buffer, padded_bins_.data(), chirp_->spectrum, second);
  passes_.forward(second, walk);
  kernels_.multiply_points(second, convolved_samples_.data(), chirp_->samples, buffer);
}

template <class T>
std::string LaneFft<T>::explain() const {
  if (padded_ == 1) return "1";
  const std::string radices = fmt::format("{}", fmt::join(passes_.radices(), "."));
  return chirp_ ? fmt::format("chirp({})", radices) : radices;
}

template class LaneFft<float>;
template class LaneFft<double>;

}  // namespace lagwise::cpu::fft
