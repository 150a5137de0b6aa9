// One receiver's pieces, joined by time.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "formats/source.hpp"

namespace lagwise::survey {

/// Traces of one input that follow each other evenly, in the file and in time.
struct Pieces {
  const formats::Source* input = nullptr;
  Index first_trace = 0;
  Index samples = 0;
  formats::Time start;
  Index count = 1;
  Index trace_step = 0;
  /// From the start of one to that of the next. It is less than `samples` if they overlap.
  Index sample_step = 0;

  Index length() const { return (count - 1) * sample_step + samples; }
};

/// Where a cut record lies among its receiver's samples.
struct Cut {
  /// The samples without a gap that hold it.
  detail::IndexRange unbroken;
  /// It starts this fraction of a sample after `first`.
  Index first = 0;
  double fraction = 0;
};

class Timeline {
 public:
  /// With `salvages`, pieces that clash count as a gap.
  Timeline(std::string receiver_name, double interval_us, bool salvages)
      : name_(std::move(receiver_name)), interval_ns_(1000 * interval_us), salvages_(salvages) {}

  const std::string& name() const { return name_; }
  double interval_us() const { return interval_ns_ / 1000; }

  /// In any order. Those for which `is_needed` is false are forgotten.
  using IsNeeded = std::function<bool(const Pieces&)>;
  void add(const Pieces& piece, const IsNeeded& is_needed);
  /// After the last `add`.
  void join(const IsNeeded& is_needed);

  /// Nothing if the record meets a gap, or a step of the clock. Throws if it cannot be timed.
  std::optional<Cut> locate(formats::Time start, Index samples) const;
  /// Whether the record meets no gap. It does not throw.
  bool holds(formats::Time start, Index samples) const;

  /// Samples beyond the ends of `unbroken` continue it, for the interpolation's sake. Throws if
  /// pieces that overlap here disagree.
  template <class T>
  void read(detail::IndexRange unbroken, Index first, std::span<T> samples,
            formats::ReadBuffer& buffer) const;

 private:
  struct Placed : Pieces {
    Index first = 0;
    /// The furthest end of this and all before it.
    Index reach = 0;
    detail::IndexRange unbroken;
  };
  /// Pieces that overlap, but whose samples are at different instants.
  struct Clash {
    Pieces earlier;
    Pieces later;
  };

  double samples_between(formats::Time from, formats::Time to) const {
    return static_cast<double>((to - from).count()) / interval_ns_;
  }
  formats::Time time_after(formats::Time start, double samples) const;
  /// In samples: by how much the stamps of pieces that join may be off.
  double tolerance() const;
  const Placed* last_starting_by(formats::Time time) const;
  const Clash* clash_within(formats::Time start, Index samples) const;
  std::optional<Cut> place(formats::Time start, Index samples) const;
  template <class T>
  void read_recorded(Index first, std::span<T> samples, formats::ReadBuffer& buffer) const;
  [[noreturn]] void refuse_overlap(const Pieces& one, const Pieces& other, formats::Time time,
                                   std::string_view how) const;

  std::string name_;
  double interval_ns_;
  bool salvages_;
  std::vector<Placed> pieces_;
  std::vector<Clash> clashes_;
};

}  // namespace lagwise::survey
