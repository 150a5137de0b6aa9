#pragma once

#include "core/pairs/stages.hpp"
#include "cuda/runtime.hpp"

namespace lagwise::cuda {

/// Whether the card has float64 tensor cores that are as fast as its float32 arithmetic.
bool has_matrix_products(const Card& card);

/// For spectra and blocks in kMatrixGeometry.
void multiply_as_matrices(const Card& card, const detail::pairs::Multiply<float>& stage,
                          cudaStream_t stream);

}  // namespace lagwise::cuda
