#include "cuda/fft/engine.hpp"

namespace lagwise::cuda {

template <class T>
std::unique_ptr<detail::FftEngine<T>> make_fft_engine(const Card&) {
  return nullptr;
}

template std::unique_ptr<detail::FftEngine<float>> make_fft_engine(const Card&);
template std::unique_ptr<detail::FftEngine<double>> make_fft_engine(const Card&);

}  // namespace lagwise::cuda
