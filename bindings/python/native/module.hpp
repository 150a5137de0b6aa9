// The parts of lagwise._native. The package's Python code is their only caller.
#pragma once

#include <nanobind/nanobind.h>

namespace lagwise::python {

void bind_tensor(nanobind::module_& module);
void bind_routine(nanobind::module_& module);
void bind_correlation(nanobind::module_& module);
void bind_transforms(nanobind::module_& module);
void bind_solvers(nanobind::module_& module);
void bind_files(nanobind::module_& module);
void bind_job(nanobind::module_& module);

using WithoutGil = nanobind::call_guard<nanobind::gil_scoped_release>;

}  // namespace lagwise::python
