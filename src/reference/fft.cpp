#include "reference/fft.hpp"

namespace lagwise::reference {

template <class T>
std::unique_ptr<detail::FftEngine<T>> make_fft_engine() {
  return nullptr;
}

template std::unique_ptr<detail::FftEngine<float>> make_fft_engine();
template std::unique_ptr<detail::FftEngine<double>> make_fft_engine();

}  // namespace lagwise::reference
