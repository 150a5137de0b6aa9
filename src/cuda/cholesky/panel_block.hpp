// One block's part in factoring a batch. It also compiles for the host, where tests run it.
//
// Columns are finished a panel at a time, left to right. Each thread takes a row of the panel into
// registers and subtracts all earlier columns. The panel's square on the diagonal, its head, is
// then factored by every thread for itself, which needs two barriers for a panel rather than one
// or two for each column.
#pragma once

#include "core/cholesky/parts.hpp"
#include "cuda/cholesky/panel_plan.hpp"

#ifdef __CUDACC__
#define LAGWISE_BLOCK_CODE __device__ __forceinline__
#define LAGWISE_UNROLL _Pragma("unroll")
#define LAGWISE_KEEP_LOOP _Pragma("unroll 1")
#else
#define LAGWISE_BLOCK_CODE
#define LAGWISE_UNROLL
#define LAGWISE_KEEP_LOOP
#endif

namespace lagwise::cuda {

/// T is real, or `Parts`. `Thread` gives `index()`, `sync()`, `start_copy(to, from)`,
/// `finish_copies()`, `prefetch(address)` and `inverse_root(x)`.
template <class T, int Width, Home Where, class Thread>
class PanelBlock {
 public:
  /// `workspace` is this block's own, and only for Home::global.
  LAGWISE_BLOCK_CODE PanelBlock(const PanelJob<T>& plan, Thread thread, Pack<T>* shared,
                                Pack<T>* workspace, Index group)
      : plan_(plan),
        job_(plan.job),
        thread_(thread),
        columns_{plan.rows, Width, Where != Home::square},
        first_matrix_(group * plan.shape.matrices_per_block),
        lane_(thread.index() % plan.shape.team),
        member_(thread.index() / plan.shape.team),
        factors_(Where == Home::global ? workspace : shared) {
    const Index left = job_.batch.count - first_matrix_;
    members_ = left < plan.shape.matrices_per_block ? left : plan.shape.matrices_per_block;
    order_ = member_ < members_ ? job_.batch.order_of(first_matrix_ + member_) : 0;
    factor_ = factors_ + member_ * plan.shared_packs;
    head_ = shared + member_ * plan.shared_packs + (Where == Home::global ? 0 : columns_.size());
    if (order_ > 0) input_ = job_.batch.square(job_.input.squares, first_matrix_ + member_);
  }

  LAGWISE_BLOCK_CODE void run() {
    if (lane_ == 0) findings() = {};
    if constexpr (Where == Home::square) load();
    if (job_.input.both_triangles) {
      for (int row = lane_; row < order_; row += plan_.shape.team) {
        slack()[row] = T{detail::symmetry_slack(detail::real_part(original(row, row)))};
      }
      thread_.sync();
    }
    for (int first = 0; first < plan_.rows; first += Width) {
      if (first > 0 && first == start_of_band(first)) multiply_band(first);
      factor_panel(first);
    }
    settle();
    if (Where == Home::square && plan_.mirrors) mirror();
    thread_.sync();
    store();
  }

 private:
  using Real = detail::RealPart<T>;
  static constexpr int kPack = Pack<T>::kSize;
  static constexpr int kPacks = Width / kPack;
  // A factor in global memory is read again only once for each band of this many columns.
  static constexpr int kBand = 32;
  static constexpr int kPanelsAhead = 1;

  /// One row of a panel.
  struct Row {
    Pack<T> packs[kPacks];

    LAGWISE_BLOCK_CODE T& operator[](int c) { return packs[c / kPack].elements[c % kPack]; }
  };
  struct Head {
    Row lower[Width];
    Real inverse[Width];
  };
  struct Findings {
    CholeskyStatus first_bad_pivot;
    int asymmetric;
  };

  LAGWISE_BLOCK_CODE Row* head_rows() const { return reinterpret_cast<Row*>(head_); }
  LAGWISE_BLOCK_CODE T* slack() const { return reinterpret_cast<T*>(head_rows() + Width); }
  LAGWISE_BLOCK_CODE Findings& findings() const {
    return *reinterpret_cast<Findings*>(slack() + plan_.rows);
  }
  LAGWISE_BLOCK_CODE T& kept(int row, unsigned column) const {
    return factor_[columns_.place(row, column)].elements[column % kPack];
  }
  LAGWISE_BLOCK_CODE T original(int row, int column) const {
    return Where == Home::square ? kept(row, column) : input_(row, column);
  }

  /// Calls visit(pack, row, column, address) for every `Step` elements of the block's matrices. A
  /// thread takes one place in several matrices, which shares out the index arithmetic.
  template <int Step, class Element, class Visit>
  LAGWISE_BLOCK_CODE void walk(const View<Element, 3>& squares, Walk way, Visit visit) const {
    const unsigned n = job_.batch.order;
    const unsigned reach = plan_.shape.threads() * Step;
    const unsigned start = thread_.index() * Step;
    const int at_once = reach > n * n ? reach / (n * n) : 1;
    const int first_member = start / (n * n);
    if (first_member >= at_once) return;
    const bool by_columns = Step == 1 && way.by_columns;
    const unsigned inner_step = reach % n;
    const unsigned outer_step = reach / n;
    Element* const corner = squares.data() + (first_matrix_ + first_member) * squares.stride(0);
    for (unsigned inner = start % n, outer = start / n % n; outer < n;) {
      const int row = by_columns ? inner : outer;
      const int column = by_columns ? outer : inner;
      const int place = Where == Home::square || column <= row ? columns_.place(row, column) : 0;
      Pack<T>* pack = factors_ + first_member * plan_.shared_packs + place;
      if (job_.batch.ragged) {
        LAGWISE_KEEP_LOOP
        for (int m = first_member; m < members_;
             m += at_once, pack += at_once * plan_.shared_packs) {
          const View<Element, 2> square = job_.batch.square(squares, first_matrix_ + m);
          if (row >= square.shape(0) || column >= square.shape(0)) continue;
          visit(pack, row, column, &square(row, column));
        }
      } else {
        Element* address = corner + row * squares.stride(1) + column * squares.stride(2);
        LAGWISE_KEEP_LOOP
        for (int m = first_member; m < members_;
             m += at_once, pack += at_once * plan_.shared_packs) {
          visit(pack, row, column, address);
          address += at_once * squares.stride(0);
        }
      }
      inner += inner_step, outer += outer_step;
      if (inner >= n) inner -= n, ++outer;
    }
  }

  LAGWISE_BLOCK_CODE void load() const {
    const bool both = job_.input.both_triangles;
    if (plan_.reading.by_packs) {
      walk<kPack>(job_.input.squares, plan_.reading,
                  [&](Pack<T>* to, int row, int column, const T* from) {
                    if (!both && column > row) return;
                    thread_.start_copy(to, reinterpret_cast<const Pack<T>*>(from));
                  });
    } else {
      walk<1>(job_.input.squares, plan_.reading,
              [&](Pack<T>* to, unsigned row, unsigned column, const T* from) {
                if (both || column <= row) thread_.start_copy(&to->elements[column % kPack], from);
              });
    }
    thread_.finish_copies();
    thread_.sync();
  }

  /// A large team needs no help to write whole cache lines down a column.
  LAGWISE_BLOCK_CODE void store_by_columns() const {
    if (order_ == 0) return;
    const View<T, 2> lower = job_.batch.square(job_.lower, first_matrix_ + member_);
    for (int row = lane_; row < order_; row += plan_.shape.team) {
      T* to = &lower(row, 0);
      for (int first = 0; first < order_; first += kPack) {
        const Pack<T> pack = first <= row ? factor_[columns_.place(row, first)] : Pack<T>{};
        LAGWISE_UNROLL
        for (int i = 0; i < kPack; ++i, to += lower.stride(1)) {
          if (first + i < order_) *to = first + i > row ? T{} : pack.elements[i];
        }
      }
    }
  }

  LAGWISE_BLOCK_CODE void store() const {
    if (Where != Home::square && plan_.writing.by_columns) {
      store_by_columns();
    } else if (plan_.writing.by_packs) {
      const bool mirrors = Where == Home::square && plan_.mirrors;
      walk<kPack>(job_.lower, plan_.writing, [&](const Pack<T>* from, int row, int column, T* to) {
        Pack<T> pack = *from;
        LAGWISE_UNROLL
        for (int i = 0; i < kPack; ++i) {
          if (mirrors ? column + i < row : column + i > row) pack.elements[i] = T{};
        }
        *reinterpret_cast<Pack<T>*>(to) = pack;
      });
    } else {
      walk<1>(job_.lower, plan_.writing,
              [&](const Pack<T>* from, unsigned row, unsigned column, T* to) {
                *to = column > row ? T{} : from->elements[column % kPack];
              });
    }
  }

  static LAGWISE_BLOCK_CODE int start_of_band(int column) {
    return Where == Home::global ? column / kBand * kBand : 0;
  }

  /// Leaves in a band's place the products of all earlier columns. A thread takes two rows of half
  /// the band.
  LAGWISE_BLOCK_CODE void multiply_band(int first) const {
    constexpr int kColumns = kBand / 2;
    const int half = (order_ - first + 1) / 2;
    for (int task = lane_; task < 2 * half; task += plan_.shape.team) {
      const int left = task < half ? 0 : kColumns;
      if (first + left >= order_) break;
      const int rows[2] = {task % half, std::min(task % half + half, order_ - first - 1)};
      Pack<T> sums[2][kColumns / kPack] = {};
      const Pack<T>* head = factor_ + first;
      for (int panel = 0; panel < first / Width; ++panel) {
        // A batch's factors exceed the caches, and there are too few warps to hide the wait.
        const int later = std::min((panel + kPanelsAhead) * Width, first);
        LAGWISE_UNROLL
        for (int n = 0; n < 2 * kPacks; ++n)
          thread_.prefetch(factor_ + columns_.place(first + rows[n % 2], later + n / 2 * kPack));
        LAGWISE_UNROLL
        for (int p = 0; p < kPacks; ++p) {
          const Pack<T> own[2] = {head[rows[0]], head[rows[1]]};
          LAGWISE_UNROLL
          for (int c = 0; c < kColumns; ++c) {
            const Pack<T> other = head[left + c];
            LAGWISE_UNROLL
            for (int n = 0; n < 2 * kPack; ++n) {
              detail::add_product(sums[n % 2][c / kPack].elements[c % kPack],
                                  own[n % 2].elements[n / 2], other.elements[n / 2]);
            }
          }
          head += columns_.length(p + 1 == kPacks ? panel + 1 : panel);
        }
      }
      LAGWISE_UNROLL
      for (int n = 0; n < 2 * kColumns / kPack; ++n) {
        const int row = first + rows[n % 2], column = first + left + n / 2 * kPack;
        if (row >= column / Width * Width)
          factor_[columns_.place(row, column)] = sums[n % 2][n / 2];
      }
    }
    thread_.sync();
  }

  /// The products of a row's earlier columns with those of the head's rows.
  LAGWISE_BLOCK_CODE Row earlier_products(int row, int first) const {
    const int start = start_of_band(first);
    Row sums{};
    LAGWISE_UNROLL
    for (int p = 0; p < kPacks; ++p) {
      if (start > 0) sums.packs[p] = factor_[columns_.place(row, first + p * kPack)];
    }
    const Pack<T>* head = factor_ + (start > 0 ? columns_.place(first, start) : first);
    for (int panel = start / Width; panel < first / Width; ++panel) {
      LAGWISE_UNROLL
      for (int p = 0; p < kPacks; ++p) {
        const Pack<T> own = head[row - first];
        LAGWISE_UNROLL
        for (int c = 0; c < Width; ++c) {
          const Pack<T> other = head[c];
          LAGWISE_UNROLL
          for (int k = 0; k < kPack; ++k)
            detail::add_product(sums[c], own.elements[k], other.elements[k]);
        }
        head += columns_.length(p + 1 == kPacks ? panel + 1 : panel);
      }
    }
    return sums;
  }

  /// A row of a panel less its earlier products. Right of the diagonal it holds junk.
  LAGWISE_BLOCK_CODE Row reduced(int row, int first) const {
    const bool both = job_.input.both_triangles;
    Row below{};
    Row above{};
    const auto read = [&] {
      LAGWISE_UNROLL
      for (int c = 0; c < Width; ++c) {
        if (Where != Home::square && first + c <= row) below[c] = input_(row, first + c);
        if (Where == Home::square && c % kPack == 0) {
          below.packs[c / kPack] = factor_[columns_.place(row, first + c)];
        }
        if (both && first + c < row) above[c] = original(first + c, row);
      }
    };
    // Global memory answers during the sums. Shared memory is quick, and is asked after them.
    if constexpr (Where != Home::square) read();
    Row sums = earlier_products(row, first);
    if constexpr (Where == Home::square) read();

    LAGWISE_UNROLL
    for (int c = 0; c < Width; ++c) {
      below[c] = detail::conjugate(below[c], job_.input.transposed);
      above[c] = detail::conjugate(above[c], !job_.input.transposed);
    }
    if (both) {
      const Real row_slack = detail::real_part(slack()[row]);
      Row column_slack = *reinterpret_cast<const Row*>(slack() + first);
      bool asymmetric = false;
      LAGWISE_UNROLL
      for (int c = 0; c < Width; ++c) {
        if (first + c >= row) above[c] = detail::conjugate(below[c]);
        asymmetric |=
            first + c < row + detail::kHasParts<T> &&
            detail::differ(below[c], above[c], row_slack, detail::real_part(column_slack[c]));
        below[c] = detail::mean_of(below[c], above[c]);
      }
      if (asymmetric) findings().asymmetric = 1;
    }
    LAGWISE_UNROLL
    for (int c = 0; c < Width; ++c) sums[c] = below[c] - sums[c];
    return sums;
  }

  LAGWISE_BLOCK_CODE Head factor_head(int first) const {
    Head head;
    int bad = 0;
    LAGWISE_UNROLL
    for (int r = 0; r < Width; ++r) {
      Row& row = head.lower[r] = head_rows()[r];
      LAGWISE_UNROLL
      for (int c = 0; c <= r; ++c) {
        LAGWISE_UNROLL
        for (int k = 0; k < c; ++k) detail::add_product<-1>(row[c], row[k], head.lower[c][k]);
        if (c < r) row[c] = row[c] * head.inverse[c];
      }
      const Real pivot = detail::as_pivot(row[r]);
      if (bad == 0 && !detail::is_good_pivot(pivot)) bad = first + r + 1;
      head.inverse[r] = thread_.inverse_root(pivot);
    }
    if (bad != 0 && lane_ == 0 && findings().first_bad_pivot == 0) findings().first_bad_pivot = bad;
    return head;
  }

  LAGWISE_BLOCK_CODE void finish_row(Row sums, Head& head, int row, int first) const {
    Real pivot = 0;
    Real inverse = 0;
    LAGWISE_UNROLL
    for (int c = 0; c < Width; ++c) {
      LAGWISE_UNROLL
      for (int k = 0; k < c; ++k) detail::add_product<-1>(sums[c], sums[k], head.lower[c][k]);
      if (first + c == row) pivot = detail::real_part(sums[c]), inverse = head.inverse[c];
      sums[c] = sums[c] * head.inverse[c];
    }
    LAGWISE_UNROLL
    for (int p = 0; p < kPacks; ++p)
      factor_[columns_.place(row, first + p * kPack)] = sums.packs[p];
    if (row >= first + Width) return;
    // One step of Newton's method makes the roots of squares exact.
    const Real root = pivot * inverse;
    kept(row, row) = T{root + (pivot - root * root) * (Real{0.5} * inverse)};
  }

  LAGWISE_BLOCK_CODE void factor_panel(int first) const {
    int row = first + lane_;
    Row sums;
    if (row < order_) {
      sums = reduced(row, first);
    } else {
      LAGWISE_UNROLL
      for (int c = 0; c < Width; ++c) sums[c] = T{static_cast<Real>(c == lane_ ? 1 : 0)};
    }
    if (lane_ < Width) head_rows()[lane_] = sums;
    thread_.sync();
    if (row < order_) {
      Head head = factor_head(first);
      for (;;) {
        finish_row(sums, head, row, first);
        row += plan_.shape.team;
        if (row >= order_) break;
        sums = reduced(row, first);
      }
    }
    thread_.sync();
  }

  LAGWISE_BLOCK_CODE void settle() const {
    if (order_ == 0) return;
    const CholeskyStatus status =
        findings().asymmetric ? kNotSymmetric : findings().first_bad_pivot;
    if (lane_ == 0) job_.status[job_.batch.item(first_matrix_ + member_)] = status;
    if (status == 0) return;
    for (int row = lane_; row < order_; row += plan_.shape.team) {
      for (int c = 0; c <= row; ++c) kept(row, c) = detail::not_a_number<T>();
    }
  }

  LAGWISE_BLOCK_CODE void mirror() const {
    for (int row = lane_; row < order_; row += plan_.shape.team) {
      for (int first = 0; first < row; first += Width) {
        LAGWISE_UNROLL
        for (int c = 0; c < Width; ++c) {
          if (first + c < row) kept(first + c, row) = kept(row, first + c);
        }
      }
    }
  }

  const PanelJob<T>& plan_;
  const detail::Factoring<T>& job_;
  Thread thread_;
  PackedColumns<T> columns_;
  Index first_matrix_;
  int lane_;
  int member_;
  int members_;
  int order_;
  Pack<T>* factors_;
  Pack<T>* factor_;
  Pack<T>* head_;
  View<const T, 2> input_;
};

}  // namespace lagwise::cuda
