#include "module.hpp"

#include "lagwise/device.hpp"
#include "lagwise/job.hpp"

namespace lagwise::python {
namespace {

namespace nb = nanobind;

void set_error(const char* maker, const Error& error, const nb::list& more = {}) {
  const nb::object made =
      nb::module_::import_("lagwise._errors")
          .attr(maker)(static_cast<int>(error.code()), nb::bytes(error.what()), *more);
  PyErr_SetObject(made.type().ptr(), made.ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const JobError& error) {
    nb::list options;
    for (const std::string& name : error.options()) options.append(name.c_str());
    set_error("from_job", error, options);
  } catch (const Error& error) {
    set_error("from_native", error);
  }
}

void bind_device(nb::module_& module) {
  nb::class_<Device>(module, "Device").def("synchronize", &Device::synchronize, WithoutGil());
  module.def("cpu", &Device::cpu);
  module.def("reference", &Device::reference);
  module.def(
      "cuda",
      [](int ordinal, std::uintptr_t stream, int threads) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr): Python libraries give streams as integers.
        return Device::cuda(ordinal, reinterpret_cast<Stream>(stream), threads);
      },
      WithoutGil());
  module.def("cuda_count", &Device::cuda_count, WithoutGil());
}

}  // namespace
}  // namespace lagwise::python

NB_MODULE(_native, module) {
  using namespace lagwise::python;
  // Daemon threads and cached plans may rightly hold objects until the process ends.
  nanobind::set_leak_warnings(false);
  nanobind::register_exception_translator(translate);
  module.attr("version") = LAGWISE_VERSION;
  module.attr("cuda_major") = LAGWISE_CUDA_MAJOR;
  module.attr("most_axes") = lagwise::kMaxRank;
  bind_device(module);
  bind_tensor(module);
  bind_routine(module);
  bind_correlation(module);
  bind_transforms(module);
  bind_solvers(module);
  bind_files(module);
  bind_job(module);
}
