#include "cpu/prediction/engine.hpp"

namespace lagwise::cpu {

template <class T>
std::unique_ptr<detail::PredictionEngine<T>> make_prediction_engine(InstructionSet) {
  return nullptr;
}

template std::unique_ptr<detail::PredictionEngine<float>> make_prediction_engine(InstructionSet);
template std::unique_ptr<detail::PredictionEngine<double>> make_prediction_engine(InstructionSet);

}  // namespace lagwise::cpu
