// What the bits of 32-bit samples say about their encoding, whatever the headers claim.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "lagwise/shape.hpp"

namespace lagwise::formats::segy {

/// The words of a file's first samples, apart from zeros.
class SampleWords {
 public:
  explicit SampleWords(std::endian order) : order_(order) {}

  void add(std::span<const std::byte> stored);
  Index size() const { return std::ssize(words_); }

  /// Those that would be unnormalised as IBM. IBM writers normalise, while about one IEEE word in
  /// 16 looks so.
  Index unnormalised() const { return unnormalised_; }
  /// Those that are not zero as IBM.
  Index non_zero_as_ibm() const { return non_zero_as_ibm_; }

  /// None is unnormalised, though the values on both sides of the gap that this leaves in an IEEE
  /// reading are so many and so varied that a signal would have filled it.
  bool are_ibm() const;
  /// As IEEE they are nearly all denormals and NaNs, as small integers of both signs are.
  bool are_integers() const;
  /// As IEEE they are far smoother in the other byte order, and of a likely size there.
  bool are_swapped() const;

  /// The mean step between the IEEE exponents of neighbours. It is a few in real signals, and about
  /// 85 when the exponent's bits come from the other end of the word.
  double roughness(bool swapped = false) const;

 private:
  std::endian order_;
  std::vector<std::uint32_t> words_;
  Index unnormalised_ = 0;
  Index non_zero_as_ibm_ = 0;
};

inline bool is_far_smoother(double roughness, double other) { return 2 * roughness + 8 < other; }

}  // namespace lagwise::formats::segy
