#include "lagwise/pair_correlator.hpp"

#include "core/backend.hpp"
#include "core/memory/host_allocation.hpp"
#include "core/memory/run_batch.hpp"
#include "core/views/layout.hpp"
#include "plan/devices.hpp"
#include "plan/pairs/pair_plan.hpp"

namespace lagwise {
namespace detail {
namespace {

template <class T, int Rank>
void clear(const Device& device, const View<T, Rank>& target) {
  const T zero = 0;
  copy_operand(device, {View<const T, Rank>::unchecked(&zero, target.shape(), {})}, {target});
}

}  // namespace

template <class T>
struct CompiledPairs {
  CompiledPairs(const Device& device, Index samples, const std::vector<ChannelPair>* pairs,
                const PairOptions& options)
      : plan(plan_pairs(samples, pairs, options, sizeof(T))),
        stacker(device.backend().engines<T>().pairs->compile(device, plan)) {}

  Shape<2> result_shape(Index channels) const {
    constexpr Index kMostChannels = Index{1} << 24;
    if (channels < 0 || (plan.all_pairs && channels > kMostChannels)) {
      fail(channels < 0 ? ErrorCode::invalid_argument : ErrorCode::limit_exceeded,
           "expected 0 to 2^24 channels, but got {}", channels);
    }
    if (!plan.channels.empty() && plan.channels.back() >= channels) {
      fail(ErrorCode::shape_mismatch,
           "a pair names channel {}, but the windows have {} channels, which count from 0; their "
           "shape is [windows x channels x samples]",
           plan.channels.back(), channels);
    }
    return {plan.all_pairs ? channels * (channels + 1) / 2 : std::ssize(plan.pairs),
            plan.options.lags.count()};
  }

  void check(const AnyView& windows, std::span<const Operand> outputs) const {
    if (windows.shape[2] != plan.samples) {
      fail(ErrorCode::shape_mismatch,
           "expected a shape of [windows x channels x {}], but got {}; the samples come last",
           plan.samples, describe(windows));
    }
    const Shape<2> shape = result_shape(windows.shape[1]);
    for (const Operand& output : outputs) {
      const std::span<const Index> expected(shape.extents, output.view.rank);
      if (std::ranges::equal(expected, shape_of(output.view))) continue;
      fail(ErrorCode::shape_mismatch,
           "windows of shape {} give {} of shape {}, but the output has shape {}",
           describe(windows), output.view.rank == 2 ? "results" : "counts", describe(expected),
           describe(output.view));
    }
  }

  void run(const Device& device, const Operand& windows, const Operand& results,
           const std::optional<Output<Index, 1>>& counts, bool adds) const {
    const Operand both[] = {results, counts ? Operand(*counts) : Operand()};
    const std::span outputs(both, counts ? 2 : 1);
    check(windows.view, outputs);
    if (results.view.shape[0] == 0) return;
    const auto stack = [&](const Chunk& whole) {
      const PairBatch<T> batch{whole.inputs[0].as<const T, 3>(), whole.outputs[0].as<T, 2>(),
                               counts ? whole.outputs[1].as<Index, 1>() : View<Index, 1>(), adds};
      if (batch.windows.shape(0) > 0) return stacker->run(device, batch);
      if (adds) return;
      clear(device, batch.results);
      clear(device, batch.counts);
    };
    run_unstaged(device, {&windows, 1}, outputs, stack, {.reads_outputs = adds});
  }

  PairPlan plan;
  std::unique_ptr<PairStacker<T>> stacker;
};

}  // namespace detail

template <class T>
PairCorrelator<T>::PairCorrelator(const Device& device, Shape<1> window, AllPairs,
                                  const PairOptions& options)
    : device_(device),
      plan_(detail::make_plan<detail::CompiledPairs<T>>(device, window[0], nullptr, options)) {}

template <class T>
PairCorrelator<T>::PairCorrelator(const Device& device, Shape<1> window,
                                  const std::vector<ChannelPair>& pairs, const PairOptions& options)
    : device_(device),
      plan_(detail::make_plan<detail::CompiledPairs<T>>(device, window[0], &pairs, options)) {}

template <class T>
void PairCorrelator<T>::operator()(const Input<T, 3>& windows, const Output<T, 2>& results,
                                   const Counts& counts) const {
  plan_->run(device_, windows, results, counts, false);
}

template <class T>
void PairCorrelator<T>::add(const Input<T, 3>& windows, const Output<T, 2>& results,
                            const Counts& counts) const {
  plan_->run(device_, windows, results, counts, true);
}

template <class T>
Lags PairCorrelator<T>::lags() const {
  return plan_->plan.options.lags;
}

template <class T>
Shape<2> PairCorrelator<T>::result_shape(Index channels) const {
  return plan_->result_shape(channels);
}

template <class T>
Index PairCorrelator<T>::transform_length() const {
  return plan_->plan.length;
}

template <class T>
PairCorrelator<T> PairCorrelator<T>::on(const Device& device) const {
  detail::check_can_move("pair correlator", device_, device);
  PairCorrelator moved = *this;
  moved.device_ = device;
  return moved;
}

template <class T>
std::string PairCorrelator<T>::explain() const {
  return fmt::format("{}: pairs; transforms of {} points; {}", device_.name(), transform_length(),
                     plan_->stacker->describe());
}

template class PairCorrelator<float>;
template class PairCorrelator<double>;

}  // namespace lagwise
