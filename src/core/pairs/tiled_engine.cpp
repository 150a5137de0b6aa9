#include "core/pairs/tiled_engine.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <complex>

#include "core/backend.hpp"
#include "core/memory/device_scratch.hpp"
#include "core/memory/run_batch.hpp"
#include "core/threads/parallel.hpp"
#include "core/unit_roots.hpp"
#include "core/views/new_axis.hpp"

namespace lagwise::detail::pairs {
namespace {

template <class T>
Array<T, 1> table_of(const std::vector<double>& weights) {
  Array<T, 1> table({weights.size()});
  std::ranges::copy(weights, table.overwrite().data());
  return table;
}

Index next_plan_number() {
  static std::atomic<Index> last = 0;
  return ++last;
}

PairPlan as_suits(const Geometry& geometry, PairPlan plan) {
  plan.right_angle = geometry.prefers_right_angle && plan.options.whiten == 0 && plan.band.empty();
  return plan;
}

template <class T>
Array<Bin<T>, 1> twists_of(const PairPlan& plan) {
  Array<Bin<T>, 1> table({plan.right_angle ? plan.bins() : 0});
  if (!plan.right_angle) return table;
  const UnitRoots root(2 * plan.length);
  const auto twists = table.overwrite();
  for (Index j = 0; j < twists.size(); ++j) {
    twists[j] = {static_cast<T>(root(j).real()), static_cast<T>(root(j).imag())};
  }
  return table;
}

/// Calls `work(begin, end)` for each run of items whose numbers follow each other.
void for_each_run(Index begin, Index end, FunctionRef<Index(Index)> number,
                  FunctionRef<void(Index, Index)> work) {
  for (Index next = begin + 1; begin < end; ++next) {
    if (next < end && number(next) == number(next - 1) + 1) continue;
    work(std::exchange(begin, next), next);
  }
}

template <class T>
class Stacker final : public PairStacker<T> {
 public:
  Stacker(const Device& device, const TiledEngine<T>& stages, const PairPlan& chosen,
          std::shared_ptr<KeptScratch<T>> kept)
      : engine(stages),
        geometry(engine.geometry()),
        plan(as_suits(geometry, chosen)),
        vectors(kept_bins(plan, geometry.lanes)),
        taper(table_of<T>(plan.taper)),
        band(table_of<T>(plan.band)),
        twists(twists_of<T>(plan)),
        kept_(std::move(kept)) {
    const FftEngine<T>& transforms = *device.backend().engines<T>().fft;
    transforms.require_available();
    fft = transforms.plan({{1, plan.right_angle ? plan.bins() : plan.length}, !plan.right_angle});
  }

  Stacker(const Stacker&) = delete;
  Stacker& operator=(const Stacker&) = delete;
  ~Stacker() override {
    auto scratch = kept_->exchange(nullptr);
    if (scratch && scratch->plan_number != number_) kept_->exchange(std::move(scratch));
  }

  void run(const Device& device, const PairBatch<T>& batch) const override;

  std::string describe() const override {
    return fmt::format("{}; products of bins {} to {}", fft->explain(), vectors.first_bin,
                       std::min(vectors.end_bin(), plan.bins()) - 1);
  }

  const TiledEngine<T>& engine;
  Geometry geometry;
  PairPlan plan;
  BinVectors vectors;
  Array<T, 1> taper;
  Array<T, 1> band;
  Array<Bin<T>, 1> twists;
  std::unique_ptr<FftPlan<T>> fft;

 private:
  std::shared_ptr<KeptScratch<T>> kept_;
  Index number_ = next_plan_number();
};

template <class T>
class Call {
 public:
  Call(const Stacker<T>& stacker, const Device& device, const PairBatch<T>& batch,
       Scratch<T>& scratch)
      : stacker_(stacker),
        plan_(stacker.plan),
        device_(device),
        batch_(batch),
        scratch_(scratch),
        tiling_(scratch.tiling),
        taper_(stacker.taper.read(device)),
        band_(stacker.band.read(device)),
        twists_(stacker.twists.read(device)) {}

  void run() {
    const Index windows = batch_.windows.shape(0);
    for (Index first = 0; first < windows; first += tiling_.round_windows) {
      const Index end = std::min(windows, first + tiling_.round_windows);
      round_ = batch_.windows.slice(0, first, end).transposed(0, 1);
      adds_ = batch_.adds || first > 0;
      std::vector<Index> groups_in_slots(tiling_.slots, -1);
      for_each_tile(plan_, stacker_.geometry, tiling_, [&](const Tile& tile) {
        for (const int i : {0, 1}) {
          if (std::exchange(groups_in_slots[tile.slots[i]], tile.groups[i]) == tile.groups[i])
            continue;
          load(tile.groups[i], tile.slots[i]);
        }
        stack(tile);
      });
    }
  }

 private:
  /// A worker's memory for one batch of rows.
  struct Buffers {
    View<T, 2> samples;
    View<Bin<T>, 2> spectra;
    double* totals;
  };

  void load(Index group, Index slot) const {
    const Index first = group * tiling_.group_channels;
    const Index end = std::min(tiling_.channels, first + tiling_.group_channels);
    const auto channel = [&](Index i) { return plan_.all_pairs ? i : plan_.channels[i]; };
    for_each_run(first, end, channel, [&](Index run_begin, Index run_end) {
      const Operand input{round_.slice(0, channel(run_begin), channel(run_end - 1) + 1)};
      run_batch(device_, {&input, 1}, {}, [&](const Chunk& chunk) {
        transform({chunk.inputs[0].as<const T, 3>()}, slot, run_begin - first + chunk.first_item);
      });
    });
  }

  /// Fills a slot from the channel at `place` on.
  void transform(const WindowRows<T>& rows, Index slot, Index place) const {
    const PairOptions& options = plan_.options;
    const double share = std::ldexp(1.0, -std::ilogb(static_cast<double>(plan_.samples)) - 1);
    const Measure<T> measure{rows, share, scratch_.extremes};
    run(device_, measure);
    run(device_, ChooseScales<T>{measure, options.demean, !options.one_bit && options.whiten == 0,
                                 scratch_.window_scales, scales_in(slot) + place});
    for_each_batch(rows.count(), [&](const Device& device, Index first, const Buffers& own) {
      run(device, Prepare<T>{rows, first, scratch_.window_scales, taper_.data(), options.one_bit,
                             twists_.data(), own.samples});
      stacker_.fft->run(device, FftDirection::forward, 1, as_signals(own.samples),
                        as_complex(own.spectra));
      const FindAmplitudes<T> amplitudes{own.spectra, own.samples.slice(1, 0, plan_.bins()),
                                         own.totals};
      if (options.whiten > 0) run(device, amplitudes);
      run(device, Pack<T>{amplitudes, options.whiten, options.whiten_floor, band_.data(),
                          place * round_.shape(1) + first, spectra_in(slot)});
    });
  }

  void stack(const Tile& tile) const {
    const TileLists lists = scratch_.send(device_, tile);
    const View<Bin<T>, 2> cross = scratch_.cross_spectra;
    run(device_, Multiply<T>{spectra_in(tile.slots[0]), spectra_in(tile.slots[1]), lists.blocks,
                             lists.rows, cross});

    const View<Bin<T>, 2> bins =
        cross.slice(1, 0, std::min(stacker_.vectors.end_bin(), plan_.bins()));
    for_each_batch(
        std::ssize(tile.pairs), [&](const Device& device, Index first, const Buffers& own) {
          const AnyView from = as_complex(bins.slice(0, first, first + own.samples.shape(0)));
          const AnyView to = as_signals(own.samples);
          // The zeros below a band must last for the next tile.
          if (stacker_.vectors.first_bin == 0) {
            stacker_.fft->invert_and_spoil(device, from, to);
          } else {
            stacker_.fft->run(device, FftDirection::inverse, 1, from, to);
          }
          store(device, &tile.pairs[first],
                {own.samples, twists_.data(), lists.pairs + first, scales_in(tile.slots[0]),
                 scales_in(tile.slots[1]), plan_.samples, plan_.options.lags.first, adds_,
                 batch_.results, batch_.counts, 0});
        });
  }

  /// Results in other memory are staged, a run of consecutive pairs at a time.
  void store(const Device& device, const TilePair* on_host, const Store<T>& whole) const {
    const bool counts = whole.counts.size() > 0;
    if (whole.results.memory() == device.memory() &&
        (!counts || whole.counts.memory() == device.memory())) {
      return run(device, whole);
    }
    const auto number = [&](Index row) { return on_host[row].number; };
    for_each_run(0, whole.circular.shape(0), number, [&](Index begin, Index end) {
      Operand outputs[2] = {{whole.results.slice(0, number(begin), number(end - 1) + 1)}};
      if (counts) outputs[1] = {whole.counts.slice(0, number(begin), number(end - 1) + 1)};
      const auto store_chunk = [&](const Chunk& chunk) {
        const Index first = begin + chunk.first_item;
        Store<T> part = whole;
        part.results = chunk.outputs[0].as<T, 2>();
        if (counts) part.counts = chunk.outputs[1].as<Index, 1>();
        part.circular = whole.circular.slice(0, first, first + part.results.shape(0));
        part.pairs += first;
        part.first_number = number(first);
        run(device, part);
      };
      run_batch(device, {}, std::span(outputs, counts ? 2 : 1), store_chunk,
                {.reads_outputs = adds_});
    });
  }

  /// On the CPU, one thread takes a batch through all its stages while it is in cache.
  void for_each_batch(Index rows,
                      FunctionRef<void(const Device&, Index first, const Buffers&)> work) const {
    RangeQueue queue(workers_for(device_), divide_up(rows, tiling_.batch_rows), 1);
    const Device device = workers_for(device_) > 1 ? with_threads(device_, 1) : device_;
    std::atomic<Index> started = 0;
    run_workers(queue.threads(), [&] {
      const Index own = started++ * tiling_.batch_rows;
      while (const auto range = queue.take()) {
        for (Index batch = range->begin; batch < range->end; ++batch) {
          const Index first = batch * tiling_.batch_rows;
          const Index count = std::min(tiling_.batch_rows, rows - first);
          work(device, first,
               {scratch_.samples.slice(0, own, own + count),
                scratch_.spectra.slice(0, own, own + count), scratch_.totals + own});
        }
      }
    });
  }

  void run(const Device& device, const Stage<T>& stage) const {
    stacker_.engine.run(device, stage);
  }

  AnyView as_signals(const View<T, 2>& rows) const {
    if (!plan_.right_angle) return with_axis(AnyView(rows), 1);
    return as_complex(View<Bin<T>, 2>::unchecked(reinterpret_cast<Bin<T>*>(rows.data()),
                                                 {rows.shape(0), plan_.bins()}, {plan_.bins(), 1},
                                                 rows.memory()));
  }

  static AnyView as_complex(const View<Bin<T>, 2>& bins) {
    const auto view =
        View<std::complex<T>, 2>::unchecked(reinterpret_cast<std::complex<T>*>(bins.data()),
                                            bins.shape(), bins.strides(), bins.memory());
    return with_axis(AnyView(view), 1);
  }

  PackedSpectra<T> spectra_in(Index slot) const {
    return {scratch_.slots + slot * scratch_.slot_size, stacker_.vectors, tiling_.group_channels,
            round_.shape(1), tiling_.chunk_depth};
  }
  ChannelScale* scales_in(Index slot) const {
    return scratch_.channel_scales + slot * tiling_.group_channels;
  }

  const Stacker<T>& stacker_;
  const PairPlan& plan_;
  const Device& device_;
  const PairBatch<T>& batch_;
  Scratch<T>& scratch_;
  const Tiling& tiling_;
  Access<const T, 1> taper_;
  Access<const T, 1> band_;
  Access<const Bin<T>, 1> twists_;
  View<const T, 3> round_;  // [channel, window, sample]
  bool adds_ = false;
};

template <class T>
void Stacker<T>::run(const Device& device, const PairBatch<T>& batch) const {
  const Tiling tiling(plan, geometry, sizeof(T), batch.windows.shape(0), batch.windows.shape(1));
  std::unique_ptr<Scratch<T>> scratch = kept_->exchange(nullptr);
  if (!scratch || scratch->plan_number != number_ || scratch->tiling != tiling ||
      scratch->workers < workers_for(device)) {
    scratch.reset();
    scratch = std::make_unique<Scratch<T>>(device, plan, geometry, tiling);
    scratch->plan_number = number_;
  }
  try {
    Call<T>(*this, device, batch, *scratch).run();
  } catch (...) {
    device.synchronize();  // queued work may still use the scratch memory
    throw;
  }
  device.synchronize();
  kept_->exchange(std::move(scratch));
}

}  // namespace

template <class T>
std::unique_ptr<PairStacker<T>> TiledEngine<T>::compile(const Device& device,
                                                        const PairPlan& plan) const {
  return std::make_unique<Stacker<T>>(device, *this, plan, kept_);
}

template class TiledEngine<float>;
template class TiledEngine<double>;

}  // namespace lagwise::detail::pairs
