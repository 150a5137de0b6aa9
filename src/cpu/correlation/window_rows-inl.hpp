// Lets the first pass read a padded trace without copying it. Compiled for each target.
#include "cpu/highway.hpp"

#if defined(LAGWISE_CPU_CORRELATION_WINDOW_ROWS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LAGWISE_CPU_CORRELATION_WINDOW_ROWS_INL
#undef LAGWISE_CPU_CORRELATION_WINDOW_ROWS_INL
#else
#define LAGWISE_CPU_CORRELATION_WINDOW_ROWS_INL
#endif

#include "cpu/correlation/streaming-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lagwise::cpu::HWY_NAMESPACE {

/// The vector at `point`, which holds an end of the trace.
template <class T>
HWY_INLINE void copy_edge(const Window<T>& window, Index point, T* to) {
  constexpr Tag<T> d;
  constexpr hn::RebindToSigned<Tag<T>> di;
  using Lane = hn::TFromD<decltype(di)>;
  if (window.end - window.begin < kLanes<T>) {
    const Index first = std::max(point, window.begin);
    return pad<T>({window.samples + (first - window.begin), first - point, window.end - point},
                  kLanes<T>, to);
  }
  // The nearest whole vector inside the trace, moved along.
  const Index inside = std::clamp<Index>(point, window.begin, window.end - kLanes<T>);
  const auto sources = hn::Iota(di, static_cast<Lane>(point - inside));
  const auto lanes = hn::And(sources, hn::Set(di, kLanes<T> - 1));
  const Vec<T> moved = hn::TableLookupLanes(hn::LoadU(d, window.samples + (inside - window.begin)),
                                            hn::IndicesFromVec(d, lanes));
  hn::Store(hn::IfThenElseZero(hn::RebindMask(d, hn::Eq(sources, lanes)), moved), d, to);
}

/// A window as rows that are read side by side, each where it lies or from a row of zeros. A row
/// that holds an end of the trace changes its source on the way, so only one vector is copied.
/// Rows are the addresses of their column 0, which need not exist.
template <class T>
class WindowRows {
 public:
  HWY_INLINE WindowRows(const Pass<T>& pass, const PassOperands<T>& operands)
      : window_(operands.window),
        length_(pass.length),
        zeros_(reinterpret_cast<std::uintptr_t>(pass.table)),
        edges_(operands.work + pass.spare),
        head_(divide(window_.begin)),
        tail_(divide(window_.end)) {}

  /// The addresses of the rows that hold no end.
  template <int Count>
  HWY_INLINE void start(std::uintptr_t* rows) const {
    unroll<Count>([&](int row) LAGWISE_INLINE_LAMBDA {
      rows[row] = row >= head_.row && row < tail_.row ? samples(row) : zeros_;
    });
  }

  /// Sets the rows that hold an end for the columns from `column` on, and says where to stop.
  HWY_NOINLINE Index update(Index column, std::uintptr_t* rows) const {
    Index stop = length_;
    unroll<2>([&](int side) LAGWISE_INLINE_LAMBDA {
      const RowAndColumn& end = side == 0 ? head_ : tail_;
      if (end.column == 0) return;
      const Index point = end.row * length_ + column;
      if (point >= window_.begin && point + kLanes<T> <= window_.end) {
        rows[end.row] = samples(end.row);
      } else if (point + kLanes<T> <= window_.begin || point >= window_.end) {
        rows[end.row] = zeros_;
      } else {
        T* edge = edges_ + side * kLanes<T>;
        copy_edge(window_, point, edge);
        rows[end.row] = reinterpret_cast<std::uintptr_t>(edge) - column * sizeof(T);
      }
      if (column < end.column) {
        stop = std::min(stop, std::max<Index>(end.column & -kLanes<T>, column + kLanes<T>));
      }
    });
    return stop;
  }

 private:
  struct RowAndColumn {
    Index row, column;
  };

  HWY_INLINE RowAndColumn divide(Index point) const {
    const auto narrow = static_cast<std::uint32_t>(point);  // much faster to divide
    const auto length = static_cast<std::uint32_t>(length_);
    return {narrow / length, narrow % length};
  }
  HWY_INLINE std::uintptr_t samples(Index row) const {
    return reinterpret_cast<std::uintptr_t>(window_.samples) +
           (row * length_ - window_.begin) * sizeof(T);
  }

  const Window<T>& window_;
  Index length_;
  std::uintptr_t zeros_;
  T* edges_;
  RowAndColumn head_, tail_;
};

}  // namespace lagwise::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
