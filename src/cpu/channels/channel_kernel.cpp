#include "cpu/channels/channel_kernel.hpp"

#include "core/correlation/filter_response.hpp"
#include "core/threads/parallel.hpp"
#include "cpu/correlation/direct_filter.hpp"
#include "cpu/correlation/kernel.hpp"
#include "cpu/correlation/level.hpp"
#include "cpu/flush_denormals.hpp"

namespace lagwise::cpu {
namespace {

using namespace detail;

// What all workers share. It has either a transform or a direct sum.
template <class T>
struct Program {
  Program(const TransformKit<T>& kit, const ChannelPlan& chosen, CompactTable connections,
          std::span<const Filter> filters)
      : code(kit.code.rows), plan(chosen), compact(std::move(connections)) {
    for (const Filter& filter : filters) exponents.push_back(filter.exponent);
    if (plan.method != Method::direct) {
      transform.emplace(kit, plan, filters);
      return;
    }
    static_cast<CorrelationPlan&>(plan) = with_direct_windows(plan, code.lanes);
    direct.emplace(code, plan);
    taps = taps_in_rows<T>(filters);
  }

  auto needs() const { return transform ? transform->needs() : direct->needs(); }

  const RowRoutines<T>& code;
  ChannelPlan plan;
  CompactTable compact;
  std::vector<int> exponents;
  std::optional<TransformFilter<T>> transform;
  std::optional<DirectSum<T>> direct;
  std::vector<T> taps;  // for the direct sum
};

// Offsets in a worker's scratch memory.
template <class T>
struct Layout {
  explicit Layout(const Program<T>& program) {
    const ChannelPlan& plan = program.plan;
    const Index window = plan.transform.length + program.code.lanes;
    const auto take = [&](Index size) {
      return std::exchange(end, end + round_up(size, kLine<T>));
    };
    take(program.transform ? program.transform->inverse_work() : program.needs().work);
    for (Index& offset : results) offset = take(window);
    gathered = take(std::max(window, WindowReader<T>::kPiece));
    if (program.direct) {
      terms = take(window);
      errors = take(window);
      return;
    }
    // One line more, or every spectrum of a sum would fall in the same cache sets.
    slot_size = round_up(program.needs().work, kLine<T>) + kLine<T>;
    partitions = plan.most_live_partitions();
    slots = take(std::ssize(program.compact.inputs) * partitions * slot_size);
  }

  Index end = 0;
  Index results[2], gathered, terms = 0, errors = 0, slots = 0, slot_size = 0;
  Index partitions = 0;  // the slots of each input
};

template <class T>
class Worker {
 public:
  Worker(const Program<T>& program, const ChannelBatch<T>& batch)
      : program_(program),
        plan_(program.plan),
        batch_(batch),
        layout_(program),
        scratch_(layout_.end * sizeof(T)),
        writer_(program.code, batch.results.size() * Index{sizeof(T)} > kStreamingBytes,
                divide_up(plan_.hop / kLine<T>, std::max<Index>(1, program.needs().store_slots))),
        levels_(program.compact.inputs.size()) {}

  /// Some outputs of one segment of one item.
  void run(Index item, Index segment, IndexRange outputs) {
    const Index begin = plan_.leading_zeros + segment * plan_.hop;
    const Index count = std::min(plan_.hop, plan_.lags - segment * plan_.hop);
    if (count > 0) read_inputs(item, segment);
    for (Index output = outputs.begin; output < outputs.end; ++output) {
      const View<T, 1> row = batch_.results[item][output];
      if (segment == 0) {
        fill_zeros(row, 0, plan_.leading_zeros);
        fill_zeros(row, plan_.leading_zeros + plan_.lags, plan_.outputs);
      }
      const std::span<const Link> links = program_.compact.table.links_of(output);
      if (links.empty() || count == 0) {
        fill_zeros(row, begin, begin + count);
      } else {
        correlate(links, part_of(row, begin, begin + count));
      }
    }
  }

 private:
  T* at(Index offset) const { return scratch_.as<T>() + offset; }

  WindowReader<T> reader(Index input) const {
    return {program_.code, batch_.traces[item_][program_.compact.inputs[input]], plan_.periodic,
            at(layout_.gathered)};
  }

  Window<T> window(Index input, Index partition) const {
    const Index start = plan_.window_start(segment_, partition);
    const Index end = start + plan_.transform.length;
    return reader(input).window(start,
                                plan_.transform.cyclic ? end : std::min(end, plan_.sample_end()),
                                levels_[input].rescaling());
  }

  T* slot(Index input, Index partition) const {
    const Index place = input * layout_.partitions + partition - live_.begin;
    return at(layout_.slots + place * layout_.slot_size);
  }

  void read_item(Index item) {
    item_ = item;
    if (plan_.divide_by_norm) gain_ = reader(0).inverse_norm();
  }

  void read_inputs(Index item, Index segment) {
    if (item == item_ && segment == segment_) return;
    if (item != item_) read_item(item);
    segment_ = segment;
    live_ = plan_.live_partitions(segment, plan_.samples);
    prefetch_next();
    const Index start = plan_.window_start(segment, live_.begin);
    const Index end = plan_.window_start(segment, live_.end - 1) + plan_.transform.length;
    for (Index input = 0; input < std::ssize(levels_); ++input) {
      levels_[input] = Level::of(reader(input).peak(start, end));
      if (!program_.transform) continue;
      for (Index p = live_.begin; p < live_.end; ++p) {
        program_.transform->forward(window(input, p), slot(input, p), writer_.background());
      }
    }
  }

  // With one input, what is read next is one run of memory.
  void prefetch_next() {
    if (levels_.size() != 1 || batch_.traces.stride(2) != 1 || plan_.partitions > 1) return;
    const bool last = segment_ + 1 == plan_.segments;
    const Index ahead = (last ? batch_.traces.stride(0) : 0) +
                        std::max<Index>(plan_.window_start(last ? 0 : segment_ + 1, 0), 0);
    const Index bytes = std::min(plan_.transform.length, plan_.samples) * sizeof(T);
    const Index prefetches =
        program_.needs().prefetches * (program_.compact.table.outputs() + 1) / 2;
    const T* trace = batch_.traces[item_][program_.compact.inputs[0]].data();
    writer_.background().prefetcher = {
        reinterpret_cast<std::uintptr_t>(trace) + ahead * sizeof(T),
        static_cast<std::uintptr_t>(std::min(bytes / (prefetches + 1) + 1, kCacheLineBytes))};
  }

  Level level_of(Link link) const {
    const Level input = levels_[link.input];
    const int exponent = program_.exponents[link.filter];
    return {input.size + exponent, input.removed + exponent};
  }

  // The sum is formed at the scale of its loudest link, whether the trace or the filter makes it
  // so.
  void correlate(std::span<const Link> links, const View<T, 1>& to) {
    writer_.expect(to);
    int exponent = level_of(links[0]).removed;
    if (links.size() > 1) {
      exponent = level_of(links[0]).size;
      for (const Link link : links) exponent = std::max(exponent, level_of(link).size);
    }
    turn_ ^= 1;
    T* result = at(layout_.results[turn_]);
    if (!program_.transform) {
      sum_directly(links, exponent, to.size(), result);
    } else {
      sum_spectra(links, exponent, result);
    }
    writer_.store(result, gain_of<T>({gain_.factor, gain_.exponent + exponent}), to);
  }

  T weight(Link link, int exponent) const {
    return power_of_two<T>(level_of(link).removed - exponent);
  }

  void sum_spectra(std::span<const Link> links, int exponent, T* result) {
    products_.clear();
    for (const Link link : links) {
      for (Index p = live_.begin; p < live_.end; ++p) {
        const T* taps = program_.transform->spectrum(link.filter, p);
        products_.push_back({slot(link.input, p), taps, weight(link, exponent)});
      }
    }
    program_.transform->inverse(products_, at(0), result, writer_.background());
  }

  void clear_sums(Index lags, T* result) const {
    for (T* sums : {result, at(layout_.errors)}) std::fill_n(sums, round_up(lags, kLine<T>), T{0});
  }

  void sum_directly(std::span<const Link> links, int exponent, Index lags, T* result) {
    T* terms = at(layout_.terms);
    T* errors = at(layout_.errors);
    const bool alone =
        links.size() == 1 && live_.end - live_.begin == 1 && weight(links[0], exponent) == 1;
    if (!alone) clear_sums(lags, result);
    for (const Link link : links) {
      for (Index p = live_.begin; p < live_.end; ++p) {
        const Index first = p * plan_.partition_taps;
        const T* taps = &program_.taps[link.filter * plan_.taps + first];
        program_.direct->apply(
            taps, std::min(plan_.partition_taps, plan_.taps - first), lags,
            {window(link.input, p), nullptr, at(0), alone ? result : terms, writer_.background()});
        if (!alone) program_.code.accumulate(terms, weight(link, exponent), lags, result, errors);
      }
    }
  }

  const Program<T>& program_;
  const ChannelPlan& plan_;
  const ChannelBatch<T>& batch_;
  Layout<T> layout_;
  Scratch scratch_;
  BlockWriter<T> writer_;
  int turn_ = 0;  // one result buffer fills while the other is stored
  std::vector<Product<T>> products_;

  Index item_ = -1;
  WideNumber gain_;

  Index segment_ = -1;
  IndexRange live_;
  std::vector<Level> levels_;
};

template <class T>
class Kernel final : public ChannelKernel<T> {
 public:
  explicit Kernel(Program<T> program) : program_(std::move(program)) {}

  // The outputs of a segment are shared out too, so that one trace can keep every core busy.
  void run(const Device& device, const ChannelBatch<T>& batch) const override {
    const Index segments = std::max<Index>(1, program_.plan.segments);
    const Index outputs = program_.compact.table.outputs();
    const Index items = batch.traces.shape(0);
    const Index unit = items * segments >= 4 * device.threads() ? outputs : 1;
    const Index units = segments * outputs / unit;
    RangeQueue queue(device.threads(), items * units,
                     kGrainNanoseconds * units / (program_.plan.nanoseconds + 20));
    run_workers(queue.threads(), [&] {
      const FlushDenormals mode;
      Worker<T> worker(program_, batch);
      while (const auto range = queue.take()) {
        for (Index next = range->begin * unit, end = range->end * unit; next < end;) {
          const Index first = next % outputs;
          const Index count = std::min(outputs - first, end - next);
          worker.run(next / outputs / segments, next / outputs % segments, {first, first + count});
          next += count;
        }
      }
    });
  }

  std::string describe() const override {
    return program_.transform ? program_.transform->describe() : program_.direct->describe();
  }

 private:
  Program<T> program_;
};

}  // namespace

template <class T>
std::unique_ptr<ChannelKernel<T>> make_channel_kernel(const TransformKit<T>& kit,
                                                      const ChannelPlan& plan,
                                                      const CompactTable& compact,
                                                      std::span<const Filter> filters) {
  return std::make_unique<Kernel<T>>(Program<T>(kit, plan, compact, filters));
}

template decltype(make_channel_kernel<float>) make_channel_kernel<float>;
template decltype(make_channel_kernel<double>) make_channel_kernel<double>;

}  // namespace lagwise::cpu
