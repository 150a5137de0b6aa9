#include "lagwise/fft.hpp"

#include <array>
#include <cmath>
#include <mutex>
#include <new>

#include "core/backend.hpp"
#include "core/fail.hpp"
#include "core/memory/host_allocation.hpp"
#include "core/memory/run_batch.hpp"
#include "core/views/layout.hpp"
#include "plan/devices.hpp"
#include "plan/fft/operands.hpp"

namespace lagwise {
namespace detail {

/// What Fft does, for either rank.
template <class T>
class BatchedFft {
 public:
  BatchedFft(const Device& device, std::span<const Index> size, Norm norm)
      : engine_(*device.backend().engines<T>().fft),
        rank_(static_cast<int>(size.size())),
        size_(rank_ == 2 ? size.front() : 1, size.back()),
        norm_(norm) {
    const Index points = checked_size(size);
    if (points == 0) {
      fail(ErrorCode::invalid_argument,
           "a transform needs at least one point along each axis, but got the size {}",
           describe(size));
    }
    if (points > kMostPoints) {
      fail(ErrorCode::limit_exceeded,
           "a transform of size {} is past the limit of 2^31 points; split it into shorter ones",
           describe(size));
    }
    engine_.require_available();
  }

  FftProblem problem(bool real) const { return {size_, real}; }

  /// Made on first use, since most callers have only real signals or only complex ones.
  const FftPlan<T>& plan(bool real) const {
    const std::scoped_lock lock(mutex_);
    if (!plans_[real]) {
      plans_[real] = allocating_for("a plan's tables", [&] { return engine_.plan(problem(real)); });
    }
    return *plans_[real];
  }

  void run(const Device& device, FftDirection direction, const Operand& signals,
           const Operand& spectra) const {
    const bool forward = direction == FftDirection::forward;
    const bool real = signals.view.element_bytes == sizeof(T);
    check_shapes(signals.view, spectra.view, forward, real);
    check_aligned(signals.view);
    check_aligned(spectra.view);
    if (byte_count(forward ? spectra.view : signals.view) == 0) return;

    // In place, the spectra stand for both operands until they are on the device.
    const bool inside = !signals.storage && !spectra.storage && lies_on(signals.view, spectra.view);
    const Operand& carrier = inside ? spectra : signals;
    const auto work = [&](const Chunk& chunk) {
      AnyView input = chunk.inputs[0];
      AnyView output = chunk.outputs[0];
      AnyView& carried = forward ? input : output;
      if (inside) carried = laid_on(signals.view, carried);
      plan(real).run(chunk.device, direction, scale(forward), with_three_axes(input),
                     with_three_axes(output));
    };
    const bool partly_written =
        inside && !forward && byte_count(signals.view) < byte_count(spectra.view);
    run_batch(device, {forward ? &carrier : &spectra, 1}, {forward ? &spectra : &carrier, 1}, work,
              {.in_place = true, .reads_outputs = partly_written});
  }

 private:
  static constexpr Index kMostPoints = Index{1} << 31;

  std::string describe_item(const Shape<2>& shape) const {
    return describe(std::span(shape.extents).last(rank_));
  }

  T scale(bool forward) const {
    const auto points = static_cast<double>(size_.size());
    if (norm_ == Norm::ortho) return static_cast<T>(1 / std::sqrt(points));
    return static_cast<T>(forward == (norm_ == Norm::forward) ? 1 / points : 1);
  }

  void check_shapes(const AnyView& signals, const AnyView& spectra, bool forward, bool real) const {
    if (signals.shape[0] != spectra.shape[0]) {
      fail(ErrorCode::shape_mismatch,
           "the signals of shape {} and the spectra of shape {} must have the same number of "
           "items; axis 0 is the batch",
           describe(signals), describe(spectra));
    }
    const auto item_of = [](const AnyView& view) {
      const AnyView three = with_three_axes(view);
      return Shape<2>(three.shape[1], three.shape[2]);
    };
    const auto within = [](const Shape<2>& shape, const Shape<2>& limit) {
      return shape[0] <= limit[0] && shape[1] <= limit[1];
    };
    if (!within(item_of(signals), size_)) {
      fail(ErrorCode::shape_mismatch,
           "expected signals of at most {} each, but got the shape {}; axis 0 is the batch; slice "
           "them, or build a larger transform",
           describe_item(size_), describe(signals));
    }
    const Shape<2> bins = problem(real).spectrum();
    if (forward ? item_of(spectra) != bins : !within(item_of(spectra), bins)) {
      fail(ErrorCode::shape_mismatch,
           "expected spectra of {}{} each for {} signals of size {}, but got the shape {}; take it "
           "from {}spectrum_shape()",
           forward ? "" : "at most ", describe_item(bins), real ? "real" : "complex",
           describe_item(size_), describe(spectra), real ? "half_" : "");
    }
  }

  const FftEngine<T>& engine_;
  int rank_;
  Shape<2> size_;
  Norm norm_;
  mutable std::mutex mutex_;
  mutable std::array<std::unique_ptr<FftPlan<T>>, 2> plans_;  // complex and real
};

namespace {

template <int Rank>
Shape<Rank + 1> batch_of(Index items, const Shape<2>& item) {
  if constexpr (Rank == 1) {
    return {items, item[1]};
  } else {
    return {items, item[0], item[1]};
  }
}

}  // namespace
}  // namespace detail

using detail::FftDirection;

template <class T, int Rank>
Fft<T, Rank>::Fft(const Device& device, Shape<Rank> size, Norm norm)
    : device_(device),
      size_(size),
      plan_(detail::make_plan<detail::BatchedFft<T>>(device, size.extents, norm)) {}

template <class T, int Rank>
void Fft<T, Rank>::forward(const Input<Complex, Rank + 1>& signals,
                           const Output<Complex, Rank + 1>& spectra) const {
  plan_->run(device_, FftDirection::forward, signals, spectra);
}

template <class T, int Rank>
void Fft<T, Rank>::inverse(const Input<Complex, Rank + 1>& spectra,
                           const Output<Complex, Rank + 1>& signals) const {
  plan_->run(device_, FftDirection::inverse, signals, spectra);
}

template <class T, int Rank>
void Fft<T, Rank>::forward(const Input<T, Rank + 1>& signals,
                           const Output<Complex, Rank + 1>& spectra) const {
  plan_->run(device_, FftDirection::forward, signals, spectra);
}

template <class T, int Rank>
void Fft<T, Rank>::inverse(const Input<Complex, Rank + 1>& spectra,
                           const Output<T, Rank + 1>& signals) const {
  plan_->run(device_, FftDirection::inverse, signals, spectra);
}

template <class T, int Rank>
Shape<Rank + 1> Fft<T, Rank>::spectrum_shape(Index items) const {
  return detail::batch_of<Rank>(items, plan_->problem(false).spectrum());
}

template <class T, int Rank>
Shape<Rank + 1> Fft<T, Rank>::half_spectrum_shape(Index items) const {
  return detail::batch_of<Rank>(items, plan_->problem(true).spectrum());
}

template <class T, int Rank>
Fft<T, Rank> Fft<T, Rank>::on(const Device& device) const {
  detail::check_can_move("transform", device_, device);
  Fft moved = *this;
  moved.device_ = device;
  return moved;
}

template <class T, int Rank>
std::string Fft<T, Rank>::explain() const {
  return fmt::format("{}: complex by {}; real by {}", device_.name(), plan_->plan(false).explain(),
                     plan_->plan(true).explain());
}

template class Fft<float, 1>;
template class Fft<float, 2>;
template class Fft<double, 1>;
template class Fft<double, 2>;

}  // namespace lagwise
