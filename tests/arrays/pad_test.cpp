#include "lagwise/pad.hpp"

#include <cstring>

#include "arrays/helpers.hpp"
#include "core/views/layout.hpp"
#include "cuda/pad_grid.hpp"
#include "support/errors.hpp"
#include "support/layouts.hpp"

namespace lagwise::test {
namespace {

using detail::AnyView;
using testing::ElementsAre;
using Bytes = std::vector<std::uint8_t>;

struct RandomBytes : RandomLayout {
  RandomBytes(std::span<const Index> shape, Index element_bytes, Random& random)
      : RandomLayout(shape, element_bytes, random), bytes(buffer_bytes) {
    for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(random.bits());
  }

  Bytes bytes;
};

struct RandomPadding {
  explicit RandomPadding(Random& random)
      : fill(static_cast<Fill>(random.between(0, 4))),
        constant(std::array{1, 2, 3, 4, 4, 4, 8, 12, 16, 40}[random.between(0, 9)]),
        inner(random.between(2, 5)),
        outer(inner) {
    for (std::uint8_t& byte : constant) byte = static_cast<std::uint8_t>(random.bits());
    const Index longest = inner.size() > 3 ? 4 : 24;
    inner[0] = outer[0] = random.between(1, inner.size() == 2 ? 2500 >> random.between(0, 8) : 5);
    if (random.between(0, 9) == 0) inner[0] = outer[0] = random.between(30, 40);
    for (std::size_t axis = 1; axis < inner.size(); ++axis) {
      const Index widest = random.between(0, 2) * longest / 3;
      const Width& width =
          widths.emplace_back(random.between(0, widest), random.between(0, widest));
      inner[axis] = random.between(detail::repeats_source(fill) ? 1 : 0, longest);
      outer[axis] = inner[axis] + width.before + width.after;
    }
  }

  void run(const Device& device, const AnyView& source, const AnyView& target) const {
    detail::pad(device, {source}, {target}, widths, fill, constant.data());
  }

  Fill fill;
  Bytes constant;
  std::vector<Index> inner;
  std::vector<Index> outer;
  Widths widths;
};

class Pad : public DeviceTest {};
LAGWISE_TEST_ON(Pad, kinds_of_device());

// The expected rows are numpy.pad's.
TEST_P(Pad, FillsAsNumpyDoes) {
  const std::vector<int> row{1, 2, 3};
  const auto with = [&](const Filling<int>& filling) {
    return elements_of(padded(device(), View<const int, 2>(row, {1, 3}), {{7, 4}}, filling));
  };
  EXPECT_THAT(with({}), ElementsAre(0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 0, 0, 0, 0));
  EXPECT_THAT(with(9), ElementsAre(9, 9, 9, 9, 9, 9, 9, 1, 2, 3, 9, 9, 9, 9));
  EXPECT_THAT(with(Fill::wrap), ElementsAre(3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1));
  EXPECT_THAT(with(Fill::edge), ElementsAre(1, 1, 1, 1, 1, 1, 1, 1, 2, 3, 3, 3, 3, 3));
  EXPECT_THAT(with(Fill::reflect), ElementsAre(2, 3, 2, 1, 2, 3, 2, 1, 2, 3, 2, 1, 2, 3));

  const std::vector<int> image{1, 2, 3, 4};
  const View<const int, 3> images(image, {1, 2, 2});
  EXPECT_THAT(elements_of(padded(device(), images, {{1, 0}, {0, 1}}, Fill::wrap)),
              ElementsAre(3, 4, 3, 1, 2, 1, 3, 4, 3));
  EXPECT_THAT(elements_of(cropped(device(), images, {{1, 0}, {0, 1}})), ElementsAre(3));
}

TEST_P(Pad, AgreesWithTheReferenceForAnyLayoutAndCropUndoesIt) {
  Random random(1);
  for (int trial = 0; trial < 300; ++trial) {
    const RandomPadding padding(random);
    RandomBytes source(padding.inner, std::ssize(padding.constant), random);
    RandomBytes target(padding.outer, std::ssize(padding.constant), random);
    Array<std::uint8_t, 1> from(device(), source.bytes), to(device(), target.bytes);
    padding.run(Device::reference(), source.in(source.bytes), target.in(target.bytes));
    padding.run(device(), source.in(from.update(device())), target.in(to.update(device())));
    ASSERT_TRUE(elements_of(to) == target.bytes) << "trial " << trial;

    Bytes restored = source.bytes;
    Bytes zeros(detail::byte_count(source.view));
    detail::copy(Device::cpu(),
                 {detail::packed_like(source.view, reinterpret_cast<std::byte*>(zeros.data()), {})},
                 {source.in(restored)});
    detail::crop(device(), {target.in(to.update(device()))}, {source.in(restored)}, padding.widths);
    ASSERT_TRUE(restored == source.bytes) << "trial " << trial;
  }
}

TEST_P(Pad, SplitsLargeBatchesAndLongRows) {
  const std::vector<int> values = counting(150 * 64 * 64);
  for (const Shape<3>& shape : {Shape<3>(150, 64, 64), Shape<3>(1, 2, 75 * 64 * 64)}) {
    const View<const int, 3> images(values, shape);
    const auto result = padded(device(), images, {{1, 0}, {2, 1}}, Fill::reflect);
    EXPECT_TRUE(elements_of(result) ==
                elements_of(padded(Device::reference(), images, {{1, 0}, {2, 1}}, Fill::reflect)));
    EXPECT_TRUE(elements_of(cropped(device(), result, {{1, 0}, {2, 1}})) == values);
  }
}

TEST(Padding, MistakesAreNamed) {
  const Device cpu = Device::cpu();
  Array<float, 3> images({5, 64, 64}), wide({5, 66, 66});
  const Widths ring{{1, 1}, {1, 1}};
  EXPECT_TRUE(throws([&] { pad(cpu, images, wide, {{2, 2}, {2, 2}}); }, ErrorCode::shape_mismatch,
                     {"[5 x 68 x 68]", "[5 x 66 x 66]"}));
  EXPECT_TRUE(throws([&] { padded(cpu, images, {{1, 1}}); }, ErrorCode::shape_mismatch,
                     {"takes 2 widths", "batch"}));
  EXPECT_TRUE(throws([&] { padded(cpu, images, {{1, -1}, {0, 0}}); }, ErrorCode::invalid_argument,
                     {"axis 1", "-1"}));
  EXPECT_TRUE(throws([&] { cropped(cpu, images, {{0, 0}, {33, 32}}); }, ErrorCode::shape_mismatch,
                     {"axis 2", "64"}));
  EXPECT_TRUE(throws([&] { padded(cpu, images, ring, Fill::constant); },
                     ErrorCode::invalid_argument, {"no value"}));
  EXPECT_TRUE(throws([&] { padded(cpu, Array<float, 3>({5, 0, 3}), ring, Fill::edge); },
                     ErrorCode::invalid_argument, {"nothing to repeat"}));
  EXPECT_EQ(padded(cpu, Array<float, 3>({0, 4, 4}), ring).shape(), Shape<3>(0, 6, 6));
}

// What the GPU's threads do with their places, one after another.
template <class Integer>
void pad_as_the_gpu_does(const detail::Padding& padding) {
  const detail::CopyLayout layout(padding.source, padding.target, padding.before);
  const Index word = cuda::word_bytes_of(padding, layout);
  const int folds = cuda::can_fold(layout, 8) ? 8 : 1;
  const cuda::PadGrid<Integer> grid(layout, word, padding.fill, folds);
  const Bytes zeros(word);
  for (Integer i = 0; i < grid.words; ++i) {
    typename cuda::PadGrid<Integer>::Offsets places[1];
    if (detail::repeats_source(padding.fill)) {
      grid.template locate<true>(i, 1, places);
    } else {
      grid.template locate<false>(i, 1, places);
    }
    for (int fold = 0; fold < folds && grid.has(i, fold); ++fold) {
      const void* from = zeros.data();
      if (places[0].inside) {
        from = bytes_of(padding.source) + (places[0].from + fold * grid.fold_from_step) * word;
      } else if (padding.fill == Fill::constant) {
        from = static_cast<const char*>(padding.constant) + i * word % padding.target.element_bytes;
      }
      std::memcpy(bytes_of(padding.target) + (places[0].to + fold * grid.fold_to_step) * word, from,
                  word);
    }
  }
}

TEST(PadGrid, FindsEveryWord) {
  Random random(2);
  for (int trial = 0; trial < 300; ++trial) {
    const RandomPadding padding(random);
    RandomBytes source(padding.inner, std::ssize(padding.constant), random);
    RandomBytes target(padding.outer, std::ssize(padding.constant), random);
    Bytes result = target.bytes;
    padding.run(Device::reference(), source.in(source.bytes), target.in(target.bytes));
    if (detail::byte_count(target.view) == 0) continue;
    detail::Padding job{
        source.in(source.bytes), target.in(result), {}, padding.fill, padding.constant.data()};
    std::ranges::transform(padding.widths, job.before + 1, &Width::before);
    (trial % 4 == 0 ? pad_as_the_gpu_does<Index> : pad_as_the_gpu_does<std::int32_t>)(job);
    ASSERT_TRUE(result == target.bytes) << "trial " << trial;
  }
}

TEST(PadGrid, DividesExactlyUpTo31Bits) {
  constexpr Index kLargest = INT32_MAX;
  Random random(3);
  for (int trial = 0; trial < 100'000; ++trial) {
    const Index divisor = random.between(1, Index{1} << random.between(0, 30));
    const Index multiple = random.between(1, kLargest / divisor) * divisor;
    for (const Index dividend : {Index{0}, multiple - 1, multiple, kLargest}) {
      ASSERT_EQ(cuda::Divisor<std::int32_t>(divisor).quotient_of(dividend), dividend / divisor);
    }
  }
}

}  // namespace
}  // namespace lagwise::test
