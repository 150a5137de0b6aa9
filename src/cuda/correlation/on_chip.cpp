#include "cuda/correlation/on_chip.hpp"

#include "core/correlation/filter_response.hpp"

namespace lagwise::cuda {
namespace {

using Exact = detail::Complex;

template <class T>
using Pairs = std::vector<ComplexPair<T>>;

enum class Order { row_major, by_row };

/// Writes factor(row, j) for j < width, in pairs, and returns their end.
template <class T, class Factor>
ComplexPair<T>* write_pairs(ComplexPair<T>* table, int rows, int width, Order order,
                            Factor factor) {
  const int pairs = pairs_for(width);
  const auto rounded = [&](int row, int j) {
    const Exact value = j < width ? factor(row, j) : Exact{};
    return Complex<T>{static_cast<T>(value.real()), static_cast<T>(value.imag())};
  };
  for (int row = 0; row < rows; ++row) {
    for (int j = 0; j < pairs; ++j) {
      const int place = order == Order::row_major ? row * pairs + j : j * rows + row;
      table[place] = {rounded(row, j), rounded(row, j + pairs)};
    }
  }
  return table + rows * pairs;
}

/// The k3-th of the bins in a row.
template <class T>
int bin_of(const SizeClass<T>& size, int row, int k3) {
  return tile_of(row / size.middle, size.outer, size.cyclic) + size.outer * (row % size.middle) +
         size.rows() * k3;
}

/// The factors of Z[k], and then those of conj(Z[M - k]).
template <class T>
void write_cyclic(ComplexPair<T>* table, const SizeClass<T>& size,
                  const std::vector<Exact>& response) {
  const int points = size.points();
  const detail::UnitRoots root(2 * points);
  for (const bool mirror : {false, true}) {
    table = write_pairs(table, size.rows(), size.inner, Order::by_row, [&](int row, int k3) {
      const int k = bin_of(size, row, k3);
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
  const Index pairs = slices * size.points() / (size.cyclic ? 1 : 2);
  Pairs<T> table(filters.size() * plan.partitions * pairs);
  detail::for_each_response(plan, filters, [&](Index index, const std::vector<Exact>& response) {
    ComplexPair<T>* next = &table[index * pairs];
    if (size.cyclic) return write_cyclic(next, size, response);
    for (const Index first : first_bins) {
      next = write_pairs(next, size.rows(), size.inner, Order::by_row, [&](int row, int k3) {
        return response[first + slices * bin_of(size, row, k3)] / points;
      });
    }
  });
  return table;
}

}  // namespace

Grid resident_grid(const Card& card, const void* kernel, int threads, int shared_bytes,
                   int cluster) {
  allow_shared_bytes(kernel, shared_bytes);
  int blocks = 0;
  if (cluster > 1) {
    // A cluster lies within one group of multiprocessors, so some may be left over.
    cudaLaunchAttribute attribute{cudaLaunchAttributeClusterDimension};
    attribute.val.clusterDim = {static_cast<unsigned>(cluster), 1, 1};
    const cudaLaunchConfig_t config{
        dim3(cluster), dim3(threads), static_cast<std::size_t>(shared_bytes),
        nullptr,       &attribute,    1};
    check(cudaOccupancyMaxActiveClusters(&blocks, kernel, &config), "asking how many blocks fit");
    return {blocks * cluster, threads, static_cast<std::size_t>(shared_bytes)};
  }
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, shared_bytes),
        "asking how many blocks fit");
  return {blocks * card.multiprocessors, threads, static_cast<std::size_t>(shared_bytes)};
}

void launch_blocks(const void* kernel, const Grid& grid, const BlockLaunch& block,
                   cudaStream_t stream, const void* arguments) {
  cudaLaunchAttribute attributes[2] = {};
  unsigned count = 0;
  if (block.starts_early) {
    attributes[count].id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attributes[count++].val.programmaticStreamSerializationAllowed = 1;
  }
  if (block.cluster > 1) {
    attributes[count].id = cudaLaunchAttributeClusterDimension;
    attributes[count++].val.clusterDim = {static_cast<unsigned>(block.cluster), 1, 1};
  }
  const cudaLaunchConfig_t config{
      dim3(grid.blocks), dim3(grid.threads), grid.shared_bytes, stream, attributes, count};
  void* addresses[] = {const_cast<void*>(arguments)};
  check(cudaLaunchKernelExC(&config, kernel, addresses), "starting a kernel");
}

template <class T>
TransformTables<T>::TransformTables(const Workspace& workspace, const SizeClass<T>& size,
                                    const detail::CorrelationPlan& plan,
                                    std::span<const detail::Filter> filters,
                                    const std::vector<Index>& first_bins)
    : TransformTables(workspace, size) {
  spectra_ = workspace.upload(make_spectra(size, plan, filters, first_bins));
}

template <class T>
TransformTables<T>::TransformTables(const Workspace& workspace, const SizeClass<T>& size) {
  const int outer = size.outer;
  const int inner = size.inner;
  const detail::UnitRoots root(4 * size.points());
  // Sample n's factor in bin k, whose frequency is k + 1/4 unless the transform is cyclic.
  const auto factor = [&](int k, int n) { return root((4 * k + (size.cyclic ? 0 : 1)) * n); };
  const auto upload = [&](int rows, int width, Order order, auto factor_of) {
    Pairs<T> table(rows * pairs_for(width));
    write_pairs(table.data(), rows, width, order, factor_of);
    return workspace.upload(table);
  };
  if (size.middle == 1) {
    twiddles_ = upload(inner, outer, Order::by_row, [&](int n, int k) { return factor(k, n); });
    return;
  }
  twiddles_ = upload(size.rows(), inner, Order::by_row,
                     [&](int row, int n3) { return factor(bin_of(size, row, 0), n3); });
  forward_ = upload(outer, inner, Order::row_major,
                    [&](int k1, int n2) { return factor(k1, n2 * inner); });
}

template class TransformTables<float>;
template class TransformTables<double>;

}  // namespace lagwise::cuda
