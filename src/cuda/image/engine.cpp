#include "cuda/image/engine.hpp"

namespace lagwise::cuda {

template <class T>
std::unique_ptr<detail::ImageEngine<T>> make_image_engine(const Card&) {
  return nullptr;
}

template std::unique_ptr<detail::ImageEngine<float>> make_image_engine(const Card&);
template std::unique_ptr<detail::ImageEngine<double>> make_image_engine(const Card&);

}  // namespace lagwise::cuda
