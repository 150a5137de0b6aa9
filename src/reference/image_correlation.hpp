#pragma once

#include <memory>

#include "core/image_correlation.hpp"

namespace lagwise::reference {

template <class T>
std::unique_ptr<detail::ImageEngine<T>> make_image_engine();

}  // namespace lagwise::reference
