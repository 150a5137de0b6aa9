#pragma once

#include "cuda/complex.hpp"
#include "cuda/fft/schedule.hpp"
#include "cuda/launch.hpp"
#include "cuda/workspace.hpp"

namespace lagwise::cuda {

/// Whether the items are rows, and closer together than their elements.
inline bool lies_across(const detail::AnyView& view) {
  return view.shape[0] > 1 && view.shape[1] == 1 && view.shape[2] > 1 &&
         std::abs(view.strides[0]) < std::abs(view.strides[2]);
}

/// Transforms that fit in shared memory, in one pass over the operands whatever their layout.
template <class T>
class SharedFft {
 public:
  /// Null if an item does not fit.
  static std::unique_ptr<SharedFft> make(const Workspace& workspace,
                                         const detail::FftProblem& problem,
                                         detail::FftDirection direction);

  SharedFft(const Workspace& workspace, const detail::FftProblem& problem,
            const FftSchedule& schedule);

  /// Whether a block holds enough items for an operand that `lies_across`.
  bool holds_neighbours() const;

  /// As `FftPlan::run`.
  void run(T scale, const detail::AnyView& input, const detail::AnyView& output,
           Stream stream) const;

 private:
  struct Tiling {
    int items;  // a power of two
    int pitch;
    Grid grid;
  };

  Tiling tiling_for(const detail::AnyView& input, const detail::AnyView& output) const;
  Index most_items() const;

  const Card& card_;
  detail::FftProblem problem_;
  std::vector<FftPass> passes_;
  int places_;
  bool reads_zeros_;
  Table<std::byte> tables_;
  const Butterfly* butterflies_;
  const Complex<T>* weights_;
  const Offset* inputs_;
  const Offset* outputs_;
};

}  // namespace lagwise::cuda
