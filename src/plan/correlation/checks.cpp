#include "plan/correlation/checks.hpp"

#include "core/fail.hpp"

namespace lagwise::detail {
namespace {

constexpr Index kLongest = Index{1} << 36;

void check_length(const char* what, Index length) {
  if (length < 1) {
    fail(ErrorCode::invalid_argument, "expected {} of at least 1 sample, but got {}", what, length);
  }
  if (length > kLongest) {
    fail(ErrorCode::limit_exceeded, "{} of {} samples is past the limit of 2^36", what, length);
  }
}

}  // namespace

void check_correlation(Index samples, Index taps, const CorrelatorOptions& options) {
  check_length("a trace", samples);
  check_length("a filter", taps);
  const Lags& lags = options.lags;
  if (lags.window == Lags::Window::given && lags.first > lags.last) {
    fail(ErrorCode::invalid_argument,
         "the lags {} to {} run backwards; give the first and the last, both included", lags.first,
         lags.last);
  }
  if (lags.window != Lags::Window::given && (lags.first != 0 || lags.last != -1)) {
    fail(ErrorCode::invalid_argument,
         "the lags {} to {} were set on a named window, which would ignore them; assign the whole "
         "window, as in options.lags = {{first, last}}",
         lags.first, lags.last);
  }
  if (lags.first < -kLongest || lags.last > kLongest) {
    fail(ErrorCode::limit_exceeded, "the lags {} to {} are past the limit of 2^36 on either side",
         lags.first, lags.last);
  }
  if (lags.window == Lags::Window::valid && taps > samples) {
    fail(ErrorCode::shape_mismatch,
         "a filter of {} samples has no valid lag on a trace of {}; the two are never swapped, so "
         "pass the longer as the trace or name the lags",
         taps, samples);
  }
  if (options.traces_per_filter < 1 || options.longest_transform < 0) {
    fail(ErrorCode::invalid_argument,
         "expected traces_per_filter >= 1 and longest_transform >= 0, but got {} and {}",
         options.traces_per_filter, options.longest_transform);
  }
}

void check_table(bool is_complex, Scale scale, const char* item) {
  if (is_complex) {
    fail(ErrorCode::invalid_argument,
         "a connection table takes real signals; for complex ones, use a bank and add its results");
  }
  if (scale != Scale::coefficient) return;
  fail(ErrorCode::invalid_argument,
       "Scale::coefficient needs one {} and one filter for each result, but a connection table "
       "sums several; use Scale::norm, or a bank",
       item);
}

}  // namespace lagwise::detail
