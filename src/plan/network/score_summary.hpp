// What is kept of one template's scores as they pass: a histogram, and the highest local maxima.
#pragma once

#include <mutex>

#include "core/channels/template_matching.hpp"

namespace lagwise::detail {

struct Spread {
  double median = 0;
  /// The median absolute deviation.
  double deviation = 0;
};

template <class T>
class ScoreSummary {
 public:
  /// No score is larger in size than `bound`. Of the candidates above the rule's threshold, at
  /// least the highest `most` are kept.
  ScoreSummary(double bound, PeakRule<T> rule, Index most);

  /// From any thread, and in any order.
  void add(Index first_lag, std::span<const T> scores);

  /// Of the scores that are not 0, if there are any.
  std::optional<Spread> spread() const;
  /// Those above the rule's threshold, unless some of them have been dropped.
  std::optional<std::vector<Candidate<T>>> candidates(PeakRule<T> rule) const;

 private:
  void drop_lowest();

  std::mutex mutex_;
  double bound_;
  std::vector<Index> histogram_;
  PeakRule<T> rule_;  // its threshold rises as candidates are dropped
  Index most_;
  std::vector<Candidate<T>> candidates_;
};

extern template class ScoreSummary<float>;
extern template class ScoreSummary<double>;

}  // namespace lagwise::detail
