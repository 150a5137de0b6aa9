#include "reference/image_correlation.hpp"

namespace lagwise::reference {

template <class T>
std::unique_ptr<detail::ImageEngine<T>> make_image_engine() {
  return nullptr;
}

template std::unique_ptr<detail::ImageEngine<float>> make_image_engine();
template std::unique_ptr<detail::ImageEngine<double>> make_image_engine();

}  // namespace lagwise::reference
