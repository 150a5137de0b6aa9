// The passes and twiddles of a transform in each lane of a buffer, in place. Nothing is reordered:
// the inverse takes the bins in the order that the forward passes leave.
#pragma once

#include <complex>
#include <span>
#include <vector>

#include "cpu/fft/kernels.hpp"

namespace lagwise::cpu::fft {

template <class T>
class RadixPasses {
 public:
  /// A right-angle transform works modulo z^length - i, and any other modulo z^length - 1.
  RadixPasses(const PassKernels<T>& kernels, int lanes, std::vector<int> radices,
              bool right_angle = false);

  /// Either may leave out the last pass, for a caller that fuses it with other work.
  void forward(T* buffer, Walk& walk, bool without_last = false) const {
    for (const Pass<T>& pass : std::span(passes_).first(passes_.size() - without_last)) {
      pass.forward(pass, buffer, walk);
    }
  }
  /// Leaves a factor of the length. Every radix must have a kernel for `Twiddles::first`.
  void inverse(T* buffer, Walk& walk, bool without_last = false) const {
    for (std::size_t i = passes_.size() - without_last; i-- > 0;) {
      passes_[i].inverse(passes_[i], buffer, walk);
    }
  }

  /// The steps that the walk takes in all the passes one way, and in the last alone.
  Index steps() const { return steps_; }
  Index last_steps() const { return last_steps_; }
  const std::vector<int>& radices() const { return radices_; }

 private:
  std::vector<int> radices_;
  std::vector<Pass<T>> passes_;
  Index steps_ = 0;
  Index last_steps_ = 0;
};

}  // namespace lagwise::cpu::fft
