#include "cuda/rows/engine.hpp"

#include <algorithm>

#include "cuda/rows/pair_kernel.hpp"

namespace lagwise::cuda {
namespace {

using detail::Transform;

// Times are a Hopper card's: they only have to rank the methods.
constexpr double kNanosecondsPerByte = 1 / 3500.0;
constexpr Index kLongestTransform = Index{1} << 26;

template <class T>
struct Recipe {
  Transform transform;
  PairClass<T> on_chip;
  std::vector<int> radices;
};

/// The size classes, and beyond them each length that is cheaper than all longer ones.
template <class T>
std::vector<Recipe<T>> make_recipes(const Card& card) {
  std::vector<Recipe<T>> all;
  for (const PairClass<T>& each : pair_classes<T>()) {
    if (each.size.shared_bytes > card.shared_bytes_per_block) continue;
    all.push_back({{2 * each.size.points(), false, each.size.nanoseconds}, each});
  }
  for (std::size_t i = 0; i < all.size(); ++i) {
    for (const int radix : kPairRadices) {
      Recipe<T> outer = all[i];
      Transform& transform = outer.transform;
      if (transform.length < 2048 || transform.length * radix > kLongestTransform) break;
      if (!outer.radices.empty() && radix < outer.radices.back()) continue;
      outer.radices.push_back(radix);
      transform.length *= radix;
      // Splitting and merging each read and write every point, the widest passes in two steps.
      transform.nanoseconds =
          transform.nanoseconds * radix + (radix > 16 ? 5 : 4) * sizeof(T) * kNanosecondsPerByte *
                                              static_cast<double>(transform.length);
      all.push_back(outer);
    }
  }
  std::ranges::stable_sort(all, {}, [](const Recipe<T>& each) {
    return std::pair(-each.transform.length, each.transform.nanoseconds);
  });
  std::vector<Recipe<T>> kept;
  for (const Recipe<T>& each : all) {
    if (kept.empty() || each.transform.nanoseconds < kept.back().transform.nanoseconds) {
      kept.push_back(each);
    }
  }
  std::ranges::reverse(kept);
  return kept;
}

template <class T>
class Engine final : public detail::RowEngine<T> {
 public:
  explicit Engine(const Card& card) : workspace_(card), recipes_(make_recipes<T>(card)) {
    for (const Recipe<T>& recipe : recipes_) transforms_.push_back(recipe.transform);
  }

  std::span<const Transform> transforms() const override { return transforms_; }

  double direct_nanoseconds(const detail::CorrelationProblem& problem) const override {
    return direct_pair_nanoseconds(problem);
  }

  // A partition takes a transform of its taps, and its results pass through memory.
  double element_nanoseconds() const override { return 1.4 * sizeof(T) * kNanosecondsPerByte; }

  std::unique_ptr<detail::RowKernel<T>> compile(const detail::RowPlan& plan) const override {
    const CurrentDevice current(workspace_.card().ordinal);
    std::optional<PairTransform<T>> transform;
    if (plan.method != Method::direct) {
      const Recipe<T>& recipe =
          *std::ranges::find(recipes_, plan.transform.length * plan.parts,
                             [](const Recipe<T>& each) { return each.transform.length; });
      transform.emplace(workspace_, recipe.on_chip, recipe.radices);
    }
    return make_pair_kernel(workspace_, plan, std::move(transform));
  }

 private:
  Workspace workspace_;
  std::vector<Recipe<T>> recipes_;
  std::vector<Transform> transforms_;
};

}  // namespace

template <class T>
std::unique_ptr<detail::RowEngine<T>> make_row_engine(const Card& card) {
  return std::make_unique<Engine<T>>(card);
}

template std::unique_ptr<detail::RowEngine<float>> make_row_engine(const Card&);
template std::unique_ptr<detail::RowEngine<double>> make_row_engine(const Card&);

}  // namespace lagwise::cuda
