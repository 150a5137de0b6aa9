#include "cpu/fft/short_line_fft.hpp"

#include <algorithm>

#include "cpu/fft/share.hpp"

namespace lagwise::cpu::fft {
namespace {

// A small group is done sooner than memory answers, so prefetches skip this far ahead.
constexpr Index kLeadBytes = Index{3} << 10;

}  // namespace

template <class T>
ShortLineFft<T>::ShortLineFft(const Kernels<T>& kernels, Planner& planner,
                              const LineProblem& problem)
    : kernels_(kernels),
      signal_(problem.signal),
      transform_(kernels, planner.in_lanes(problem.points)),
      twiddles_(untangling_twiddles<T>(problem)),
      bins_(transform_.bins()),
      in_order_(even_slots(problem.points + (signal_ == Signal::real_even), kernels.point())) {
  const int lanes = kernels.lanes;
  const std::vector<Slot> samples = reversed_bins(bins_);
  if (signal_ == Signal::real_even) bins_.push_back(in_order_.back());
  forward_ = {even_slots(2 * problem.points, lanes), part_slots(bins_, lanes)};
  inverse_ = {part_slots(in_order_, lanes), part_slots(samples, lanes)};
  if (signal_ == Signal::real_even) forward_.scale = 0.5;
  if (signal_ == Signal::real_odd) {
    // The imaginary parts come after the last sample, so they are filled as padding.
    std::stable_partition(forward_.input.begin(), forward_.input.end(),
                          [&](Slot slot) { return slot % kernels.point() == 0; });
    inverse_.output = samples;
    inverse_.scale = 2;
  }
}

template <class T>
void ShortLineFft<T>::run(const Lines<const T>& input, const Lines<T>& output,
                          detail::FftDirection direction, T scale, int threads) const {
  const bool inverse = direction == detail::FftDirection::inverse;
  const Slots& own = slots(inverse);
  const Index lanes = kernels_.lanes;
  const Index lead = kLeadBytes / (transform_.length() * kernels_.point() * sizeof(T)) * lanes;

  const auto run_groups = [&](Index begin, Index end) {
    const Scratch scratch(buffer_size() * sizeof(T));
    T* buffer = scratch.as<T>();
    const Prefetch ahead =
        input.count < lead + 2 * lanes
            ? Prefetch{}
            : Prefetch::of(input.group(0, lanes), output.group(0, lanes), visits());
    for (Index first = begin * lanes; first < end * lanes; first += lanes) {
      Prefetch prefetch;
      if (first + lead + 2 * lanes <= input.count) {
        prefetch = ahead.moved_to(input.line(first + lead + lanes), output.line(first + lead));
      }
      kernels_.gather(input.group(first, lanes), own.input, buffer);
      run_group(buffer, inverse, prefetch);
      kernels_.scatter(buffer, own.output.data(), scale * own.scale, output.group(first, lanes));
    }
  };
  share(threads, detail::divide_up(input.count, lanes), lanes * transform_.length(), run_groups);
}

template <class T>
void ShortLineFft<T>::run_group(T* buffer, bool inverse, Prefetch& prefetch) const {
  if (inverse) prepare_spectrum(buffer);
  transform_.run(buffer, prefetch);
  if (!inverse) finish_spectrum(buffer);
}

template <class T>
void ShortLineFft<T>::make_real(T* point) const {
  std::fill_n(point + kernels_.lanes, kernels_.lanes, T{0});
}

template <class T>
void ShortLineFft<T>::finish_spectrum(T* buffer) const {
  if (signal_ == Signal::real_odd) make_real(buffer);
  if (signal_ != Signal::real_even) return;
  kernels_.untangle_points(buffer, bins_.data(), transform_.length(), twiddles_.data(), false);
}

template <class T>
void ShortLineFft<T>::prepare_spectrum(T* buffer) const {
  if (signal_ == Signal::real_even) {
    kernels_.untangle_points(buffer, in_order_.data(), transform_.length(), twiddles_.data(), true);
  } else if (signal_ == Signal::real_odd) {
    // The signal is twice the real part of the sum over the bins that we have, with half of DC.
    make_real(buffer);
    for (int lane = 0; lane < kernels_.lanes; ++lane) buffer[lane] /= 2;
  }
}

template class ShortLineFft<float>;
template class ShortLineFft<double>;

}  // namespace lagwise::cpu::fft
