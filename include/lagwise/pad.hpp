#pragma once

#include <optional>
#include <span>
#include <vector>

#include "lagwise/array.hpp"

namespace lagwise {

/// What goes beside the row 1 2 3, as in numpy.pad. A width may exceed the row's length.
enum class Fill {
  zero,      ///< 0 0 | 1 2 3 | 0 0
  constant,  ///< c c | 1 2 3 | c c, chosen by passing c itself
  wrap,      ///< 2 3 | 1 2 3 | 1 2
  edge,      ///< 1 1 | 1 2 3 | 3 3
  reflect,   ///< 3 2 | 1 2 3 | 2 1
};

/// Elements on each side of one axis.
struct Width {
  constexpr Width(Index elements_before, Index elements_after)
      : before(elements_before), after(elements_after) {}

  Index before;
  Index after;
};

/// One for each axis after the batch: `{{top, bottom}, {left, right}}` for images.
using Widths = std::vector<Width>;

/// A `Fill`, or the constant to fill with.
template <class T>
struct Filling {
  Filling(Fill how = Fill::zero) : fill(how) {}
  Filling(const T& value) : fill(Fill::constant), constant(value) {}

  Fill fill;
  std::optional<T> constant;
};

namespace detail {

enum class Resize { pad, crop };

/// Turns the shape of a source into that of its target.
void resize_shape(Resize resize, std::span<Index> shape, std::span<const Width> widths);

void pad(const Device& device, const Operand& source, const Operand& target,
         std::span<const Width> widths, Fill fill, const void* constant);
void crop(const Device& device, const Operand& source, const Operand& target,
          std::span<const Width> widths);

template <class Source>
using FillingFor = Filling<typename OperandTraits<Source>::Element>;

template <class Source>
auto resized_array(Resize resize, const Source& source, const Widths& widths) {
  using Traits = OperandTraits<Source>;
  Shape<Traits::kRank> shape = source.shape();
  resize_shape(resize, shape.extents, widths);
  return Array<typename Traits::Element, Traits::kRank>(shape);
}

}  // namespace detail

/// Copies each item of a batch into a larger one and fills the rest, in one pass. Both are views
/// or arrays of any rank and element type, with any strides and in any memory.
template <class Source, class Target>
void pad(const Device& device, const Source& source, Target&& target, const Widths& widths,
         const detail::FillingFor<Source>& filling = {}) {
  using Traits = detail::OperandTraits<Source>;
  detail::pad(device, typename Traits::AsInput(source), typename Traits::AsOutput(target), widths,
              filling.fill, filling.constant ? &*filling.constant : nullptr);
}

/// The reverse: leaves out `widths` on each side.
template <class Source, class Target>
void crop(const Device& device, const Source& source, Target&& target, const Widths& widths) {
  using Traits = detail::OperandTraits<Source>;
  detail::crop(device, typename Traits::AsInput(source), typename Traits::AsOutput(target), widths);
}

/// `pad` into a new array.
template <class Source>
auto padded(const Device& device, const Source& source, const Widths& widths,
            const detail::FillingFor<Source>& filling = {}) {
  auto target = detail::resized_array(detail::Resize::pad, source, widths);
  pad(device, source, target, widths, filling);
  return target;
}

/// `crop` into a new array.
template <class Source>
auto cropped(const Device& device, const Source& source, const Widths& widths) {
  auto target = detail::resized_array(detail::Resize::crop, source, widths);
  crop(device, source, target, widths);
  return target;
}

}  // namespace lagwise
