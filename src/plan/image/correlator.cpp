#include "core/backend.hpp"
#include "core/fail.hpp"
#include "core/memory/host_allocation.hpp"
#include "lagwise/ragged.hpp"
#include "plan/device_choice.hpp"
#include "plan/devices.hpp"
#include "plan/image/cost_model.hpp"
#include "plan/image/image_correlator.hpp"
#include "plan/rows/compiled_rows.hpp"

namespace lagwise {

using detail::Pairing;

template <class T>
Correlator<T, 2>::Correlator(Device device, std::shared_ptr<const Plan> plan)
    : device_(std::move(device)), plan_(std::move(plan)) {}

template <class T>
Correlator<T, 2>::Correlator(const Device& device, const Input<T, 2>& filter, Shape<2> image,
                             const ImageOptions& options)
    : Correlator(device,
                 detail::make_plan<Plan>(device, Pairing::by_item, filter, image, options)) {}

template <class T>
Correlator<T, 2>::Correlator(const Device& device, const Input<T, 3>& filters, Shape<2> image,
                             const ImageOptions& options)
    : Correlator(device,
                 detail::make_plan<Plan>(device, Pairing::by_item, filters, image, options)) {}

template <class T>
Correlator<T, 2>::Correlator(const Device& device, const Input<T, 3>& filters,
                             const Ragged<Link, 2>& table, Shape<2> image,
                             const ImageOptions& options)
    : Correlator(device, detail::make_plan<Plan>(device, Pairing::table, filters, image, options,
                                                 table.to_vectors())) {}

template <class T>
Correlator<T, 2> Correlator<T, 2>::bank(const Device& device, const Input<T, 3>& filters,
                                        Shape<2> image, const ImageOptions& options) {
  return {device, detail::make_plan<Plan>(device, Pairing::bank, filters, image, options)};
}

template <class T>
Correlator<T, 2> Correlator<T, 2>::autocorrelation(const Device& device, Shape<2> image,
                                                   const ImageOptions& options) {
  return {device, detail::make_plan<Plan>(device, image, options)};
}

template <class T>
void Correlator<T, 2>::operator()(const Input<T, 3>& images, const Output<T, 3>& results) const {
  plan_->run(device_, images, results);
}

template <class T>
void Correlator<T, 2>::operator()(const Input<T, 3>& images, const Output<T, 4>& results) const {
  plan_->run(device_, images, results);
}

template <class T>
void Correlator<T, 2>::operator()(const Input<T, 4>& images, const Output<T, 4>& results) const {
  plan_->run(device_, images, results);
}

template <class T>
ImageLags Correlator<T, 2>::lags() const {
  return plan_->lags();
}

template <class T>
Shape<3> Correlator<T, 2>::result_shape(Index images) const {
  const Shape<4> shape = plan_->result_shape(images, 3);
  return {shape[0], shape[2], shape[3]};
}

template <class T>
Shape<4> Correlator<T, 2>::channels_shape(Index items) const {
  return plan_->result_shape(items, 4);
}

template <class T>
Correlator<T, 2> Correlator<T, 2>::on(const Device& device) const {
  detail::check_can_move("correlator", device_, device);
  return {device, plan_};
}

template <class T>
Method Correlator<T, 2>::method() const {
  return plan_->plan().method;
}

template <class T>
std::string Correlator<T, 2>::explain() const {
  return fmt::format("{}: {}", device_.name(), plan_->explain());
}

template <class T>
Device Correlator<T, 2>::fastest_device(Shape<3> images, Shape<2> filter,
                                        const ImageOptions& options, Memory memory, int threads) {
  const detail::ImageProblem problem =
      detail::ImageGeometry({images[1], images[2]}, filter, options).problem();
  if (!memory.is_host()) return Device::cuda(memory.ordinal(), nullptr, threads);
  const auto nanoseconds_on = [&](const Device& device) {
    const auto& engine = *device.backend().engines<detail::PartOf<T>>().images;
    // A complex image is about as much work as two real ones.
    return (detail::kIsComplex<T> ? 2 : 1) *
           detail::choose_image_plan(problem, engine, {}).nanoseconds;
  };
  const auto& [y, x] = problem.axes;
  const Index bytes = (y.samples * x.samples + y.outputs * x.outputs) * sizeof(T);
  return detail::fastest_for_host_data(images[0], bytes, threads, nanoseconds_on);
}

template class Correlator<float, 2>;
template class Correlator<double, 2>;
template class Correlator<std::complex<float>, 2>;
template class Correlator<std::complex<double>, 2>;

}  // namespace lagwise
