#pragma once

#include <memory>

#include "core/cholesky/engine.hpp"
#include "cpu/instruction_set.hpp"

namespace lagwise::cpu {

/// T is real or complex.
template <class T>
std::unique_ptr<detail::CholeskyEngine<T>> make_cholesky_engine(InstructionSet set);

}  // namespace lagwise::cpu
