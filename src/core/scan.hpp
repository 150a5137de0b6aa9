// What the planner asks of a back end to turn the lengths of rows into their offsets.
#pragma once

#include <cstdint>

#include "lagwise/shape.hpp"

namespace lagwise::detail {

struct ScanReport {
  Index total = 0;
  /// The rows from the first negative count to the end, or 0 if there is none.
  Index rows_from_negative = 0;
};

/// Starts as zeros.
struct ScanWorkspace {
  static constexpr int kParts = 1024;

  ScanReport report;
  Index part_sums[kParts] = {};
};

/// offsets[i] is the sum of the counts before i, for i from 0 to `rows`. Pointers are in the back
/// end's own memory.
struct Scan {
  /// Sums stop here, so absurd counts cannot overflow.
  static constexpr Index kCeiling = Index{1} << 61;

  const void* counts = nullptr;
  Index count_bytes = 0;  // 4 or 8
  Index rows = 0;
  Index* offsets = nullptr;
  ScanWorkspace* workspace = nullptr;

  LAGWISE_HOST_DEVICE Index count(Index row) const {
    return count_bytes == 4 ? static_cast<const std::int32_t*>(counts)[row]
                            : static_cast<const Index*>(counts)[row];
  }

  LAGWISE_HOST_DEVICE static Index add(Index sum, Index count) {
    if (count < 0) return sum;
    return count < kCeiling - sum ? sum + count : kCeiling;
  }
};

inline void scan_on_host(const Scan& scan) {
  ScanReport& report = scan.workspace->report;
  for (Index row = 0; row < scan.rows; ++row) {
    const Index count = scan.count(row);
    if (count < 0 && report.rows_from_negative == 0) report.rows_from_negative = scan.rows - row;
    scan.offsets[row] = report.total;
    report.total = Scan::add(report.total, count);
  }
  scan.offsets[scan.rows] = report.total;
}

}  // namespace lagwise::detail
