#include "cpu/fft/short_line_fft.hpp"

#include <algorithm>
#include <cstdlib>

#include "cpu/fft/share.hpp"

namespace lagwise::cpu::fft {
namespace {

// A small group is done sooner than memory answers, so prefetches skip this far ahead.
constexpr Index kLeadBytes = Index{3} << 10;
// Lines that lie side by side move several groups at once, so that memory is read in longer runs.
// Their buffers must stay in the second cache.
constexpr Index kPanelBytes = Index{288} << 10;
constexpr Index kMostGroupsInPanel = 8;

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
  const Index lanes = kernels_.lanes;
  const Index panel = lanes * std::max(groups_in_panel(input), groups_in_panel(output.read_only()));
  const Index panels = detail::divide_up(input.count, panel);
  share(threads, panels, panel * transform_.length(), [&](Index begin, Index end) {
    const Scratch scratch(panel / lanes * buffer_size() * sizeof(T));
    const Index last = std::min(end * panel, input.count);
    Index first = begin * panel;
    while (panel > lanes && first + lanes <= last) {
      const Index count = std::min(panel, (last - first) / lanes * lanes);
      run_panel(input.group(first, count), output.group(first, count), inverse, scale,
                scratch.as<T>());
      first += count;
    }
    if (first == last) return;
    run_groups(input.group(first, last - first), output.group(first, last - first), inverse, scale,
               scratch.as<T>());
  });
}

template <class T>
Index ShortLineFft<T>::groups_in_panel(const Lines<const T>& lines) const {
  constexpr Index kBytes = sizeof(T);
  const Index reach = lines.length * std::abs(lines.step) * kBytes;
  if (!lines.side_by_side() || reach <= kPanelBytes) return 1;
  return std::clamp<Index>(kPanelBytes / (buffer_size() * kBytes), 1, kMostGroupsInPanel);
}

template <class T>
void ShortLineFft<T>::run_panel(const Lines<const T>& input, const Lines<T>& output, bool inverse,
                                T scale, T* buffers) const {
  const Slots& own = slots(inverse);
  const Index lanes = kernels_.lanes, pitch = buffer_size();
  Walk nowhere;
  if (input.side_by_side()) kernels_.gather_groups(input, own.input, buffers, pitch);
  for (Index group = 0; group < input.count / lanes; ++group) {
    T* buffer = buffers + group * pitch;
    if (!input.side_by_side())
      kernels_.gather(input.group(group * lanes, lanes), own.input, buffer);
    run_group(buffer, inverse, nowhere);
    if (output.side_by_side()) continue;
    kernels_.scatter(buffer, own.output.data(), scale * own.scale,
                     output.group(group * lanes, lanes));
  }
  if (!output.side_by_side()) return;
  kernels_.scatter_groups(buffers, pitch, own.output.data(), scale * own.scale, output);
}

template <class T>
void ShortLineFft<T>::run_groups(const Lines<const T>& input, const Lines<T>& output, bool inverse,
                                 T scale, T* buffer) const {
  const Slots& own = slots(inverse);
  const Index lanes = kernels_.lanes;
  const Index lead = kLeadBytes / (transform_.length() * kernels_.point() * sizeof(T)) * lanes;
  const LineWalks walks = input.count < lead + 2 * lanes
                              ? LineWalks()
                              : LineWalks(input.group(0, lanes), output.group(0, lanes), steps());
  for (Index first = 0; first < input.count; first += lanes) {
    Walk walk = first + lead + 2 * lanes > input.count
                    ? Walk()
                    : walks.at(input.line(first + lead + lanes), output.line(first + lead));
    kernels_.gather(input.group(first, lanes), own.input, buffer);
    run_group(buffer, inverse, walk);
    kernels_.scatter(buffer, own.output.data(), scale * own.scale, output.group(first, lanes));
  }
}

template <class T>
void ShortLineFft<T>::run_group(T* buffer, bool inverse, Walk& walk) const {
  if (inverse) prepare_spectrum(buffer);
  transform_.run(buffer, walk);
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
