// The sum of a group's records, each of which was correlated with its own filter.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "survey/flat.hpp"
#include "survey/trace_batch.hpp"

namespace lagwise::steps {

template <class T>
class RecordSum {
 public:
  using Batch = survey::TraceBatch<T>;
  using Health = survey::Health;

  /// For records that no stack has seen, before they are correlated. Vibrators cannot be separated
  /// at a receiver that failed in any sweep. The headers are those of the record that `leads`.
  void take_input(Batch& batch, bool leads) {
    if (headers_.traces() == 0) {
      headers_.reset(batch.traces(), 0);
      for (Index row = 0; row < batch.traces(); ++row) headers_.health(row) = Health::missing;
      health_.assign(batch.traces(), Health::live);
    }
    for (Index row = 0; row < batch.traces(); ++row) {
      const Health own = batch.health(row);
      if (own != Health::missing && (leads || headers_.health(row) == Health::missing)) {
        headers_.describe_like(row, batch, row);
      }
      const std::span<T> trace = batch.trace(row);
      if (own == Health::not_finite) {
        health_[row] = own;
      } else if (own != Health::live || survey::is_flat(trace)) {
        if (health_[row] == Health::live) health_[row] = Health::dead;
      }
    }
  }

  /// With `by_share`, each row is first multiplied by its share of the stack.
  void add(Batch& batch, double gain, bool by_share) {
    totals_.resize(batch.values().size());
    double* total = totals_.data();
    for (Index row = 0; row < batch.traces(); ++row) {
      const double factor = by_share ? gain * batch.share(row) : gain;
      for (const T value : batch.trace(row)) *total++ += factor * value;
    }
  }

  void put_into(Batch& batch) {
    std::ranges::copy(totals_, batch.values().begin());
    for (Index row = 0; row < headers_.traces(); ++row) {
      batch.describe_like(row, headers_, row);
      batch.health(row) = health_[row];
      if (health_[row] == Health::dead && !batch.info(row).is_auxiliary()) {
        batch.info(row).code = static_cast<int>(formats::Role::dead);
      }
    }
  }

 private:
  std::vector<double> totals_;
  Batch headers_;
  std::vector<Health> health_;
};

}  // namespace lagwise::steps
