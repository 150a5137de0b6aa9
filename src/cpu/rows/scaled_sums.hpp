// Compensated sums of terms that each have an exponent, kept at the scale of the largest so far.
#pragma once

#include "core/channels/engine.hpp"
#include "cpu/correlation/window_reader.hpp"

namespace lagwise::cpu {

/// A sum of squares, of values that were divided by powers of two.
class Energy {
 public:
  void add(double squares, int exponent) {
    if (squares == 0) return;
    if (exponent > exponent_) {
      const double so_far = std::ldexp(sum_.value(), 2 * (exponent_ - exponent));
      sum_ = {};
      sum_.add(so_far);
      exponent_ = exponent;
    }
    sum_.add(exponent == exponent_ ? squares : std::ldexp(squares, 2 * (exponent - exponent_)));
  }
  void add(const Energy& other) { add(other.sum_.value(), other.exponent_); }

  /// One over the L2 norm, to the power 1 or 2. It is 1 for zeros.
  WideNumber inverse_norm(int power) const {
    const double squares = sum_.value();
    if (squares == 0) return {};
    if (!std::isfinite(squares)) return {std::numeric_limits<double>::quiet_NaN()};
    return {1 / (power == 1 ? std::sqrt(squares) : squares), -power * exponent_};
  }

 private:
  detail::CompensatedSum sum_;
  int exponent_ = detail::kSilentExponent;
};

/// `count` lags in each of `parts` planes, which start `plane` elements apart.
template <class T>
class LagSums {
 public:
  LagSums(const RowRoutines<T>& code, int parts, Index plane, Index count, T* sums, T* errors)
      : code_(code), parts_(parts), plane_(plane), count_(count), sums_(sums), errors_(errors) {
    for (int part = 0; part < parts; ++part) {
      std::fill_n(sums + part * plane, detail::round_up(count, code.lanes), T{0});
      std::fill_n(errors + part * plane, detail::round_up(count, code.lanes), T{0});
    }
  }

  void add(const T* terms, Index terms_plane, int exponent) {
    const int larger = std::max(exponent, exponent_);
    for (int part = 0; part < parts_; ++part) {
      T* sums = sums_ + part * plane_;
      T* errors = errors_ + part * plane_;
      if (larger != exponent_ && exponent_ != kNoTerm) {
        const Gain<T> shrinking{detail::power_of_two<T>(exponent_ - larger)};
        code_.scale(sums, count_, shrinking, sums);
        code_.scale(errors, count_, shrinking, errors);
      }
      code_.accumulate(terms + part * terms_plane, detail::power_of_two<T>(exponent - larger),
                       count_, sums, errors);
    }
    exponent_ = larger;
  }

  int exponent() const { return exponent_; }

 private:
  static constexpr int kNoTerm = 4 * detail::kSilentExponent;

  const RowRoutines<T>& code_;
  int parts_;
  Index plane_;
  Index count_;
  T* sums_;
  T* errors_;
  int exponent_ = kNoTerm;
};

}  // namespace lagwise::cpu
