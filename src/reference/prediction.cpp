#include "reference/prediction.hpp"

namespace lagwise::reference {

template <class T>
std::unique_ptr<detail::PredictionEngine<T>> make_prediction_engine() {
  return nullptr;
}

template std::unique_ptr<detail::PredictionEngine<float>> make_prediction_engine();
template std::unique_ptr<detail::PredictionEngine<double>> make_prediction_engine();

}  // namespace lagwise::reference
