// A block copies a tile of items to shared memory, follows a schedule there, and copies them out.
// Other blocks compute while it waits for memory.
#include "cuda/fft/shared_fft.hpp"

#include <cuda_pipeline.h>

#include <bit>

#include "cuda/butterflies.cuh"
#include "cuda/divisor.hpp"

namespace lagwise::cuda {
namespace {

using detail::AnyView;
using detail::divide_up;
using detail::round_up;

// The widest butterfly takes the registers that this many threads leave to each.
template <class T>
constexpr int kMostThreads = 4096 / sizeof(T);
template <class T>
constexpr int kBanks = 128 / sizeof(Complex<T>);

/// An operand, whose strides count its elements. `lanes` threads share each row.
struct Side {
  void* data;
  const Offset* places;
  Index item_stride;
  Index row_stride;
  Index column_stride;
  Index step_bytes;  // between one thread's elements
  Divisor<int> rows;
  Divisor<int> lanes;
  int rows_at_once;
  int columns;
  int places_per_row;
  int pairs;  // 1 if two real samples share a place
  bool is_real;
  bool lies_across;  // items are closer together than their elements
};

template <class T>
struct Job {
  Side input;
  Side output;
  Index items;
  int tile_bits;  // the base-2 logarithm of the items in a tile
  int pitch;
  bool clears;
  T scale;
  const Butterfly* butterflies;
  const Complex<T>* weights;
  int pass_count;
  FftPass passes[kMostFftPasses];
};

template <class T>
class Tile {
 public:
  LAGWISE_DEVICE explicit Tile(const Job<T>& job)
      : job_(job),
        first_item_(Index{blockIdx.x} << job.tile_bits),
        items_(std::min<Index>(job.items - first_item_, 1 << job.tile_bits)) {}

  LAGWISE_DEVICE void run() const {
    if (job_.clears) {
      for (int i = threadIdx.x; i < items_ * job_.pitch; i += blockDim.x) points()[i] = {};
      __syncthreads();
    }
    move<true>(job_.input);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    for (int p = 0; p < job_.pass_count; ++p) run_pass(job_.passes[p]);
    __syncthreads();
    move<false>(job_.output);
  }

 private:
  /// One thread's way along a row.
  template <class Element>
  struct Run {
    Element* outside;
    Element* item;
    const Offset* places;
    int column;
  };

  static LAGWISE_DEVICE Complex<T>* points() { return &shared_memory<Complex<T>>(); }
  static LAGWISE_DEVICE T scaled(T value, T scale) { return value * scale; }
  static LAGWISE_DEVICE Complex<T> scaled(Complex<T> value, T scale) {
    return {value.re * scale, value.im * scale};
  }

  // Neighbouring threads take the same butterfly of each item, so they share its tables.
  LAGWISE_DEVICE unsigned own_item() const { return threadIdx.x & ((1 << job_.tile_bits) - 1); }
  LAGWISE_DEVICE int first_turn() const { return threadIdx.x >> job_.tile_bits; }
  LAGWISE_DEVICE int turn_step() const { return blockDim.x >> job_.tile_bits; }

  template <bool Loads>
  LAGWISE_DEVICE void move(const Side& side) const {
    side.is_real ? move<Loads, T>(side) : move<Loads, Complex<T>>(side);
  }

  /// Neighbouring threads take neighbouring elements of the operand.
  template <bool Loads, class Element>
  LAGWISE_DEVICE void move(const Side& side) const {
    const int team = side.lies_across ? own_item() : side.lanes.quotient_of(threadIdx.x);
    const int lane = side.lies_across ? first_turn() : threadIdx.x - team * side.lanes.value;
    if (team >= side.rows_at_once) return;
#pragma unroll 1
    for (int line = team; line < items_ * side.rows.value; line += side.rows_at_once) {
      const int item = side.rows.quotient_of(line), row = line - item * side.rows.value;
      const Index offset = (first_item_ + item) * side.item_stride + row * side.row_stride +
                           lane * side.column_stride;
      Run<Element> run{static_cast<Element*>(side.data) + offset,
                       reinterpret_cast<Element*>(points() + item * job_.pitch),
                       side.places + row * side.places_per_row, lane};
      const int count = side.lanes.quotient_of(side.columns - 1 - lane + side.lanes.value);
#pragma unroll 1
      for (int done = 8; done <= count; done += 8) move_next<Loads, 8>(side, run);
      if ((count & 4) != 0) move_next<Loads, 4>(side, run);
      if ((count & 2) != 0) move_next<Loads, 2>(side, run);
      if ((count & 1) != 0) move_next<Loads, 1>(side, run);
    }
  }

  /// Several places are looked up at once, since each takes about as long as all the rest.
  template <bool Loads, int Count, class Element>
  LAGWISE_DEVICE void move_next(const Side& side, Run<Element>& run) const {
    constexpr bool kReal = std::is_same_v<Element, T>;
    const int lanes = side.lanes.value;
    const Offset* const places = run.places + (kReal ? 0 : run.column);
    Element* insides[Count];
#pragma unroll
    for (int k = 0; k < Count; ++k, run.column += lanes) {
      const unsigned place = __ldg(places + (kReal ? run.column >> side.pairs : k * lanes));
      insides[k] = run.item + (kReal ? 2 * place + (run.column & side.pairs) : place);
    }
    Element values[Count];
#pragma unroll
    for (int k = 0; k < Count && !Loads; ++k) values[k] = scaled(*insides[k], job_.scale);
#pragma unroll
    for (int k = 0; k < Count; ++k) {
      if constexpr (Loads) {
        __pipeline_memcpy_async(insides[k], run.outside, sizeof(Element));
      } else {
        *in_global_memory(run.outside) = values[k];
      }
      run.outside =
          reinterpret_cast<Element*>(reinterpret_cast<char*>(run.outside) + side.step_bytes);
    }
  }

  template <int Least = 0, int Most = kWidestRadix>
  LAGWISE_DEVICE void run_pass(const FftPass& pass) const {
    if constexpr (Least < Most) {
      constexpr int kMiddle = (Least + Most) / 2;
      pass.radix <= kMiddle ? run_pass<Least, kMiddle>(pass) : run_pass<kMiddle + 1, Most>(pass);
    } else if constexpr (Least == 0) {
      run_pairs(pass);
    } else {
      run_butterflies<Least>(pass);
    }
  }

  /// Waits for the step before, and hides the wait for its first butterfly in that.
  template <class Work>
  LAGWISE_DEVICE void for_each_butterfly(const FftPass& pass, Work work) const {
    const Butterfly* const butterflies = in_global_memory(job_.butterflies + pass.first_butterfly);
    Complex<T>* const item = points() + own_item() * job_.pitch;
    Butterfly next = butterflies[min(first_turn(), pass.count - 1)];
    __syncthreads();
    if (own_item() >= items_) return;
#pragma unroll 1
    for (int i = first_turn(); i < pass.count; i += turn_step()) {
      const Butterfly butterfly = next;
      next = butterflies[min(i + turn_step(), pass.count - 1)];
      work(item, i, butterfly);
    }
  }

  template <int R>
  LAGWISE_DEVICE void run_butterflies(const FftPass& pass) const {
    for_each_butterfly(pass, [&](Complex<T>* item, int /*index*/, Butterfly butterfly) {
      Complex<T>* const own = item + butterfly.place;
      Complex<T> in[R], out[R];
#pragma unroll
      for (int j = 0; j < R; ++j) in[j] = own[j * pass.stride];
      const Complex<T>* const weights =
          in_global_memory(job_.weights + (pass.first_weight + butterfly.other));
      if (pass.has_powers) {
        Complex<T> powers[R] = {};
        repeat<R, 1>([&](auto exponent) {
          constexpr unsigned j = decltype(exponent)::value, kHighest = std::bit_floor(j);
          constexpr int kBit = std::countr_zero(kHighest);
          powers[j] = j == kHighest ? weights[kBit * pass.columns]
                                    : times(powers[kHighest], powers[j - kHighest]);
          in[j] = times(in[j], powers[j]);
        });
      } else if (pass.columns != 0) {
#pragma unroll
        for (int j = 0; j < R; ++j) in[j] = times(in[j], weights[j * pass.columns]);
      }
      dft<R, -1>(in, out);
#pragma unroll
      for (int j = 0; j < R; ++j) own[j * pass.stride] = out[j];
    });
  }

  LAGWISE_DEVICE void run_pairs(const FftPass& pass) const {
    const bool tangles = pass.radix == FftPass::kTangle;
    const T half = tangles ? 1 : 0.5;
    for_each_butterfly(pass, [&](Complex<T>* item, int index, Butterfly pair) {
      const Complex<T> weight = in_global_memory(job_.weights)[pass.first_weight + index];
      const Complex<T> a = item[pair.place], b = conj(item[pair.other]);
      const Complex<T> sum = scale_add(T(1), a, b), turned = times(scale_add(T(-1), b, a), weight);
      Complex<T> low = scale_add(half, sum, turned);
      Complex<T> high = conj(scale_add(half, sum, negated(turned)));
      if (index < pass.columns) {
        low = tangles ? Complex<T>{a.re + b.re, a.re - b.re} : Complex<T>{a.re + a.im, 0};
        high = {a.re - a.im, 0};
      }
      item[pair.other] = high;
      item[pair.place] = low;
    });
  }

  const Job<T>& job_;
  Index first_item_;
  int items_;
};

template <class T>
__global__ void __launch_bounds__(kMostThreads<T>)
    transform_tiles(const __grid_constant__ Job<T> job) {
  Tile<T>(job).run();
}

/// `length` is the number of columns that the transform has on that side.
template <class T>
Side side_of(const AnyView& view, const Offset* places, Index length, int tile, int threads) {
  Side side{view.data, places, view.strides[0], view.strides[1], view.strides[2]};
  side.is_real = view.element_bytes == sizeof(T);
  side.pairs = side.is_real && length % 2 == 0 ? 1 : 0;
  side.places_per_row = static_cast<int>(length >> side.pairs);
  side.lies_across = lies_across(view);

  // Fewer and longer steps, where the layout allows: rows as one, and two samples as one number.
  Index rows = view.shape[1], columns = view.shape[2];
  if (rows == 0 || (columns == length && side.row_stride == columns * side.column_stride))
    columns *= std::exchange(rows, 1);
  const Index oddness = (view.shape[0] > 1 ? side.item_stride : 0) |
                        (rows > 1 ? side.row_stride : 0) | columns |
                        static_cast<Index>(reinterpret_cast<std::uintptr_t>(view.data) / sizeof(T));
  if (side.pairs == 1 && side.column_stride == 1 && oddness % 2 == 0) {
    side.is_real = false;
    for (Index* count : {&side.item_stride, &side.row_stride, &columns}) *count /= 2;
  }

  // Enough lanes to use whole sectors, but few enough that each has several elements.
  const Index fewest = columns < 24 ? 4 : columns < 96 ? 8 : 16;
  const Index lanes = side.lies_across ? threads / tile : std::max(threads / tile / rows, fewest);
  side.step_bytes = lanes * side.column_stride * (side.is_real ? 1 : 2) * Index{sizeof(T)};
  side.rows = Divisor<int>(rows);
  side.lanes = Divisor<int>(lanes);
  side.rows_at_once = static_cast<int>(threads / lanes);
  side.columns = static_cast<int>(columns);
  return side;
}

}  // namespace

template <class T>
std::unique_ptr<SharedFft<T>> SharedFft<T>::make(const Workspace& workspace,
                                                 const detail::FftProblem& problem,
                                                 detail::FftDirection direction) {
  const int bytes = workspace.card().shared_bytes_per_block;
  const int most_places = bytes / static_cast<int>(sizeof(Complex<T>)) - kBanks<T>;
  const auto schedule = schedule_fft(problem, direction, most_places, kBanks<T>);
  return schedule ? std::make_unique<SharedFft>(workspace, problem, *schedule) : nullptr;
}

template <class T>
SharedFft<T>::SharedFft(const Workspace& workspace, const detail::FftProblem& problem,
                        const FftSchedule& schedule)
    : card_(workspace.card()),
      problem_(problem),
      passes_(schedule.passes),
      places_(schedule.places),
      reads_zeros_(schedule.reads_zeros) {
  std::vector<Complex<T>> weights;
  weights.reserve(schedule.weights.size());
  for (const detail::Complex weight : schedule.weights)
    weights.push_back({static_cast<T>(weight.real()), static_cast<T>(weight.imag())});
  // One upload, since each waits for the card. The most aligned come first.
  std::vector<std::byte> bytes;
  const auto append = [&](const auto& table) {
    const auto own = std::as_bytes(std::span(table));
    bytes.insert(bytes.end(), own.begin(), own.end());
  };
  append(weights);
  append(schedule.butterflies);
  append(schedule.inputs);
  append(schedule.outputs);
  const CurrentDevice current(card_.ordinal);
  tables_ = workspace.upload(bytes);
  weights_ = reinterpret_cast<const Complex<T>*>(tables_.data());
  butterflies_ = reinterpret_cast<const Butterfly*>(weights_ + weights.size());
  inputs_ = reinterpret_cast<const Offset*>(butterflies_ + schedule.butterflies.size());
  outputs_ = inputs_ + schedule.inputs.size();
  allow_shared_bytes(transform_tiles<T>, card_.shared_bytes_per_block);
}

template <class T>
Index SharedFft<T>::most_items() const {
  return card_.shared_bytes_per_block / ((places_ + kBanks<T>)*Index{sizeof(Complex<T>)});
}

template <class T>
bool SharedFft<T>::holds_neighbours() const {
  return most_items() >= 16 / Index{sizeof(T)};
}

// The sizes were measured on Hopper.
template <class T>
auto SharedFft<T>::tiling_for(const AnyView& input, const AnyView& output) const -> Tiling {
  constexpr Index kWideTileBytes = 75'000, kMostItems = 256, kMostSharing = 8;
  // What a block takes besides, and what all may take, since copies and tables need the L1 cache.
  constexpr Index kBlockBytes = 1 << 10, kAllBytes = (sizeof(T) == 4 ? 200 : 164) << 10;
  const Index item_bytes = (places_ | 1) * Index{sizeof(Complex<T>)};
  const Index count = input.shape[0];

  Index wanted = (reads_zeros_ ? 40'000 : 20'000) / item_bytes;
  for (const AnyView* view : {&input, &output}) {
    if (!lies_across(*view)) continue;
    // A sector of each row at least, and a line if there is room.
    wanted = std::max({wanted, 32 / view->element_bytes,
                       std::min(128 / view->element_bytes, kWideTileBytes / item_bytes)});
  }
  wanted = std::min({wanted, kMostItems, most_items(), divide_up(count, card_.multiprocessors)});
  const int items = static_cast<int>(std::bit_floor<unsigned>(std::max<Index>(wanted, 1)));

  // The threads that share a turn at the banks have `lanes` butterflies of each item.
  const int lanes = std::max(1, kBanks<T> / items);
  const Index pitch = items == 1 ? places_ : round_up(places_ - lanes, 2 * lanes) + lanes;
  const Index bytes = items * pitch * Index{sizeof(Complex<T>)}, blocks = divide_up(count, items);
  const Index sharing = std::min({std::max<Index>(1, kAllBytes / (bytes + kBlockBytes)),
                                  kMostSharing, divide_up(blocks, card_.multiprocessors)});
  const Index multiple = std::max(items, kWarp);
  const Index threads = std::clamp(kMostThreads<T> / sharing / multiple * multiple, multiple,
                                   round_up(items * pitch / 2 + 1, multiple));
  return {items,
          static_cast<int>(pitch),
          {static_cast<int>(blocks), static_cast<int>(threads), static_cast<std::size_t>(bytes)}};
}

template <class T>
void SharedFft<T>::run(T scale, const AnyView& input, const AnyView& output, Stream stream) const {
  const auto [items, pitch, grid] = tiling_for(input, output);
  const auto columns_of = [&](const AnyView& view) {
    return view.element_bytes == sizeof(T) ? problem_.size[1] : problem_.spectrum()[1];
  };
  const bool is_padded = input.shape[1] * input.shape[2] < problem_.size[0] * columns_of(input);
  Job<T> job{.input = side_of<T>(input, inputs_, columns_of(input), items, grid.threads),
             .output = side_of<T>(output, outputs_, columns_of(output), items, grid.threads),
             .items = input.shape[0],
             .tile_bits = std::countr_zero(static_cast<unsigned>(items)),
             .pitch = pitch,
             .clears = reads_zeros_ || is_padded,
             .scale = scale,
             .butterflies = butterflies_,
             .weights = weights_,
             .pass_count = static_cast<int>(passes_.size())};
  std::ranges::copy(passes_, job.passes);
  const CurrentDevice current(card_.ordinal);
  launch(transform_tiles<T>, grid, stream, job);
}

template class SharedFft<float>;
template class SharedFft<double>;

}  // namespace lagwise::cuda
