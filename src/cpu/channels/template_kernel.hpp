// Normalised correlation with many templates.
#pragma once

#include "cpu/channels/score_routines.hpp"
#include "cpu/correlation/transform_filter.hpp"

namespace lagwise::cpu {

/// A lag that is scored on its own costs this much for each template.
inline constexpr double kLoneLagNanoseconds = 30;
inline constexpr double kLoneTapNanoseconds = 0.1;

template <class T>
std::unique_ptr<detail::TemplateKernel<T>> make_template_kernel(
    InstructionSet set, const detail::CorrelationPlan& plan,
    std::span<const detail::Filter> templates);

}  // namespace lagwise::cpu
