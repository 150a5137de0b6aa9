#include "cuda/fft/engine.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <mutex>
#include <optional>
#include <type_traits>
#include <utility>

#include "core/integers.hpp"
#include "core/memory/tiles.hpp"
#include "core/views/layout.hpp"
#include "core/views/new_axis.hpp"
#include "cuda/fft/cufft_plan.hpp"
#include "cuda/fft/fill.hpp"
#include "cuda/fft/shared_fft.hpp"
#include "cuda/workspace.hpp"

namespace lagwise::cuda {
namespace {

using namespace detail;

constexpr Index kAlignment = 256;
// A little under what a Workspace keeps, so that repeated calls never go back to the driver.
constexpr Index kScratchBytes = Index{480} << 20;
// Past 2^31 points in one batch, cuFFT refuses odd real rows, and past 2^32 large primes.
constexpr Index kMostPointsAtOnce = Index{1} << 30;

/// cuFFT only ever sees packed, whole transforms, and any other operand passes through scratch. Our
/// own kernel takes over where that, or cuFFT itself, would take several passes.
template <class T>
class CudaPlan final : public FftPlan<T> {
 public:
  CudaPlan(const Workspace& workspace, const FftProblem& problem)
      : workspace_(workspace), problem_(problem) {}

  void run(const Device& device, FftDirection direction, T scale, const AnyView& input,
           const AnyView& output) const override {
    if (lies_across(input) || lies_across(output)) {
      const SharedFft<T>* const own = suits_shared_memory() ? shared_fft(direction) : nullptr;
      if (own && own->holds_neighbours()) return own->run(scale, input, output, device.stream());
    }
    if (input.shape[1] == 1 && output.shape[1] == 1) {
      const AnyView rows[] = {without_axis(input, 1), without_axis(output, 1)};
      const auto run_tile = [&](const Chunk& tile) {
        transform(device, direction, scale, with_axis(tile.inputs[0], 1),
                  with_axis(tile.outputs[0], 1));
      };
      if (run_in_tiles(device, rows, 1, run_tile, TileRows::packed)) return;
    }
    transform(device, direction, scale, input, output);
  }

  // cuFFT's real inverse spoils its input, so `run` has to give it a copy.
  void invert_and_spoil(const Device& device, const AnyView& input,
                        const AnyView& output) const override {
    const Route route = route_for(problem_.real, true, input, output);
    const bool is_whole = input.shape[1] == 1 && input.shape[2] == problem_.spectrum().size() &&
                          input.strides[2] == 1;
    const Index items = input.shape[0];
    if (!route.real || may_mix(route) || !route.writes_output || !is_whole ||
        items * problem_.size.size() > kMostPointsAtOnce) {
      return run(device, FftDirection::inverse, 1, input, output);
    }
    const CurrentDevice current(workspace_.card().ordinal);
    const auto plan = CufftPlan::find(
        {workspace_.card().ordinal, route.type, problem_.size, items, input.strides[0]});
    const auto work =
        workspace_.scratch<std::byte>(std::max<Index>(plan->work_bytes(), 1), device.stream());
    plan->queue(input.data, output.data, true, work.get(), device.stream());
  }

  std::string explain() const override {
    return suits_shared_memory() ? "cuFFT or, if it fits, in shared memory" : "cuFFT";
  }

 private:
  struct Route {
    bool real;  // false takes real signals as complex ones
    bool inverse;
    cufftType type;
    // One item as cuFFT reads and writes it.
    AnyView source;
    AnyView target;
    // The bytes of scratch for each item. Without any, cuFFT works on the operand itself, or a
    // complex transform works in place.
    Index source_bytes = 0;
    Index target_bytes = 0;
    bool writes_output = false;
  };

  /// Null if an item does not fit there.
  const SharedFft<T>* shared_fft(FftDirection direction) const {
    const auto index = static_cast<std::size_t>(direction);
    const std::scoped_lock lock(mutex_);
    if (!shared_[index]) shared_[index] = SharedFft<T>::make(workspace_, problem_, direction);
    return shared_[index]->get();
  }

  /// cuFFT has radices up to 127, which beat Bluestein's method even with passes around them.
  bool suits_shared_memory() const {
    constexpr int kWidestOfCufft = 127;
    const auto [rows, columns] = problem_.size.extents;
    return has_small_factors(rows * columns) ||
           (rows == 1 && !has_small_factors(columns, kWidestOfCufft));
  }

  /// As measured on Hopper. It goes by shapes, so that a gap between rows changes no bits.
  bool cufft_takes_one_pass(bool inverse, T scale, const AnyView& input,
                            const AnyView& output) const {
    const Index length = problem_.size[1];
    const Index samples = (inverse ? output : input).shape[2];
    if (problem_.size[0] > 1 || scale != 1 || samples < length) return false;
    if (problem_.real) {
      return !inverse &&
             (length <= 2048 || std::has_single_bit(static_cast<std::uint64_t>(length)));
    }
    return input.shape[2] == length &&
           (length * sizeof(Complex<T>) <= 32 << 10 || has_small_factors(length));
  }

  void transform(const Device& device, FftDirection direction, T scale, const AnyView& input,
                 const AnyView& output) const {
    const auto run_own = [&] {
      const SharedFft<T>* const own = shared_fft(direction);
      if (own) own->run(scale, input, output, device.stream());
      return own != nullptr;
    };
    const bool inverse = direction == FftDirection::inverse;
    if (!cufft_takes_one_pass(inverse, scale, input, output) && suits_shared_memory() && run_own())
      return;

    const CurrentDevice current(workspace_.card().ordinal);
    const Index items = input.shape[0];
    // A real row of one sample has no half to save.
    Route route = route_for(problem_.real && problem_.size[1] > 1, inverse, input, output);
    Index step = items_at_once(route, items);
    if (mixes_items(route, step, device.stream()) ||
        mixes_items(route, items % step, device.stream())) {
      if (run_own()) return;
      route = route_for(false, inverse, input, output);
      step = items_at_once(route, items);
    }
    for (Index first = 0; first < items; first += step) {
      // A part of real rows of odd length may start between two complex numbers, and need staging.
      const AnyView from = items_of(input, first, step);
      const AnyView to = items_of(output, first, step);
      run_part(route_for(route.real, inverse, from, to), scale, from, to, device.stream());
    }
  }

  template <class Element>
  static AnyView packed_item(const Shape<2>& size) {
    const Shape<3> shape(1, size[0], size[1]);
    return View<Element, 3>::unchecked(nullptr, shape, row_major_strides(shape));
  }

  static bool is_usable_as(const AnyView& view, const AnyView& item) {
    return view.element_bytes == item.element_bytes && view.shape[1] == item.shape[1] &&
           view.shape[2] == item.shape[2] && is_packed(view) &&
           reinterpret_cast<std::uintptr_t>(view.data) % sizeof(Complex<T>) == 0;
  }

  Route route_for(bool real, bool inverse, const AnyView& input, const AnyView& output) const {
    constexpr bool kSingle = std::is_same_v<T, float>;
    const AnyView bins = packed_item<Complex<T>>(real ? problem_.spectrum() : problem_.size);
    Route route{real, inverse, kSingle ? CUFFT_C2C : CUFFT_Z2Z, bins, bins};
    if (real) {
      route.type = inverse ? (kSingle ? CUFFT_C2R : CUFFT_Z2D) : (kSingle ? CUFFT_R2C : CUFFT_D2Z);
      (inverse ? route.target : route.source) = packed_item<T>(problem_.size);
    }
    // A real inverse destroys its input, and real transforms in place have another layout.
    const bool reads_input = is_usable_as(input, route.source) &&
                             !(problem_.real && (inverse || input.data == output.data));
    route.writes_output = is_usable_as(output, route.target);
    if (!reads_input) route.source_bytes = byte_count(route.source);
    if (!route.writes_output && (real || reads_input)) {
      route.target_bytes = byte_count(route.target);
    }
    return route;
  }

  std::shared_ptr<CufftPlan> plan_for(const Route& route, Index items) const {
    return CufftPlan::find({workspace_.card().ordinal, route.type, problem_.size, items});
  }

  bool may_mix(const Route& route) const { return route.real && problem_.size[1] % 2 == 1; }

  bool mixes_items(const Route& route, Index items, Stream stream) const {
    if (!may_mix(route) || items < 2) return false;
    return plan_for(route, items)
        ->mixes_items(byte_count(route.source), byte_count(route.target), workspace_, stream);
  }

  Index items_at_once(const Route& route, Index items) const {
    const auto evenly = [&](Index most) {
      return divide_up(items, divide_up(items, std::max<Index>(most, 1)));
    };
    // The trial for mixing needs room for both sides.
    const Index staged = may_mix(route) ? byte_count(route.source) + byte_count(route.target)
                                        : route.source_bytes + route.target_bytes;
    Index step = kMostPointsAtOnce / problem_.size.size();
    step = evenly(staged == 0 ? step : std::min(step, kScratchBytes / staged));
    const Index each = staged + plan_for(route, step)->work_bytes() / step;
    return each * step <= kScratchBytes ? step : evenly(kScratchBytes / each);
  }

  void run_part(const Route& route, T scale, const AnyView& input, const AnyView& output,
                Stream stream) const {
    const Index items = input.shape[0];
    const std::shared_ptr<CufftPlan> plan = plan_for(route, items);
    const Index target_offset = round_up(items * route.source_bytes, kAlignment);
    const Index work_offset = target_offset + round_up(items * route.target_bytes, kAlignment);
    const Index bytes = work_offset + plan->work_bytes();
    const auto scratch = bytes > 0 ? workspace_.scratch<std::byte>(bytes, stream) : nullptr;
    const auto staged = [&](AnyView item, Index offset) {
      item.shape[0] = items;
      item.data = scratch.get() + offset;
      return item;
    };

    const AnyView source = route.source_bytes > 0 ? staged(route.source, 0) : input;
    if (problem_.real && route.inverse) {
      fill(Planes<T>(source),
           Symmetric<T>{Planes<T>(input), std::exchange(scale, 1), problem_.size}, stream);
    } else if (route.source_bytes > 0) {
      fill(Planes<T>(source), Resized<T>{Planes<T>(input), 1}, stream);
    }
    const AnyView target = route.writes_output      ? output
                           : route.target_bytes > 0 ? staged(route.target, target_offset)
                                                    : source;
    plan->queue(source.data, target.data, route.inverse, scratch.get() + work_offset, stream);
    if (!route.writes_output || scale != 1) {
      fill(Planes<T>(output), Resized<T>{Planes<T>(target), scale}, stream);
    }
  }

  const Workspace& workspace_;
  FftProblem problem_;
  mutable std::mutex mutex_;
  /// For each direction, made on first use.
  mutable std::array<std::optional<std::unique_ptr<SharedFft<T>>>, 2> shared_;
};

template <class T>
class CudaEngine final : public FftEngine<T> {
 public:
  explicit CudaEngine(const Card& card) : workspace_(card) {}

  void require_available() const override { require_cufft(); }

  std::unique_ptr<FftPlan<T>> plan(const FftProblem& problem) const override {
    return std::make_unique<CudaPlan<T>>(workspace_, problem);
  }

  void multiply(const Device& device, const Product<T>& product) const override {
    const CurrentDevice current(workspace_.card().ordinal);
    const Planes<T> result(product.result);
    fill(result,
         Multiplied<T>{Planes<T>(product.a), Planes<T>(product.b), result,
                       product.options.conjugate, product.options.accumulate},
         device.stream());
  }

 private:
  Workspace workspace_;
};

}  // namespace

template <class T>
std::unique_ptr<detail::FftEngine<T>> make_fft_engine(const Card& card) {
  return std::make_unique<CudaEngine<T>>(card);
}

template std::unique_ptr<detail::FftEngine<float>> make_fft_engine(const Card&);
template std::unique_ptr<detail::FftEngine<double>> make_fft_engine(const Card&);

}  // namespace lagwise::cuda
