// A network's scores, a block at a time, from one template matcher for each channel.
#pragma once

#include "core/function_ref.hpp"
#include "core/network/engine.hpp"
#include "lagwise/array.hpp"
#include "lagwise/template_matcher.hpp"

namespace lagwise::detail {

/// Templates are taken in groups, which share the transforms of the record.
template <class T>
class NetworkScorer {
 public:
  /// Gets a worker's own device, and the group's scores from `first_lag` on in that device's
  /// memory.
  using Take =
      FunctionRef<void(const Device& device, Index first_lag, const View<const T, 2>& scores)>;

  /// The arguments are on the host, and have been checked.
  NetworkScorer(const Device& device, const View<const T, 3>& templates,
                const View<const Alignment<T>, 2>& alignments, Index samples);

  /// [channels, samples] and [templates, lags].
  Shape<2> record_shape() const { return record_shape_; }
  Shape<2> result_shape() const { return result_shape_; }

  Index groups() const { return std::ssize(groups_); }
  IndexRange templates_in(Index group) const { return groups_[group].templates; }
  /// No score of that template is larger in size.
  double bound(Index filter) const { return bounds_[filter]; }

  /// Calls `take` for each block of lags, in any order and from several threads at once.
  void score(const Device& device, const View<const T, 2>& record, Index group, Take take) const;
  std::string describe() const;

 private:
  struct Channel {
    TemplateMatcher<T> matcher;
    Index least_moveout;
    Index samples;  // that a block reads
  };
  struct Group {
    IndexRange templates;
    Index block_lags;
    Index most_scores;  // in a row of any channel's block
    std::vector<Channel> channels;
    Array<Alignment<T>, 2> alignments;  // [channel, template]
  };

  Group make_group(const Device& device, IndexRange rows, const View<const T, 3>& templates,
                   const View<const Alignment<T>, 2>& alignments) const;

  const NetworkEngine<T>& engine_;
  Shape<2> record_shape_;
  Shape<2> result_shape_;
  std::vector<Group> groups_;
  std::vector<double> bounds_;
};

extern template class NetworkScorer<float>;
extern template class NetworkScorer<double>;

}  // namespace lagwise::detail
