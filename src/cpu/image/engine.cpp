#include "cpu/image/engine.hpp"

namespace lagwise::cpu {

template <class T>
std::unique_ptr<detail::ImageEngine<T>> make_image_engine(InstructionSet) {
  return nullptr;
}

template std::unique_ptr<detail::ImageEngine<float>> make_image_engine(InstructionSet);
template std::unique_ptr<detail::ImageEngine<double>> make_image_engine(InstructionSet);

}  // namespace lagwise::cpu
