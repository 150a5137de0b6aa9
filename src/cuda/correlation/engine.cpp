#include "cuda/correlation/engine.hpp"

#include <algorithm>

#include "cuda/correlation/direct.hpp"
#include "cuda/correlation/window_filter.hpp"

namespace lagwise::cuda {
namespace {

using detail::Transform;

// Times were measured on Hopper. Other cards are taken to differ by their multiprocessors alone,
// which is enough to rank the methods.
constexpr double kMeasuredMultiprocessors = 132;
constexpr double kNanosecondsPerByte = 1 / 3000.0;
constexpr Index kLongestTransform = Index{1} << 26;

template <class T>
std::vector<SizeClass<T>> size_classes(const Card& card) {
  std::vector<SizeClass<T>> classes;
  const auto add = [&](const std::vector<SizeClass<T>>& more) {
    std::ranges::copy_if(more, std::back_inserter(classes), [&](const SizeClass<T>& size) {
      return size.shared_bytes <= card.shared_bytes_per_block;
    });
  };
  const bool has_bulk_copy = card.capability >= 90;
  if constexpr (std::is_same_v<T, float>) {
    if (has_bulk_copy) {
      add(two_pass_classes());
      add(short_pipelined_classes());
      add(long_pipelined_classes());
      add(unstaged_classes());
    }
    if (classes.empty()) add(float_portable_classes());
  } else {
    if (has_bulk_copy) {
      add(double_pipelined_classes());
      add(double_unstaged_classes());
    }
    if (classes.empty()) add(double_portable_classes());
  }
  return classes;
}

template <class T>
struct Recipe {
  Transform transform;
  SizeClass<T> on_chip;
  std::vector<int> outer_radices;
};

/// Adds every recipe made of `inner` and further outer passes.
template <class T>
void add_outer_passes(const Recipe<T>& inner, std::vector<Recipe<T>>& recipes) {
  for (const int radix : kOuterRadices<T>) {
    if (!inner.outer_radices.empty() && radix < inner.outer_radices.back()) continue;
    Recipe<T> recipe = inner;
    recipe.outer_radices.push_back(radix);
    Transform& transform = recipe.transform;
    transform.length *= radix;
    if (transform.length > kLongestTransform) return;
    // Splitting and merging each read and write every point, the widest passes in two steps.
    const double per_point = (radix > 16 ? 3.9 : 3.2) * sizeof(T) * kNanosecondsPerByte;
    transform.nanoseconds =
        transform.nanoseconds * radix + per_point * static_cast<double>(transform.length);
    recipes.push_back(recipe);
    add_outer_passes(recipe, recipes);
  }
}

/// The size classes, and beyond them each multi-pass length that is cheaper than all longer ones.
template <class T>
std::vector<Recipe<T>> make_recipes(const Card& card) {
  constexpr int kShortestMiddle = 1024;
  std::vector<Recipe<T>> recipes;
  std::vector<Recipe<T>> multi_pass;
  Index longest_on_chip = 0;
  for (const SizeClass<T>& size : size_classes<T>(card)) {
    recipes.push_back({{2 * size.points(), size.cyclic, size.nanoseconds}, size, {}});
    if (size.cyclic) continue;
    longest_on_chip = std::max(longest_on_chip, recipes.back().transform.length);
    if (size.middle > 1 && size.points() >= kShortestMiddle) {
      add_outer_passes(recipes.back(), multi_pass);
    }
  }
  std::ranges::stable_sort(multi_pass, {}, [](const Recipe<T>& recipe) {
    return std::pair(-recipe.transform.length, recipe.transform.nanoseconds);
  });
  double cheapest = std::numeric_limits<double>::infinity();
  for (const Recipe<T>& recipe : multi_pass) {
    if (recipe.transform.length <= longest_on_chip) break;
    if (recipe.transform.nanoseconds >= cheapest) continue;
    cheapest = recipe.transform.nanoseconds;
    recipes.push_back(recipe);
  }
  std::ranges::stable_sort(recipes, {}, [](const Recipe<T>& r) { return r.transform.length; });
  return recipes;
}

template <class T>
class Engine final : public detail::CorrelationEngine<T> {
 public:
  explicit Engine(const Card& card)
      : workspace_(card),
        slowness_(kMeasuredMultiprocessors / card.multiprocessors),
        recipes_(make_recipes<T>(card)) {
    for (const Recipe<T>& recipe : recipes_) {
      transforms_.push_back(recipe.transform);
      transforms_.back().nanoseconds *= slowness_;
    }
  }

  std::span<const Transform> transforms() const override { return transforms_; }

  double direct_nanoseconds(const detail::CorrelationProblem& problem) const override {
    return cuda::direct_nanoseconds(problem.taps_met(), problem.lags) * slowness_ * sizeof(T) /
           sizeof(float);
  }

  // About half of the time to move an element is hidden behind the arithmetic.
  double element_nanoseconds() const override {
    return 0.5 * sizeof(T) * kNanosecondsPerByte * slowness_;
  }

  std::unique_ptr<detail::CorrelationKernel<T>> compile(
      const detail::CorrelationPlan& plan, std::span<const detail::Filter> filters) const override {
    const CurrentDevice current(workspace_.card().ordinal);
    if (plan.method == Method::direct) return make_direct_kernel<T>(workspace_, plan, filters);
    const Recipe<T>& recipe = *std::ranges::find_if(recipes_, [&](const Recipe<T>& candidate) {
      return candidate.transform.length == plan.transform.length &&
             candidate.transform.cyclic == plan.transform.cyclic;
    });
    return make_windowed_kernel(
        workspace_, plan, filters,
        recipe.outer_radices.empty()
            ? make_single_pass(workspace_, recipe.on_chip, plan, filters)
            : make_multi_pass(workspace_, recipe.outer_radices, recipe.on_chip, plan, filters));
  }

 private:
  Workspace workspace_;
  double slowness_;
  std::vector<Recipe<T>> recipes_;
  std::vector<Transform> transforms_;
};

}  // namespace

template <class T>
std::unique_ptr<detail::CorrelationEngine<T>> make_correlation_engine(const Card& card) {
  return std::make_unique<Engine<T>>(card);
}

template std::unique_ptr<detail::CorrelationEngine<float>> make_correlation_engine(const Card&);
template std::unique_ptr<detail::CorrelationEngine<double>> make_correlation_engine(const Card&);

}  // namespace lagwise::cuda
