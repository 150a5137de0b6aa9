#include "formats/segy/sample_evidence.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <optional>
#include <set>

#include "formats/segy/header_fields.hpp"

namespace lagwise::formats::segy {
namespace {

constexpr Index kFewestWords = 100;

std::uint32_t reversed(std::uint32_t word) {
  return word << 24 | (word & 0xFF00) << 8 | (word >> 8 & 0xFF00) | word >> 24;
}

int ieee_exponent(std::uint32_t word) { return static_cast<int>(word >> 23 & 0xFF); }

}  // namespace

void SampleWords::add(std::span<const std::byte> stored) {
  const HeaderReader reader(stored.data(), order_);
  for (int position = 1; position + 3 <= std::ssize(stored); position += 4) {
    const std::uint32_t word = reader.get(Field<std::uint32_t>{position});
    if (word << 1 == 0) continue;
    words_.push_back(word);
    const std::uint32_t fraction = word & 0xFFFFFF;
    non_zero_as_ibm_ += fraction != 0 ? 1 : 0;
    unnormalised_ += fraction != 0 && fraction < 0x100000 ? 1 : 0;
  }
}

// As IEEE, a first hexadecimal digit of 0 stands for [1, 1.125) times a power of four. Digits 1 to
// 7 are the rest of that octave, and digits 8 to 15 of the exponent before are the octave below.
bool SampleWords::are_ibm() const {
  constexpr double kLeastExpectedInGaps = 12;
  if (unnormalised_ > 0 || size() < 10 * kFewestWords) return false;
  // Values that differ only by rounding count once, as in a sine that repeats.
  std::vector<bool> seen(1 << 20);
  std::array<std::array<int, 16>, 128> distinct = {};
  std::array<Index, 16> with_digit = {};
  Index negative = 0;
  for (const std::uint32_t word : words_) {
    if (seen[word >> 12]) continue;
    seen[word >> 12] = true;
    ++distinct[word >> 24 & 0x7F][word >> 20 & 15];
    ++with_digit[word >> 20 & 15];
    negative += word >> 31;
  }
  // Data of one sign or of a few levels, such as velocities, may have real gaps.
  if (negative == 0 || std::count(with_digit.begin() + 1, with_digit.end(), 0) > 0) return false;
  double expected = 0;
  for (std::size_t exponent = 1; exponent < distinct.size(); ++exponent) {
    int below = 0;
    int above = 0;
    for (int digit = 8; digit < 16; ++digit) below += distinct[exponent - 1][digit];
    for (int digit = 1; digit < 8; ++digit) above += distinct[exponent][digit];
    const double in_gap = std::min(below / 4.0, above / 7.0);
    if (in_gap >= 2) expected += in_gap - distinct[exponent][0];
  }
  return expected >= kLeastExpectedInGaps;
}

bool SampleWords::are_integers() const {
  const Index positive = std::ranges::count_if(words_, [](auto word) { return word >> 23 == 0; });
  // The NaN and the infinity that programs really write end in zeros.
  const Index negative = std::ranges::count_if(
      words_, [](auto word) { return word >> 23 == 0x1FF && (word & 0x3FFFFF) != 0; });
  return size() >= kFewestWords && 10 * std::min(positive, negative) > size() &&
         2 * (positive + negative) > size();
}

bool SampleWords::are_swapped() const {
  if (size() < kFewestWords) return false;
  if (!is_far_smoother(roughness(true), roughness())) return false;
  // A few levels prove nothing: some denormals are ordinary numbers when swapped.
  constexpr std::size_t kFewestLevels = 8;
  if (std::set(words_.begin(), words_.end()).size() < kFewestLevels) return false;
  // Denormals of a few bits are smooth when swapped too, but still tiny.
  constexpr Index kLowestMeanExponent = 64;
  Index exponents = 0;
  for (const std::uint32_t word : words_) exponents += ieee_exponent(reversed(word));
  return exponents > kLowestMeanExponent * size();
}

double SampleWords::roughness(bool swapped) const {
  constexpr int kAbnormalStep = 64;  // what a denormal, an infinity or a NaN counts as
  std::optional<int> previous;
  Index steps = 0;
  for (const std::uint32_t word : words_) {
    const int exponent = ieee_exponent(swapped ? reversed(word) : word);
    const bool abnormal = exponent == 0 || exponent == 0xFF;
    steps += abnormal ? kAbnormalStep : std::abs(exponent - previous.value_or(exponent));
    if (!abnormal) previous = exponent;
  }
  return static_cast<double>(steps) / static_cast<double>(std::max<Index>(size(), 1));
}

}  // namespace lagwise::formats::segy
