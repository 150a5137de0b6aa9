#include "cpu/cholesky/engine.hpp"

namespace lagwise::cpu {

template <class T>
std::unique_ptr<detail::CholeskyEngine<T>> make_cholesky_engine(InstructionSet) {
  return nullptr;
}

template std::unique_ptr<detail::CholeskyEngine<float>> make_cholesky_engine(InstructionSet);
template std::unique_ptr<detail::CholeskyEngine<double>> make_cholesky_engine(InstructionSet);

}  // namespace lagwise::cpu
