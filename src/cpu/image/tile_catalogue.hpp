// The tiles that are worth offering for a problem, and what each costs.
#pragma once

#include <vector>

#include "core/image/engine.hpp"
#include "cpu/factoriser.hpp"
#include "cpu/image/vector_code.hpp"

namespace lagwise::cpu {

/// Its costs are cycles for each complex vector, one way.
template <class T>
Factoriser tile_factoriser(const LineRoutines<T>& code);

std::vector<detail::TileTransform> tile_catalogue(const detail::ImageProblem& problem,
                                                  Factoriser factoriser, int lanes,
                                                  int element_bytes);

}  // namespace lagwise::cpu
