// What `info` tells of files.
#pragma once

#include <limits>
#include <map>
#include <optional>

#include "survey/findings.hpp"
#include "survey/inputs.hpp"
#include "survey/observer.hpp"

namespace lagwise::job {

/// The least and the greatest of some values.
template <class T>
struct Extremes {
  void add(T value) { merge({value, value}); }
  void merge(const Extremes& other) {
    least = std::min(least, other.least);
    most = std::max(most, other.most);
  }
  bool is_empty() const { return most < least; }

  T least = std::numeric_limits<T>::max();
  T most = std::numeric_limits<T>::lowest();
};

/// The sums and extremes leave out samples that are not finite.
struct Statistics {
  void merge(const Statistics& later);
  Index finite_samples() const { return samples - non_finite_samples; }

  Index traces = 0;
  Index samples = 0;
  Extremes<Index> lengths;
  /// Runs of traces under one field record number, unless the format states its records.
  Index records = 0;
  Extremes<Index> record_numbers;
  Extremes<Index> traces_in_record;
  Extremes<Index> channel_numbers;
  /// The traces of each trace identification code.
  std::map<int, Index> codes;
  /// From the first sample to the last, in nanoseconds since 1970.
  Extremes<Index> times;

  Index auxiliary = 0;
  Index correlated = 0;
  Index non_finite_samples = 0;
  survey::Tally dead{{"dead"}};
  survey::Tally not_finite{survey::kNotFinite};
  double sum = 0;
  double sum_of_squares = 0;
  Extremes<double> values;
};

/// Where a file stands among several.
struct FilePlace {
  std::string label(Index position) const {
    return std::to_string(position - traces_before + 1) + suffix;
  }

  Index traces_before = 0;
  /// What messages put after its traces' numbers: " of a.sgy".
  std::string suffix;
};

/// Reads the whole file in float64. The result does not depend on `threads`; 0 takes all.
Statistics measure(formats::Source& file, const FilePlace& place, int threads,
                   const std::function<void(const JobProgress&)>& progress,
                   survey::Observer* observer);

}  // namespace lagwise::job
