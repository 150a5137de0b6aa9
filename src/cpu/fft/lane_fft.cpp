#include "cpu/fft/lane_fft.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/unit_roots.hpp"

namespace lagwise::cpu::fft {
namespace {

template <class T>
Pass<T> make_pass(const detail::UnitRoots& roots, Index length, Index blocks, int radix) {
  Pass<T> pass{radix, blocks, length / blocks / radix};
  for (Index j = 0; j < pass.butterflies && pass.butterflies > 1; ++j) {
    for (int k = 1; k < radix; ++k) pass.twiddles.emplace_back(roots(-j * k * blocks));
  }
  if (std::ranges::count(kUnrolledRadices, radix) > 0) return pass;
  for (int k = 1; k <= radix / 2; k += 2) {
    for (int j = 1; j <= radix / 2; ++j) {
      for (const int bin : {k, k + 1}) pass.roots.emplace_back(roots(j * bin * (length / radix)));
    }
  }
  return pass;
}

}  // namespace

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
    : kernels_(kernels), padded_(recipe.padded), bins_(padded_) {
  const detail::UnitRoots roots(padded_);
  Index blocks = 1;
  for (const int radix : recipe.radices) {
    passes_.push_back(make_pass<T>(roots, padded_, blocks, radix));
    // Each pass settles the next digit of a bin's number, from the lowest up.
    const auto distance = static_cast<Slot>(passes_.back().butterflies * kernels.point());
    for (Index k = blocks; k < blocks * radix; ++k) bins_[k] = bins_[k - blocks] + distance;
    blocks *= radix;
  }
  if (padded_ == recipe.length) return;
  chirp_.emplace(kernels.set, recipe.length, padded_);
  padded_bins_ = std::exchange(bins_, even_slots(recipe.length, kernels.point()));
  convolved_samples_ = reversed_bins(padded_bins_);
}

template <class T>
void LaneFft<T>::run_passes(T* buffer, Prefetch& prefetch) const {
  for (const Pass<T>& pass : passes_) kernels_.run_pass(pass, buffer, prefetch);
}

template <class T>
void LaneFft<T>::run(T* buffer, Prefetch& prefetch) const {
  if (!chirp_) return run_passes(buffer, prefetch);
  T* second = buffer + padded_ * kernels_.point();
  kernels_.multiply_points(buffer, nullptr, chirp_->samples, buffer);
  std::fill(buffer + length() * kernels_.point(), second, T{0});
  run_passes(buffer, prefetch);
  kernels_.multiply_points(buffer, padded_bins_.data(), chirp_->spectrum, second);
  run_passes(second, prefetch);
  kernels_.multiply_points(second, convolved_samples_.data(), chirp_->samples, buffer);
}

template <class T>
std::string LaneFft<T>::explain() const {
  std::string radices;
  for (const Pass<T>& pass : passes_) {
    radices += fmt::format("{}{}", radices.empty() ? "" : ".", pass.radix);
  }
  return chirp_ ? fmt::format("chirp({})", radices) : passes_.empty() ? "1" : radices;
}

template class LaneFft<float>;
template class LaneFft<double>;

}  // namespace lagwise::cpu::fft
