#pragma once

#include <string>

#include "formats/format.hpp"

namespace lagwise::formats {

/// What becomes of a file whose end is not where its headers say: an error that names `salvage`,
/// or with that option a warning that says what was left.
class DamagedEnd {
 public:
  /// `advice` closes the error, as in "; if its headers are wrong, pass `samples`".
  DamagedEnd(const ReadOptions& options, Warn warn, std::string advice = "");

  bool salvages() const { return salvages_; }
  const std::string& advice() const { return advice_; }

  /// The `fault` comes after `whole` traces, which end at `offset`.
  void report(const std::string& fault, ByteInput& input, Index whole, Index offset) const;

 private:
  bool salvages_;
  std::string prefix_;
  Warn warn_;
  std::string advice_;
};

/// "a.sgy is cut short: trace 3 of 5 is missing 100 bytes of its 640"
std::string cut_short(const ByteInput& input, Index whole, std::optional<Index> declared,
                      Index wanted, Index present);

}  // namespace lagwise::formats
