#pragma once

#include <memory>

#include "core/cholesky/engine.hpp"
#include "cuda/runtime.hpp"

namespace lagwise::cuda {

template <class T>
std::unique_ptr<detail::CholeskyEngine<T>> make_cholesky_engine(const Card& card);

template <class T>
std::unique_ptr<detail::HermitianEngine<T>> make_hermitian_engine(const Card& card);

}  // namespace lagwise::cuda
