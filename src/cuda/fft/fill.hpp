#pragma once

#include "cuda/fft/elements.hpp"
#include "lagwise/device.hpp"

namespace lagwise::cuda {

/// Queues target[at] = formula(at) for every element, on the current GPU. The formula is one of
/// those in elements.hpp, and may read the element that it replaces.
template <class T, class Formula>
void fill(const Grid<T>& target, const Formula& formula, Stream stream);

}  // namespace lagwise::cuda
