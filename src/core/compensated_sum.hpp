#pragma once

#include <cmath>

namespace lagwise::detail {

/// A sum that carries the rounding error of every addition, so its own error does not grow with
/// the number of terms.
class CompensatedSum {
 public:
  void add(double term) {
    const double next = sum_ + term;
    const double taken = next - sum_;
    error_ += (sum_ - (next - taken)) + (term - taken);
    sum_ = next;
  }

  double value() const { return std::isfinite(sum_) ? sum_ + error_ : sum_; }

 private:
  double sum_ = 0;
  double error_ = 0;
};

}  // namespace lagwise::detail
