#pragma once

#include "core/channels/engine.hpp"
#include "cpu/correlation/window_reader.hpp"

namespace lagwise::cpu {

/// Samples or taps peak near 2^size, and are used divided by 2^removed.
struct Level {
  int size = 0;
  int removed = 0;

  template <class T>
  static Level of(T peak) {
    if (peak == 0) return {detail::kSilentExponent, detail::kSilentExponent};
    return {std::isfinite(peak) ? std::ilogb(peak) : 0, WindowReader<T>::safe_exponent(peak)};
  }
  int rescaling() const { return removed == detail::kSilentExponent ? 0 : removed; }
};

}  // namespace lagwise::cpu
