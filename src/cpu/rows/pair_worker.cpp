#include "cpu/rows/pair_worker.hpp"

#include <bit>

namespace lagwise::cpu {

using namespace detail;

template <class T>
PairProgram<T>::PairProgram(InstructionSet set, const RowPlan& chosen)
    : code(TransformKit<T>::of(set).code.rows), routines(sample_routines<T>(set)), plan(chosen) {
  headroom = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(plan.taps))) + 6;
  if (plan.method == Method::direct) {
    static_cast<CorrelationPlan&>(plan) = with_direct_windows(plan, code.lanes);
    if (plan.lags == 1 && plan.partitions > 1 && DirectSum<T>(code, plan).is_dot_products()) {
      // Nothing is read twice, so pieces need not fit L1, and memory idles between them.
      constexpr Index kLongPiece = 1 << 14;
      plan.partition_taps = std::min(plan.taps, kLongPiece);
      plan.partitions = divide_up(plan.taps, plan.partition_taps);
      plan.transform.length = code.lanes + plan.partition_taps - 1;
    }
    direct.emplace(code, plan);
    plane = round_up(plan.transform.length + code.lanes, kLine<T>);
  } else {
    CorrelationPlan passes = plan;
    passes.transform.length *= plan.parts;
    if (plan.parts == 2) passes.hop = passes.transform.length;
    transform.emplace(TransformKit<T>::of(set), passes, std::span<const Filter>());
    plane = plan.transform.length;
  }
  sums_spectra = transform && (plan.partitions > 1 || plan.window_is_filter);

  // A forward transform alone issues half of the prefetches.
  const auto step_for = [&](Index samples, Index prefetches) -> std::uintptr_t {
    constexpr Index kMostBytes = 384 << 10;  // more would be evicted from L2 before its use
    const Index bytes = samples * plan.parts * sizeof(T);
    return bytes > kMostBytes ? 0 : std::min(bytes / (prefetches + 1) + 1, kCacheLineBytes);
  };
  trace_step = step_for(std::min(plan.transform.length, plan.samples),
                        needs().prefetches / (sums_spectra ? 2 : 1));
  taps_step = step_for(plan.partition_taps, needs().prefetches / 2);

  const auto take = [&](Index size) {
    return std::exchange(scratch.end, scratch.end + round_up(size, kLine<T>));
  };
  const Index window = plan.parts * plane + code.lanes;
  const Index gathered = std::max(window, plan.parts * SampleReader<T>::kPiece);
  const bool sums = direct || plan.partitions > kGroupPartitions;
  take(transform ? transform->inverse_work() : needs().work);
  for (Index& offset : scratch.results) offset = take(window);
  scratch.joined = take(plan.parts == 2 ? window : 0);
  scratch.trace = take(gathered);
  scratch.taps = take(gathered);
  for (int depth = 0; depth < (direct ? 3 : 1); ++depth) {
    scratch.terms[depth] = take(sums ? window : 0);
    scratch.errors[depth] = take(sums ? window : 0);
  }
  // One line more, or every spectrum of a sum would fall in the same cache sets.
  scratch.slot_size = round_up(std::max(needs().work, window), kLine<T>) + kLine<T>;
  const Index slots = direct || plan.partitions == 1
                          ? 1
                          : 2 * std::min(plan.most_live_partitions(), kGroupPartitions);
  scratch.slots = take(slots * scratch.slot_size);
}

template <class T>
PairWorker<T>::PairWorker(const PairProgram<T>& program, const RowBatch<T>& batch,
                          const WideNumber* gains)
    : program_(program),
      plan_(program.plan),
      batch_(batch),
      gains_(gains),
      scratch_(program.scratch.end * sizeof(T)),
      writer_(program.code, batch.results.size() * plan_.parts * Index{sizeof(T)} > kStreamingBytes,
              divide_up(plan_.hop * plan_.parts / kLine<T>,
                        std::max<Index>(1, program.needs().store_slots))) {}

template <class T>
T* PairWorker<T>::slot(Index index) const {
  return at(program_.scratch.slots + index * program_.scratch.slot_size);
}

template <class T>
SampleReader<T> PairWorker<T>::trace_reader() const {
  return {program_.code,  program_.routines,          pair_.trace,   plan_.parts,
          program_.plane, at(program_.scratch.trace), plan_.periodic};
}

template <class T>
SampleReader<T> PairWorker<T>::taps_reader() const {
  return {program_.code, program_.routines, pair_.taps(plan_),
          plan_.parts,   program_.plane,    at(program_.scratch.taps),
          false,         plan_.convolves};
}

template <class T>
IndexRange PairWorker<T>::window_of(Index partition) const {
  const Index start = plan_.window_start(segment_, partition);
  const Index end = start + plan_.transform.length;
  return {start, plan_.transform.cyclic ? end : std::min(end, plan_.sample_end())};
}

template <class T>
Window<T> PairWorker<T>::safe_taps(Index partition, Level& level) const {
  const Index first = partition * plan_.partition_taps;
  const Window<T> taps = taps_reader().safe_window(first, first + plan_.partition_taps, level);
  if (!plan_.transform.cyclic || taps.end == plan_.transform.length) return taps;
  // A cyclic transform reads every point of its window.
  T* padded = at(program_.scratch.taps);
  if (taps.samples != padded) std::copy_n(taps.samples, taps.end, padded);
  std::fill(padded + taps.end, padded + plan_.transform.length, T{0});
  return {padded, 0, plan_.transform.length};
}

template <class T>
LagSums<T> PairWorker<T>::new_sums(T* sums, int depth) const {
  return {program_.code, plan_.parts, program_.plane,
          count_,        sums,        at(program_.scratch.errors[depth])};
}

template <class T>
void PairWorker<T>::move_to(Index row, Index segment) {
  if (row != row_) {
    row_ = row;
    pair_ = batch_.pair(plan_, row);
    row_gain_.reset();
  }
  segment_ = segment;
  count_ = std::min(plan_.hop, pair_.lags - segment * plan_.hop);
  if (count_ > 0) live_ = plan_.live_partitions(segment, pair_.trace.size());
}

template <class T>
void PairWorker<T>::run(Index row, Index segment, const GroupSums<T>* computed) {
  move_to(row, segment);
  if (segment == 0 && pair_.lags < pair_.result.size()) {
    write_zeros(0, std::min(plan_.leading_zeros, pair_.result.size()));
    write_zeros(plan_.leading_zeros + pair_.lags, pair_.result.size());
  }
  if (count_ <= 0) return;

  WideNumber gain = plan_.filter_norm_power == 0 ? WideNumber{} : row_gain();
  turn_ ^= 1;
  T* result = at(plan_.parts == 1 ? program_.scratch.results[turn_] : program_.scratch.joined);
  const Index groups = divide_up(live_.end - live_.begin, kGroupPartitions);
  if (groups == 1) {
    gain.exponent += sum_group(0, result);
  } else {
    LagSums<T> sums = new_sums(result, 0);
    T* terms = at(program_.scratch.terms[0]);
    for (Index group = 0; group < groups; ++group) {
      if (computed != nullptr) {
        sums.add(computed->lags + group * plan_.parts * computed->plane, computed->plane,
                 computed->exponents[group]);
      } else {
        sums.add(terms, program_.plane, sum_group(group, terms));
      }
    }
    gain.exponent += sums.exponent();
  }
  store(result, gain);
}

template <class T>
void PairWorker<T>::run_group(Index row, Index segment, Index group, const GroupSums<T>& to) {
  move_to(row, segment);
  const Index groups = divide_up(live_.end - live_.begin, kGroupPartitions);
  if (count_ <= 0 || groups == 1 || group >= groups) return;
  T* terms = at(program_.scratch.terms[0]);
  to.exponents[group] = sum_group(group, terms);
  for (int part = 0; part < plan_.parts; ++part) {
    std::copy_n(terms + part * program_.plane, count_,
                to.lags + (group * plan_.parts + part) * to.plane);
  }
}

template <class T>
Energy PairWorker<T>::block_energy(const View<const T, 1>& row, Index block) const {
  const SampleReader<T> reader{
      program_.code, program_.routines, row, plan_.parts, 0, at(program_.scratch.trace)};
  return reader.energy(block * kEnergyBlock, std::min((block + 1) * kEnergyBlock, row.size()));
}

template <class T>
WideNumber PairWorker<T>::gain_from(const RowPlan& plan, const Energy& trace,
                                    const Energy& filter) {
  const WideNumber first = trace.inverse_norm(1);
  const WideNumber second = filter.inverse_norm(plan.filter_norm_power);
  return {first.factor * second.factor, first.exponent + second.exponent};
}

template <class T>
WideNumber PairWorker<T>::row_gain() {
  if (gains_ != nullptr) return gains_[row_];
  if (row_gain_) return *row_gain_;
  const auto energy_of = [&](const View<const T, 1>& row) {
    Energy total;
    for (Index block = 0; block * kEnergyBlock < row.size(); ++block) {
      total.add(block_energy(row, block));
    }
    return total;
  };
  if (std::exchange(measured_filter_, pair_.filter.data()) != pair_.filter.data()) {
    filter_energy_ = energy_of(pair_.filter);
  }
  return row_gain_.emplace(
      gain_from(plan_, plan_.divide_by_norm ? energy_of(pair_.trace) : Energy(), filter_energy_));
}

// The window after this partition's: in this segment, in the next, or in the next row.
template <class T>
void PairWorker<T>::prefetch_trace(Index partition) {
  // Where short traces follow each other, the next one's last lines would come too late.
  constexpr Index kLead = 2048 / sizeof(T);
  const Strides<2>& strides = batch_.traces.strides();
  const bool last = partition + 1 == live_.end;
  const bool next_row = last && segment_ + 1 == plan_.segments;
  const Index start = plan_.window_start(next_row ? 0 : segment_ + last, last ? 0 : partition + 1);
  Index ahead = std::max<Index>(start, 0) * plan_.parts;
  if (next_row) ahead += strides[0] + (strides[0] == plan_.samples * plan_.parts ? kLead : 0);
  const bool contiguous = strides[1] == plan_.parts;
  writer_.background().prefetcher = {
      reinterpret_cast<std::uintptr_t>(pair_.trace.data()) + (contiguous ? ahead * sizeof(T) : 0),
      contiguous ? program_.trace_step : 0};
}

template <class T>
void PairWorker<T>::prefetch_taps(Index partition) {
  const View<const T, 1> taps = pair_.taps(plan_);
  const bool last = partition + 1 == live_.end;
  const Index ahead =
      last ? batch_.filters.stride(0) : (partition + 1) * plan_.partition_taps * taps.stride(0);
  const std::uintptr_t step = std::abs(taps.stride(0)) == plan_.parts ? program_.taps_step : 0;
  writer_.background().prefetcher = {
      reinterpret_cast<std::uintptr_t>(taps.data()) + (step > 0 ? ahead * sizeof(T) : 0),
      taps.stride(0) < 0 ? 0 - step : step};
}

// Whether the taps that `kept` stands for have to be replaced by this partition's.
template <class T>
bool PairWorker<T>::claim(KeptTaps& kept, Index partition) {
  if (kept.filter == pair_.filter.data() && kept.partition == partition) return false;
  kept = {pair_.filter.data(), partition};
  return true;
}

template <class T>
int PairWorker<T>::sum_group(Index group, T* result) {
  const Index first = live_.begin + group * kGroupPartitions;
  const Index end = std::min(first + kGroupPartitions, live_.end);
  if (program_.sums_spectra) return sum_spectra({first, end}, result);
  if (end - first == 1) return filter_window(first, result);
  LagSums<T> sums = new_sums(result, 1);
  T* terms = at(program_.scratch.terms[1]);
  for (Index p = first; p < end; ++p) sums.add(terms, program_.plane, filter_window(p, terms));
  return sums.exponent();
}

// The sum is formed at the scale of its loudest product.
template <class T>
int PairWorker<T>::sum_spectra(IndexRange partitions, T* result) {
  const TransformFilter<T>& transform = *program_.transform;
  const Index count = partitions.end - partitions.begin;
  Product<T> products[kGroupPartitions] = {};
  int removed[kGroupPartitions] = {};
  int exponent = std::numeric_limits<int>::min();
  for (Index i = 0; i < count; ++i) {
    const Index partition = partitions.begin + i;
    const auto [start, end] = window_of(partition);
    Level x;
    prefetch_trace(partition);
    transform.forward(trace_reader().safe_window(start, end, x), slot(2 * i), writer_.background());
    if (!plan_.window_is_filter && claim(kept_[i], partition)) {
      prefetch_taps(partition);
      transform.forward(safe_taps(partition, kept_[i].level), slot(2 * i + 1),
                        writer_.background());
    }
    products[i] = {slot(2 * i), slot(plan_.window_is_filter ? 0 : 2 * i + 1)};
    const Level h = plan_.window_is_filter ? x : kept_[i].level;
    removed[i] = x.removed + h.removed;
    exponent = std::max(exponent, x.size + h.size);
  }
  for (Index i = 0; i < count; ++i) products[i].weight = power_of_two<T>(removed[i] - exponent);
  writer_.background().prefetcher.step = 0;
  transform.inverse(std::span(products, count), at(0), result, writer_.background());
  return exponent;
}

// As for a planned filter, only a window whose first output is suspect pays for a look at its
// range.
template <class T>
int PairWorker<T>::filter_window(Index partition, T* result) {
  if (program_.direct && program_.direct->is_dot_products() && try_dot_products(partition, result))
    return 0;
  if (claim(kept_[0], partition)) prepare_taps(partition);
  const int exponent = kept_[0].level.size + program_.headroom;
  const SampleReader<T> reader = trace_reader();
  const auto [start, end] = window_of(partition);
  const Window<T> window = reader.window(start, end);
  prefetch_trace(partition);
  apply_taps(window, partition, result);
  const T witness = std::abs(result[0]);
  // Partitions are summed at one scale, so if any loud window is scaled down, all have to be.
  const T most = plan_.partitions > 1 ? 1 / WindowReader<T>::kQuiet : std::numeric_limits<T>::max();
  if (witness > WindowReader<T>::kQuiet && witness <= most) return exponent;
  const Level level = reader.level_of(window);
  if (level.rescaling() != 0) {
    apply_taps(reader.window(start, end, level.rescaling()), partition, result);
  }
  return exponent + level.removed;
}

// Measuring and scaling the taps would take longer than a few lags do. So these sums take them as
// they are, and stand unless their size suggests that products left the range.
template <class T>
bool PairWorker<T>::try_dot_products(Index partition, T* result) const {
  constexpr T kLeast = WindowReader<T>::kQuiet * WindowReader<T>::kQuiet;
  const Index first = partition * plan_.partition_taps;
  const Index taps = std::min(plan_.partition_taps, plan_.taps - first);
  const Index start = plan_.window_start(segment_, partition);
  const T* h = taps_reader().packed(first, first + taps);
  const T* x = trace_reader().packed(start, start + count_ + taps - 1);
  const auto dot = program_.routines.dot[plan_.parts - 1];
  T size = 0;
  for (Index k = 0; k < count_; ++k) {
    const std::complex<T> sum = dot(x + plan_.parts * k, h, taps);
    result[k] = sum.real();
    if (plan_.parts == 2) result[program_.plane + k] = sum.imag();
    size += std::abs(sum.real()) + std::abs(sum.imag());
  }
  return size > kLeast && size < 1 / kLeast;
}

// Leaves their spectrum, or for the direct sum the taps themselves, in the first slot.
template <class T>
void PairWorker<T>::prepare_taps(Index partition) {
  Level& level = kept_[0].level;
  const Window<T> taps = safe_taps(partition, level);
  const T weight = power_of_two<T>(level.removed - level.size - program_.headroom);
  if (program_.direct) return program_.code.scale(taps.samples, taps.end, {weight}, slot(0));
  prefetch_taps(partition);
  program_.transform->forward(taps, slot(0), writer_.background());
  program_.transform->make_spectrum(slot(0), weight, slot(0));
}

template <class T>
void PairWorker<T>::apply_taps(const Window<T>& window, Index partition, T* result) {
  if (program_.transform) {
    return program_.transform->filter({window, slot(0), at(0), result, writer_.background()});
  }
  const Index taps = std::min(plan_.partition_taps, plan_.taps - partition * plan_.partition_taps);
  const auto slide = [&](const Window<T>& samples, const T* weights, T* to) {
    program_.direct->apply(weights, taps, count_,
                           {samples, nullptr, at(0), to, writer_.background()});
  };
  if (plan_.parts == 1) return slide(window, slot(0), result);
  const Index plane = program_.plane;
  T* terms = at(program_.scratch.terms[2]);
  T* errors = at(program_.scratch.errors[2]);
  for (int part = 0; part < 2; ++part) {
    slide({window.samples + part * plane, 0, plane}, slot(0), result + part * plane);
    slide({window.samples + (1 - part) * plane, 0, plane}, slot(0) + plane, terms);
    std::fill_n(errors, round_up(count_, kLine<T>), T{0});
    program_.code.accumulate(terms, part == 0 ? 1 : -1, count_, result + part * plane, errors);
  }
}

template <class T>
void PairWorker<T>::write_zeros(Index begin, Index end) const {
  const View<T, 1>& row = pair_.result;
  for (int part = 0; part < plan_.parts; ++part) {
    fill_zeros(View<T, 1>::unchecked(row.data() + part, row.shape(), row.strides()), begin, end);
  }
}

template <class T>
void PairWorker<T>::store(T* result, WideNumber gain) {
  if (gain.factor != last_gain_.factor || gain.exponent != last_gain_.exponent) {
    last_gain_ = gain;
    last_factors_ = gain_of<T>(gain);
  }
  T* first = &pair_.result[plan_.leading_zeros + segment_ * plan_.hop];
  const Index stride = pair_.result.stride(0);
  if (plan_.parts == 1) {
    return writer_.store(result, last_factors_, View<T, 1>::unchecked(first, {count_}, {stride}));
  }
  T* joined = at(program_.scratch.results[turn_]);
  program_.routines.join(result, result + program_.plane, count_, joined);
  if (stride == 2) {
    return writer_.store(joined, last_factors_, View<T, 1>::unchecked(first, {2 * count_}, {1}));
  }
  program_.code.scale(joined, 2 * count_, last_factors_, joined);
  for (Index k = 0; k < count_; ++k) std::copy_n(joined + 2 * k, 2, first + k * stride);
}

template struct PairProgram<float>;
template struct PairProgram<double>;
template class PairWorker<float>;
template class PairWorker<double>;

}  // namespace lagwise::cpu
