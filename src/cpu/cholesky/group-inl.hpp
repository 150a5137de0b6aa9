// A group of small matrices, one in each lane, and their way in and out.
#include "cpu/highway.hpp"

#if defined(LAGWISE_CPU_CHOLESKY_GROUP_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LAGWISE_CPU_CHOLESKY_GROUP_INL
#undef LAGWISE_CPU_CHOLESKY_GROUP_INL
#else
#define LAGWISE_CPU_CHOLESKY_GROUP_INL
#endif

#include <cstdlib>
#include <vector>

#include "cpu/cholesky/one_matrix-inl.hpp"
#include "cpu/cholesky/tiles-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lagwise::cpu::HWY_NAMESPACE {

constexpr Index packed_row(Index row) { return row * (row + 1) / 2; }

/// A vector for each element: the lower triangle by rows, in whole panels, then the mirror image of
/// the upper one, then a vector for each row and one of zeros.
template <class T>
class Group {
 public:
  explicit Group(Index order)
      : order_(order),
        rows_(detail::round_up(order, kPanel)),
        scratch_((zeros() + 1) * HWY_MAX_BYTES) {
    std::fill(at(packed_row(order)), at(mirror()), T{0});
    std::fill_n(at(zeros()), kLanes<T>, T{0});
  }

  Index order() const { return order_; }
  Index mirror() const { return packed_row(rows_); }
  Index spare() const { return 2 * mirror(); }
  Index zeros() const { return spare() + rows_; }

  T* at(Index place) const { return scratch_.as<T>() + place * kLanes<T>; }
  T* row(Index i) const { return at(packed_row(i)); }

 private:
  Index order_;
  Index rows_;
  Scratch scratch_;
};

template <class T>
HWY_INLINE Pack<T> element(const T* vectors, Index i) {
  return Numbers<T>::load(vectors + i * kLanes<T>);
}
template <class T>
HWY_INLINE void set_element(T* vectors, Index i, Pack<T> value) {
  Numbers<T>::store(value, vectors + i * kLanes<T>);
}

/// Fetches the next group's input and output, a little at a time, during this one's arithmetic.
class Lookahead {
 public:
  /// Each is empty or has the size of the other.
  Lookahead(std::span<const std::byte> input, std::span<const std::byte> output)
      : input_(input.empty() ? output.data() : input.data()),
        output_(input.empty() || output.data() == input.data() ? nullptr : output.data()),
        size_(std::max(std::ssize(input), std::ssize(output))) {}

  HWY_INLINE void fetch(Index lines) {
    const Index end = std::min(done_ + lines * kCacheLineBytes, size_);
    for (; done_ < end; done_ += kCacheLineBytes) {
      LAGWISE_PREFETCH_TO_L2(input_ + done_);
      if (output_) LAGWISE_PREFETCH_TO_L2(output_ + done_);
    }
  }

 private:
  const std::byte* input_ = nullptr;
  const std::byte* output_ = nullptr;
  Index size_ = 0;
  Index done_ = 0;
};

/// Carries matrices between their memory and a group. Element is const on the way in.
template <class Element>
class Porter {
 public:
  using T = std::remove_const_t<Element>;

  Porter(const Group<T>& group, const detail::MatrixBatch& batch, const View<Element, 3>& squares,
         detail::IndexRange range)
      : vectors_(group.at(0)), batch_(batch), squares_(squares), last_(range.end - 1) {
    const Index n = group.order();
    const View<Element, 2> sample = batch.square(squares, range.begin);
    const bool by_columns = std::abs(sample.stride(0)) < std::abs(sample.stride(1));
    step_ = sample.stride(by_columns ? 0 : 1);
    run_step_ = sample.stride(by_columns ? 1 : 0);
    run_ = run_step_ == n * step_ ? n * n : n;
    places_.resize(n * n);
    for (Index i = 0; i < n; ++i) {
      for (Index j = 0; j <= i; ++j) {
        const Index below = packed_row(i) + j;
        const Index above = kLoads ? group.mirror() + below : group.zeros();
        places_[by_columns ? i * n + j : j * n + i] = static_cast<int>(above * kLanes<T>);
        places_[by_columns ? j * n + i : i * n + j] = static_cast<int>(below * kLanes<T>);
      }
    }
  }

  /// Lanes past the end of the range repeat its last matrix.
  HWY_NOINLINE void carry(Index first) const {
    Element* starts[kLanes<T>];
    for (int lane = 0; lane < kLanes<T>; ++lane) {
      starts[lane] = batch_.square(squares_, std::min(first + lane, last_)).data();
    }
    const Index run = run_;
    const int* places = places_.data();
    for (Index start = 0; places != places_.data() + places_.size(); start += run_step_) {
      if (step_ == 1 && run >= kLanes<T>) {
        for (Index next = 0; next < run; next += kLanes<T>) {
          const Index i = std::min(next, run - kLanes<T>);
          carry_tile(starts, start + i, places + i);
        }
      } else {
        for (Index i = 0; i < run; ++i) carry_element(starts, start + i * step_, places[i]);
      }
      places += run;
    }
  }

  /// The bytes of the group from `first` on, if they are consecutive.
  std::span<const std::byte> bytes_of(Index first) const {
    const Index size = std::ssize(places_);
    const bool consecutive = step_ == 1 && run_ == size && squares_.stride(0) == size;
    if (batch_.ragged || first > last_ || !consecutive) return {};
    const Index count = std::min<Index>(kLanes<T>, last_ + 1 - first);
    return std::as_bytes(std::span(&squares_(first, 0, 0), count * size));
  }

 private:
  static constexpr bool kLoads = std::is_const_v<Element>;

  HWY_INLINE void carry_tile(Element* const* starts, Index offset, const int* places) const {
    T* vectors = vectors_;
    Tile<T> tile;
    unroll<kLanes<T>>([&](int i) LAGWISE_INLINE_LAMBDA {
      tile[i] = Numbers<T>::load(kLoads ? starts[i] + offset : vectors + places[i]);
    });
    tile.transpose();
    unroll<kLanes<T>>([&](int i) LAGWISE_INLINE_LAMBDA {
      if constexpr (kLoads) {
        Numbers<T>::store(tile[i], vectors + places[i]);
      } else {
        Numbers<T>::store(tile[i], starts[i] + offset);
      }
    });
  }

  HWY_INLINE void carry_element(Element* const* starts, Index offset, int place) const {
    for (int lane = 0; lane < kLanes<T>; ++lane) {
      if constexpr (kLoads) {
        vectors_[place + lane] = starts[lane][offset];
      } else {
        starts[lane][offset] = vectors_[place + lane];
      }
    }
  }

  T* vectors_;
  detail::MatrixBatch batch_;
  View<Element, 3> squares_;
  Index last_;
  Index step_;
  Index run_;
  Index run_step_;
  /// Where each element lies in the group, in the order of the memory.
  std::vector<int> places_;
};

}  // namespace lagwise::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
