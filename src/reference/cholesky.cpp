#include "reference/cholesky.hpp"

namespace lagwise::reference {

template <class T>
std::unique_ptr<detail::CholeskyEngine<T>> make_cholesky_engine() {
  return nullptr;
}

template std::unique_ptr<detail::CholeskyEngine<float>> make_cholesky_engine();
template std::unique_ptr<detail::CholeskyEngine<double>> make_cholesky_engine();

}  // namespace lagwise::reference
