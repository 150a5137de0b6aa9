#include "cpu/fft/engine.hpp"

namespace lagwise::cpu {

template <class T>
std::unique_ptr<detail::FftEngine<T>> make_fft_engine(InstructionSet) {
  return nullptr;
}

template std::unique_ptr<detail::FftEngine<float>> make_fft_engine(InstructionSet);
template std::unique_ptr<detail::FftEngine<double>> make_fft_engine(InstructionSet);

}  // namespace lagwise::cpu
