// Forward transform, product with the filter's spectrum and inverse transform, as one.
#pragma once

#include <memory>

#include "cpu/correlation/radix_catalogue.hpp"
#include "cpu/correlation/window_filter.hpp"

namespace lagwise::cpu {

template <class T>
std::unique_ptr<WindowFilter<T>> make_transform_filter(const VectorCode<T>& code,
                                                       const detail::CorrelationPlan& plan,
                                                       const Radices& radices,
                                                       std::span<const detail::Filter> filters);

}  // namespace lagwise::cpu
