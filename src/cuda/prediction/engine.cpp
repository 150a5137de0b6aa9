#include "cuda/prediction/engine.hpp"

namespace lagwise::cuda {

template <class T>
std::unique_ptr<detail::PredictionEngine<T>> make_prediction_engine(const Card&) {
  return nullptr;
}

template std::unique_ptr<detail::PredictionEngine<float>> make_prediction_engine(const Card&);
template std::unique_ptr<detail::PredictionEngine<double>> make_prediction_engine(const Card&);

}  // namespace lagwise::cuda
