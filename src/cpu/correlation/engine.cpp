#include "cpu/correlation/engine.hpp"

#include "reference/correlation.hpp"

namespace lagwise::cpu {

template <class T>
std::unique_ptr<detail::CorrelationEngine<T>> make_correlation_engine(InstructionSet) {
  return reference::make_correlation_engine<T>();
}

template std::unique_ptr<detail::CorrelationEngine<float>> make_correlation_engine(InstructionSet);
template std::unique_ptr<detail::CorrelationEngine<double>> make_correlation_engine(InstructionSet);

}  // namespace lagwise::cpu
