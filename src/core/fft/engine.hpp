// What the planner asks of a back end for Fourier transforms.
#pragma once

#include <complex>
#include <memory>
#include <string>

#include "lagwise/device.hpp"
#include "lagwise/fft.hpp"

namespace lagwise::detail {

/// One transform of a batch. Operands have the axes (item, row, column): 1-D has one row.
struct FftProblem {
  Shape<2> size;
  /// Whether the signal is real. Its spectrum then lacks the columns of negative frequency.
  bool real = false;

  Shape<2> spectrum() const { return {size[0], real ? size[1] / 2 + 1 : size[1]}; }
};

enum class FftDirection { forward, inverse };

template <class T>
class FftPlan {
 public:
  virtual ~FftPlan() = default;

  /// output = scale x the plain sum. Either operand may have any strides and be smaller than the
  /// problem, except a forward output. Each row of the output may lie on that row of the input.
  virtual void run(const Device& device, FftDirection direction, T scale, const AnyView& input,
                   const AnyView& output) const = 0;
  /// The plain inverse sum of an input that may be left as junk, and is exactly a real signal's.
  virtual void invert_and_spoil(const Device& device, const AnyView& input,
                                const AnyView& output) const {
    run(device, FftDirection::inverse, 1, input, output);
  }
  virtual std::string explain() const = 0;
};

/// Operands of one shape, which a stride of zero broadcasts. `result` may be `a` or `b`.
template <class T>
struct Product {
  View<const std::complex<T>, 3> a;
  View<const std::complex<T>, 3> b;
  View<std::complex<T>, 3> result;
  MultiplyOptions options;
};

template <class T>
class FftEngine {
 public:
  virtual ~FftEngine() = default;

  /// Throws `device_unavailable` if plans cannot be made here.
  virtual void require_available() const {}
  virtual std::unique_ptr<FftPlan<T>> plan(const FftProblem& problem) const = 0;
  virtual void multiply(const Device& device, const Product<T>& product) const = 0;
};

}  // namespace lagwise::detail
