#include "cuda/channels/channel_kernel.hpp"

#include "core/correlation/filter_response.hpp"
#include "cuda/correlation/on_chip.hpp"
#include "cuda/correlation/row_kernel.hpp"

namespace lagwise::cuda {
namespace {

using detail::ChannelPlan;
using detail::divide_up;
using detail::Filter;

// What the two methods share: the table, the margins and the norms.
template <class T>
class TableKernel : public detail::ChannelKernel<T> {
 public:
  TableKernel(const Workspace& workspace, const ChannelPlan& plan,
              const detail::CompactTable& compact, std::span<const Filter> filters)
      : workspace_(workspace),
        plan_(plan),
        input_count_(std::ssize(compact.inputs)),
        offsets_(workspace.upload(compact.table.offsets)) {
    if (compact.table.links.empty()) return;
    std::vector<Term> terms;
    terms.reserve(compact.table.links.size());
    for (const Link link : compact.table.links) {
      terms.push_back({link.input, link.filter, filters[link.filter].exponent});
    }
    terms_ = workspace.upload(terms);
    inputs_ = workspace.upload(compact.inputs);
  }

  void run(const Device& device, const detail::ChannelBatch<T>& batch) const final {
    const CurrentDevice current(workspace_.card().ordinal);
    const cudaStream_t stream = device.stream();
    ChannelJob<T> job{plan_, batch, inputs_.data(), input_count_, offsets_.data(), terms_.data()};
    zero_margins(workspace_.card(), job, stream);
    if (plan_.lags == 0) return;
    Scratch<WideNumber> norms;
    if (plan_.divide_by_norm) {
      Rows<T> rows{plan_, batch.traces.shape(0), batch.traces.data()};
      rows.trace_stride = batch.traces.stride(0);
      rows.sample_step = batch.traces.stride(2);
      norms = measure_norms(workspace_, rows, stream);
    }
    job.inverse_norms = norms.get();
    correlate(job, stream);
  }

 protected:
  virtual void correlate(const ChannelJob<T>& job, cudaStream_t stream) const = 0;

  const Workspace& workspace_;

 private:
  ChannelPlan plan_;
  Index input_count_;
  Table<Index> offsets_;
  Table<Term> terms_;
  Table<std::int32_t> inputs_;
};

template <class T>
class DirectKernel final : public TableKernel<T> {
 public:
  DirectKernel(const Workspace& workspace, const ChannelPlan& plan,
               const detail::CompactTable& compact, std::span<const Filter> filters)
      : TableKernel<T>(workspace, plan, compact, filters),
        taps_(workspace.upload(detail::taps_in_rows<double>(filters))) {}

  std::string describe() const override { return "summed in float64"; }

 private:
  void correlate(const ChannelJob<T>& job, cudaStream_t stream) const override {
    sum_directly(this->workspace_.card(), job, taps_.data(), stream);
  }

  Table<double> taps_;
};

template <class T>
class SpectralKernel final : public TableKernel<T> {
 public:
  SpectralKernel(const Workspace& workspace, const ChannelClass<T>& size_class,
                 const ChannelPlan& plan, const detail::CompactTable& compact,
                 std::span<const Filter> filters)
      : TableKernel<T>(workspace, plan, compact, filters),
        class_(size_class),
        tables_(workspace, class_.size, plan, filters),
        forward_(workspace.card(), class_.transform_windows, class_.size),
        inverse_(workspace.card(), class_.sum_and_invert, class_.size) {}

  std::string describe() const override { return "radices " + class_.size.radices(); }

 private:
  void correlate(const ChannelJob<T>& job, cudaStream_t stream) const override {
    const Workspace& workspace = this->workspace_;
    const ChannelPlan& plan = job.plan;
    SpectrumRound<T> round{job, tables_.arguments()};
    round.partitions = plan.most_live_partitions();

    const Index outputs = job.batch.results.shape(1);
    const Index slots = round.slot(1, 0, 0);
    const Index total = job.batch.traces.shape(0) * plan.segments;
    const Index at_once =
        segments_at_once(slots * plan.transform.length * sizeof(T), outputs, total);
    const auto spectra =
        workspace.scratch<ComplexPair<T>>(at_once * slots * plan.transform.length / 4, stream);
    const auto exponents = workspace.scratch<int>(at_once * slots, stream);
    round.spectra = spectra.get();
    round.exponents = exponents.get();
    for (; round.first_segment < total; round.first_segment += at_once) {
      round.segments = std::min(at_once, total - round.first_segment);
      forward_.run(round.segments * slots, stream, round);
      inverse_.run(round.segments * outputs, stream, round);
    }
  }

  // A round should stay in L2, but it matters more that it gives every block several outputs.
  Index segments_at_once(Index segment_bytes, Index outputs, Index total) const {
    constexpr Index kMostBytes = 256 << 20;
    const Index cached = this->workspace_.card().l2_bytes / 2 / segment_bytes;
    const Index busy = divide_up(16 * inverse_.resident_blocks(), outputs);
    const Index most = std::max<Index>({1, cached, std::min(busy, kMostBytes / segment_bytes)});
    return divide_up(total, divide_up(total, most));
  }

  ChannelClass<T> class_;
  TransformTables<T> tables_;
  ResidentKernel<SpectrumRound<T>> forward_;
  ResidentKernel<SpectrumRound<T>> inverse_;
};

template <class T>
class BankKernel final : public TableKernel<T> {
 public:
  BankKernel(const Workspace& workspace, const ChannelClass<T>& size_class, const ChannelPlan& plan,
             const detail::CompactTable& compact, std::span<const Filter> filters)
      : TableKernel<T>(workspace, plan, compact, filters),
        size_(size_class.size),
        tables_(workspace, size_, plan, filters),
        kernel_(workspace.card(), size_class.filter_by_bank, size_) {}

  std::string describe() const override { return "radices " + size_.radices(); }

 private:
  // Few windows are each transformed by several blocks, so that every block has some turns.
  void correlate(const ChannelJob<T>& job, cudaStream_t stream) const override {
    const Index windows = job.batch.traces.shape(0) * job.plan.segments;
    const Index shares =
        std::min(divide_up(4 * kernel_.resident_blocks(), windows), job.batch.results.shape(1));
    kernel_.run(windows * shares, stream, {job, tables_.arguments(), shares});
  }

  SizeClass<T> size_;
  TransformTables<T> tables_;
  ResidentKernel<BankRound<T>> kernel_;
};

bool is_bank(const detail::CompactTable& compact) {
  const std::vector<Index>& offsets = compact.table.offsets;
  const auto is_not_one = [](Index begin, Index end) { return end - begin != 1; };
  return compact.inputs.size() == 1 &&
         std::ranges::adjacent_find(offsets, is_not_one) == offsets.end();
}

}  // namespace

template <class T>
std::unique_ptr<detail::ChannelKernel<T>> make_channel_kernel(const Workspace& workspace,
                                                              const ChannelClass<T>* size_class,
                                                              const ChannelPlan& plan,
                                                              const detail::CompactTable& compact,
                                                              std::span<const Filter> filters) {
  if (size_class == nullptr) {
    return std::make_unique<DirectKernel<T>>(workspace, plan, compact, filters);
  }
  if (plan.partitions == 1 && is_bank(compact)) {
    return std::make_unique<BankKernel<T>>(workspace, *size_class, plan, compact, filters);
  }
  return std::make_unique<SpectralKernel<T>>(workspace, *size_class, plan, compact, filters);
}

template decltype(make_channel_kernel<float>) make_channel_kernel<float>;
template decltype(make_channel_kernel<double>) make_channel_kernel<double>;

}  // namespace lagwise::cuda
