#include "cuda/correlation/engine.hpp"

namespace lagwise::cuda {

template <class T>
std::unique_ptr<detail::CorrelationEngine<T>> make_correlation_engine(const Card&) {
  return nullptr;
}

template std::unique_ptr<detail::CorrelationEngine<float>> make_correlation_engine(const Card&);
template std::unique_ptr<detail::CorrelationEngine<double>> make_correlation_engine(const Card&);

}  // namespace lagwise::cuda
