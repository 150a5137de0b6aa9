#pragma once

#include <memory>
#include <span>

#include "core/correlation.hpp"
#include "core/template_matching.hpp"

namespace lagwise::reference {

template <class T>
std::unique_ptr<detail::TemplateKernel<T>> make_template_kernel(
    std::span<const detail::Filter> templates);

}  // namespace lagwise::reference
