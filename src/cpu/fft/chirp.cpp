#include "cpu/fft/chirp.hpp"

#include "core/unit_roots.hpp"
#include "cpu/aligned_buffer.hpp"
#include "cpu/fft/split_fft.hpp"

namespace lagwise::cpu::fft {

template <class T>
Chirp<T>::Chirp(InstructionSet set, Index length, Index bins, Index padded) : samples(length) {
  const detail::UnitRoots roots(2 * length);
  std::vector<detail::Complex> filter(padded);
  for (Index j = 0; j < length; ++j) {
    const detail::Complex root = roots(j * j % (2 * length));
    samples[j] = std::conj(root);
    if (j < bins) filter[j] = root;
    if (j > 0) filter[padded - j] = root;
  }

  // In float64, so that a float32 table is right to its last bit.
  const Kernels<double> kernels(set);
  Planner planner = kernels.planner();
  const SplitFft<double> transform(kernels, planner, planner.exact_split(padded));
  const AlignedBuffer<double> work(transform.work_size());
  Walk nowhere;
  transform.run(filter.data(), filter.data(), 1.0 / padded, {false, work.data(), 1, nowhere});
  spectrum.assign(filter.begin(), filter.end());
}

template struct Chirp<float>;
template struct Chirp<double>;

}  // namespace lagwise::cpu::fft
