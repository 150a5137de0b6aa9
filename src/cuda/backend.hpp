// The way into the CUDA back end. This header needs no CUDA.
#pragma once

#include <memory>

#include "core/backend.hpp"

namespace lagwise::cuda {

enum class Kernels {
  best,
  portable,  ///< Only what sm_75 has, on any card, so that tests can reach that path.
};

int device_count();

/// Throws `device_unavailable` with the reason if there is no such GPU.
std::shared_ptr<detail::Backend> backend(int ordinal, Kernels kernels = Kernels::best);

}  // namespace lagwise::cuda
