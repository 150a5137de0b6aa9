#include "cuda/correlation/on_chip.hpp"

#include <fmt/core.h>

#include "core/filter_response.hpp"
#include "cuda/launch.hpp"

namespace lagwise::cuda {
namespace {

using Exact = detail::Complex;

template <class T>
using Pairs = std::vector<ComplexPair<T>>;

enum class Order { by_row, by_thread };

/// Appends factor(row, j) for j < width, in pairs.
template <class T, class Factor>
void append(Pairs<T>& table, int rows, int width, Order order, Factor factor) {
  const int pairs = pairs_for(width);
  const auto rounded = [&](int row, int j) {
    const Exact value = j < width ? factor(row, j) : Exact{};
    return Complex<T>{static_cast<T>(value.real()), static_cast<T>(value.imag())};
  };
  const std::size_t start = table.size();
  table.resize(start + rows * pairs);
  for (int row = 0; row < rows; ++row) {
    for (int j = 0; j < pairs; ++j) {
      const int place = order == Order::by_row ? row * pairs + j : j * rows + row;
      table[start + place] = {rounded(row, j), rounded(row, j + pairs)};
    }
  }
}

/// The k3-th of the bins that a thread holds.
template <class T>
int bin_of(const SizeClass<T>& size, int thread, int k3) {
  return tile_of(thread / size.inner, size.outer, size.cyclic) +
         size.outer * (thread % size.inner) + size.threads() * k3;
}

/// The factors of Z[k], and then those of conj(Z[M - k]).
template <class T>
void append_cyclic(Pairs<T>& table, const SizeClass<T>& size, const std::vector<Exact>& response) {
  const int points = size.points();
  const detail::UnitRoots root(2 * points);
  for (const bool mirror : {false, true}) {
    append(table, size.threads(), size.inner, Order::by_thread, [&](int thread, int k3) {
      const int k = bin_of(size, thread, k3);
      const Exact mean = (response[k] + response[k + points]) / (2.0 * points);
      const Exact spread = (response[k] - response[k + points]) / (2.0 * points);
      return mirror ? spread * Exact(0, root(k).real()) : mean + spread * root(k).imag();
    });
  }
}

template <class T>
Pairs<T> make_spectra(const SizeClass<T>& size, const detail::CorrelationPlan& plan,
                      std::span<const detail::Filter> filters,
                      const std::vector<Index>& first_bins) {
  const Index slices = std::ssize(first_bins);
  const auto points = static_cast<double>(slices * size.points());
  Pairs<T> table;
  table.reserve(filters.size() * plan.partitions * slices * size.points() / (size.cyclic ? 1 : 2));
  for (const detail::Filter& filter : filters) {
    for (Index partition = 0; partition < plan.partitions; ++partition) {
      const std::vector<Exact> response = detail::filter_response(plan, filter, partition);
      if (size.cyclic) {
        append_cyclic(table, size, response);
        continue;
      }
      for (const Index first : first_bins) {
        append(table, size.threads(), size.inner, Order::by_thread, [&](int thread, int k3) {
          return response[first + slices * bin_of(size, thread, k3)] / points;
        });
      }
    }
  }
  return table;
}

template <class T>
int resident_blocks(const Card& card, const SizeClass<T>& size) {
  const auto* kernel = reinterpret_cast<const void*>(size.kernel);
  check(
      cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, size.shared_bytes),
      "reserving shared memory");
  int blocks = 0;
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, size.threads(),
                                                      size.shared_bytes),
        "asking how many blocks fit");
  return blocks * card.multiprocessors;
}

}  // namespace

template <class T>
OnChipTransform<T>::OnChipTransform(const Workspace& workspace, const SizeClass<T>& size_class,
                                    const detail::CorrelationPlan& plan,
                                    std::span<const detail::Filter> filters,
                                    const std::vector<Index>& first_bins)
    : class_(size_class),
      resident_blocks_(resident_blocks(workspace.card(), size_class)),
      spectra_(workspace.upload(make_spectra(size_class, plan, filters, first_bins))) {
  const int outer = class_.outer;
  const int inner = class_.inner;
  const detail::UnitRoots root(4 * class_.points());
  // Sample n's factor in bin k, whose frequency is k + 1/4 unless the transform is cyclic.
  const auto factor = [&](int k, int n) { return root((4 * k + (class_.cyclic ? 0 : 1)) * n); };
  const auto upload = [&](int rows, int width, Order order, auto factor_of) {
    Pairs<T> table;
    append(table, rows, width, order, factor_of);
    return workspace.upload(table);
  };
  twiddles_ = upload(class_.threads(), inner, Order::by_thread,
                     [&](int thread, int n3) { return factor(bin_of(class_, thread, 0), n3); });
  forward_ =
      upload(outer, inner, Order::by_row, [&](int k1, int n2) { return factor(k1, n2 * inner); });
  backward_ =
      upload(inner, outer, Order::by_row, [&](int n2, int k1) { return factor(k1, -n2 * inner); });
}

template <class T>
void OnChipTransform<T>::run(WindowList<T> list, Index most, Index sample_step,
                             WindowList<T> suspects, cudaStream_t stream) const {
  const Grid grid{static_cast<int>(std::min<Index>(most, resident_blocks_)), class_.threads(),
                  static_cast<std::size_t>(class_.shared_bytes)};
  launch(class_.kernel, grid, stream,
         {list, suspects, sample_step, spectra_.data(), twiddles_.data(), forward_.data(),
          backward_.data()});
}

template <class T>
std::string OnChipTransform<T>::radices() const {
  return fmt::format("{0} x {1} x {1}", class_.outer, class_.inner);
}

template class OnChipTransform<float>;
template class OnChipTransform<double>;

}  // namespace lagwise::cuda
