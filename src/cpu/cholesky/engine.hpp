#pragma once

#include <memory>

#include "core/cholesky/engine.hpp"
#include "cpu/instruction_set.hpp"

namespace lagwise::cpu {

template <class T>
std::unique_ptr<detail::CholeskyEngine<T>> make_cholesky_engine(InstructionSet set);

template <class T>
std::unique_ptr<detail::HermitianEngine<T>> make_hermitian_engine();

}  // namespace lagwise::cpu
