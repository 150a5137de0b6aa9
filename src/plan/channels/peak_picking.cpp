#include "plan/channels/peak_picking.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "core/fail.hpp"

namespace lagwise::detail {
namespace {

template <class T>
bool are_within(const Candidate<T>& first, const Candidate<T>& second, Index separation) {
  return first.row == second.row && std::abs(second.lag - first.lag) < separation;
}

template <class T>
void drop_beaten(std::vector<Candidate<T>>& candidates) {
  std::erase_if(candidates, [](const Candidate<T>& each) { return each.beaten; });
}

}  // namespace

void check_peak_options(const PeakOptions& options) {
  if (options.separation < 1 || options.most < 0) {
    fail(ErrorCode::invalid_argument, "expected separation >= 1 and most >= 0, but got {} and {}",
         options.separation, options.most);
  }
}

template <class T>
void keep_local_maxima(std::vector<Candidate<T>>& candidates, PeakRule<T> rule) {
  std::ranges::sort(candidates, {},
                    [](const Candidate<T>& each) { return std::pair(each.row, each.lag); });
  // Candidates on the two sides of a seam have not met yet.
  const Index count = std::ssize(candidates);
  for (Index i = 0; i < count; ++i) {
    const auto neighbour = [&](Index j) {
      const bool listed = j >= 0 && j < count && are_within(candidates[i], candidates[j], 2);
      return listed ? candidates[j].score : std::numeric_limits<T>::quiet_NaN();
    };
    candidates[i].beaten |= rule.beaten(neighbour(i - 1), candidates[i].score, neighbour(i + 1));
  }
  drop_beaten(candidates);
}

template <class T>
void keep_apart(std::vector<Candidate<T>>& peaks, PeakRule<T> rule, Index separation) {
  if (separation <= 2) return;  // no two maxima are neighbours
  const Index count = std::ssize(peaks);
  std::vector<Index> highest_first(count);
  std::iota(highest_first.begin(), highest_first.end(), 0);
  std::ranges::stable_sort(highest_first, {},
                           [&](Index i) { return -rule.height(peaks[i].score); });
  for (const Index i : highest_first) {
    if (peaks[i].beaten) continue;
    for (const int step : {-1, 1}) {
      for (Index j = i + step; j >= 0 && j < count && are_within(peaks[i], peaks[j], separation);
           j += step) {
        peaks[j].beaten = true;
      }
    }
  }
  drop_beaten(peaks);
}

template decltype(keep_local_maxima<float>) keep_local_maxima<float>;
template decltype(keep_local_maxima<double>) keep_local_maxima<double>;
template decltype(keep_apart<float>) keep_apart<float>;
template decltype(keep_apart<double>) keep_apart<double>;

}  // namespace lagwise::detail
