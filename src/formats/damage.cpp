#include "formats/damage.hpp"

#include <limits>
#include <utility>

#include "core/fail.hpp"

namespace lagwise::formats {

DamagedEnd::DamagedEnd(const ReadOptions& options, Warn warn, std::string advice)
    : salvages_(options.settings.has(kSalvage)),
      prefix_(options.prefix),
      warn_(std::move(warn)),
      advice_(std::move(advice)) {}

void DamagedEnd::report(const std::string& fault, ByteInput& input, Index whole,
                        Index offset) const {
  if (whole == 0) fail(ErrorCode::bad_data, "{}. Copy the file again{}", fault, advice_);
  if (!salvages_) {
    fail(ErrorCode::bad_data,
         "{}. Copy the file again, or pass `{}salvage` to take its whole traces{}", fault, prefix_,
         advice_);
  }
  const Index left = input.available(offset, std::numeric_limits<Index>::max());
  warn_(fmt::format("{}. Salvaged {} whole trace{}, and left {} byte{}", fault, whole,
                    whole == 1 ? "" : "s", left, left == 1 ? "" : "s"));
}

std::string cut_short(const ByteInput& input, Index whole, std::optional<Index> declared,
                      Index wanted, Index present) {
  return fmt::format("{} is cut short: trace {}{} is missing {} bytes of its {}", input.name(),
                     whole + 1, declared ? fmt::format(" of {}", *declared) : "", wanted - present,
                     wanted);
}

}  // namespace lagwise::formats
