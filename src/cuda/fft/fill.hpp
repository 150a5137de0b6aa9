#pragma once

#include "cuda/fft/elements.hpp"
#include "lagwise/device.hpp"

namespace lagwise::cuda {

/// Queues a formula of elements.hpp for every element of `target`, on the current GPU. It
/// may read the element that it replaces.
template <class T, class Formula>
void fill(const Planes<T>& target, const Formula& formula, Stream stream);

}  // namespace lagwise::cuda
