#include "cuda/cholesky/engine.hpp"

namespace lagwise::cuda {

template <class T>
std::unique_ptr<detail::CholeskyEngine<T>> make_cholesky_engine(const Card&) {
  return nullptr;
}

template std::unique_ptr<detail::CholeskyEngine<float>> make_cholesky_engine(const Card&);
template std::unique_ptr<detail::CholeskyEngine<double>> make_cholesky_engine(const Card&);

}  // namespace lagwise::cuda
