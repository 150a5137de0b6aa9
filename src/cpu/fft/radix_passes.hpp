// The passes and twiddles of the transform along one axis of a tile. Nothing is ever reordered:
// filters go through the same passes, so their spectra are scrambled in the same way.
#pragma once

#include <bitset>
#include <map>
#include <vector>

#include "cpu/image/vector_code.hpp"

namespace lagwise::cpu {

/// Splits lengths into the radices that an instruction set has.
class LineFactoriser {
 public:
  struct Factors {
    std::vector<int> radices;
    /// For each complex vector, one way. Infinite if the length has some other prime factor.
    double cycles = 0;
  };

  template <class T>
  explicit LineFactoriser(const LineRoutines<T>& code) {
    for (int radix = 2; radix <= kLargestLineRadix; ++radix) {
      available_[radix] = code.filter[radix] != nullptr;
    }
  }

  const Factors& cheapest(Index length);

 private:
  std::bitset<kLargestLineRadix + 1> available_;
  std::map<Index, Factors> known_;
};

template <class T>
class LineTransform {
 public:
  /// A right-angle transform works modulo z^length - i, and any other modulo z^length - 1.
  LineTransform(const ImageCode<T>& code, std::vector<int> radices, bool right_angle);
  LineTransform(const LineTransform&) = delete;
  LineTransform& operator=(const LineTransform&) = delete;

  void forward(T* line, Walk& walk) const { forward(line, passes_.size(), walk); }
  /// Leaves a factor of the length.
  void inverse(T* line, Walk& walk) const { inverse(line, passes_.size(), walk); }
  /// Forward, times conj(filter), and inverse. Not for a right-angle transform.
  void filter(T* line, const T* filter, Walk& walk) const;

  /// The steps of the walk in `forward` or `inverse`, and in `filter`.
  Index steps() const { return steps_; }
  Index filter_steps() const { return filter_steps_; }
  const std::vector<int>& radices() const { return radices_; }

 private:
  void forward(T* line, std::size_t passes, Walk& walk) const;
  void inverse(T* line, std::size_t passes, Walk& walk) const;

  LineRoutines<T> code_;
  std::vector<int> radices_;
  bool right_angle_;
  Index length_ = 1;
  Index steps_ = 0;
  Index filter_steps_ = 0;
  std::vector<LinePass<T>> passes_;
  std::vector<std::vector<T>> twiddles_;
};

extern template class LineTransform<float>;
extern template class LineTransform<double>;

}  // namespace lagwise::cpu
