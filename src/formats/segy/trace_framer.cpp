#include "formats/segy/trace_framer.hpp"

#include <limits>

#include "core/fail.hpp"
#include "formats/segy/text_header.hpp"

namespace lagwise::formats::segy {

using Lengths = Framing::Lengths;

TraceFramer::TraceFramer(ByteInput& input, const Framing& framing, const DamagedEnd& damage)
    : input_(&input),
      damage_(&damage),
      framing_(framing),
      first_mark_(framing.mark_at(input, framing.first_offset)),
      offset_(framing.first_offset) {
  if (framing_.lengths != Lengths::fixed) return;
  // A program that changed the traces' length may have left the file's header as it was.
  const TraceSize stated = framing_.stated_size(input, offset_);
  const Index own_bytes = framing_.bytes(stated);
  const Index usual_bytes = framing_.bytes(framing_.usual);
  if (stated != framing_.usual && usual_bytes <= kLookAheadBytes && leads_to_header(stated) &&
      framing_.mark_at(input, offset_ + own_bytes) == first_mark_ &&
      (own_bytes < usual_bytes || !leads_to_header(framing_.usual))) {
    framing_.lengths = Lengths::chained;
  }
}

bool TraceFramer::has_one_size() const {
  return framing_.lengths == Lengths::fixed || framing_.lengths == Lengths::given;
}

void TraceFramer::assume_one_size(const TraceSize& size) {
  framing_.usual = size;
  framing_.lengths = Lengths::given;
}

// In a damaged file, neither the trailer nor the count can be trusted to mark the traces' end.
Index TraceFramer::data_bytes(Index offset, Index count) const {
  const Index trailer = damage_->salvages() ? 0 : framing_.trailer_bytes;
  return std::max<Index>(input_->available(offset, count + trailer) - trailer, 0);
}

bool TraceFramer::is_past_declared_traces(Index traces) const {
  return framing_.declared_traces && traces >= *framing_.declared_traces;
}

// Whether a trace of this size at the current offset ends where a header like its own starts.
bool TraceFramer::leads_to_header(const TraceSize& size) const {
  const HeaderMark here = framing_.mark_at(*input_, offset_);
  if (size.samples == 0 || framing_.bytes(size) > kLookAheadBytes) return false;
  const HeaderMark next = framing_.mark_at(*input_, offset_ + framing_.bytes(size));
  return next.resembles(here);
}

// A file's chain must end exactly where its data do. A pipe's end may be out of sight; its chain
// is then believed if it met only headers with one interval, which stray samples do not have.
bool TraceFramer::chain_holds() const {
  const bool is_pipe = !input_->size();
  const int interval = framing_.mark_at(*input_, offset_).interval_us;
  bool one_interval = true;
  Index offset = offset_;
  for (Index traces = traces_passed_; !is_past_declared_traces(traces); ++traces) {
    if (input_->available(offset + framing_.trailer_bytes, 1) == 0)
      return !framing_.declared_traces;
    if (is_pipe && offset - offset_ > kLookAheadBytes) return one_interval;
    const TraceSize size = framing_.stated_size(*input_, offset);
    const Index bytes = framing_.bytes(size);
    if (size.samples == 0) return false;
    if (is_pipe && bytes > kLookAheadBytes) {
      return one_interval && data_bytes(offset, kLookAheadBytes) == kLookAheadBytes;
    }
    if (data_bytes(offset, bytes) < bytes) return false;
    one_interval = one_interval && framing_.mark_at(*input_, offset).interval_us == interval;
    offset += bytes;
  }
  return framing_.open_ended_trailer || input_->available(offset + framing_.trailer_bytes, 1) == 0;
}

// The next header settles it, if it is evident in one place. That holds in a cut file too.
void TraceFramer::settle_lengths() {
  const TraceSize stated = framing_.stated_size(*input_, offset_);
  const bool by_own_size = leads_to_header(stated);
  const bool by_usual_size = leads_to_header(framing_.usual);
  bool is_chained = by_own_size && !by_usual_size;
  if (by_own_size && by_usual_size) {
    // The shorter step cannot have met a header inside the samples of the longer.
    is_chained = framing_.bytes(stated) < framing_.bytes(framing_.usual);
  } else if (!by_own_size && !by_usual_size) {
    // After headers that told the truth, a last trace is believed too.
    const HeaderMark mark = framing_.mark_at(*input_, offset_);
    const bool follows_true_headers =
        traces_passed_ > 0 && mark.is_complete() && mark.interval_us == first_mark_.interval_us;
    const Index usual_bytes = framing_.bytes(framing_.usual);
    is_chained = chain_holds() ||
                 (follows_true_headers && data_bytes(offset_, usual_bytes + 1) != usual_bytes &&
                  data_bytes(offset_, framing_.bytes(stated) + kTraceHeaderBytes) <
                      framing_.bytes(stated) + kTraceHeaderBytes);
  }
  framing_.lengths = is_chained ? Lengths::chained : Lengths::fixed;
}

TraceSize TraceFramer::expected_size() {
  if (has_one_size()) return framing_.usual;
  const TraceSize size = framing_.stated_size(*input_, offset_);
  if (framing_.lengths == Lengths::undecided && size != framing_.usual) settle_lengths();
  return has_one_size() ? framing_.usual : size;
}

// Where the real headers are blank, it is enough that a trace's worth is neither text nor zeros.
bool TraceFramer::is_header(Index offset) const {
  const HeaderMark mark = framing_.mark_at(*input_, offset);
  if (first_mark_.samples != 0) return mark.resembles(first_mark_);
  const Index count = std::min(framing_.bytes(framing_.usual), kTextHeaderBytes);
  const auto bytes = input_->peek(offset, count);
  return mark == first_mark_ && std::ssize(bytes) == count && !looks_like_text(bytes) &&
         std::ranges::count(bytes, std::byte{}) < count;
}

// Padding has no headers. Where the real ones are blank too, only the counts tell it from traces.
bool TraceFramer::has_salvaged_all() const {
  if (offset_ < next_header_ || is_header(offset_)) return false;
  if (first_mark_.samples != 0) return true;
  if (framing_.declared_traces) return is_past_declared_traces(traces_passed_);
  return input_->available(offset_ + framing_.trailer_bytes, 1) == 0;
}

// For a first trace that no header with a length follows.
bool TraceFramer::is_first_size_plausible(Index bytes) const {
  constexpr Index kFewBytes = 32;
  const Index next = offset_ + bytes;
  if (input_->available(next, 1) == 0) return true;
  if (first_mark_.samples != 0 && framing_.bytes(framing_.stated_size(*input_, offset_)) != bytes) {
    return false;
  }
  const auto rest = input_->peek(next, kTextHeaderBytes);
  const Index count = std::ssize(rest);
  if (count < kFewBytes || is_all_text(rest) || std::ranges::count(rest, rest.front()) == count) {
    return true;
  }
  // A header that is cut short is mostly zeros.
  if (count < kTraceHeaderBytes) return 2 * std::ranges::count(rest, std::byte{}) >= count;
  return framing_.mark_at(*input_, next) == first_mark_;
}

// A file that does not end where it should may have the wrong length or format in its header, or
// a hole in the middle. Salvage must not then pass misread samples for traces.
void TraceFramer::check_in_step(Index bytes) {
  constexpr Index kSearchBytes = 4 << 20;
  const Index next = offset_ + bytes;
  if (next <= next_header_ || framing_.mark_at(*input_, next).resembles(first_mark_)) return;
  bool is_in_step = true;
  if (const auto found = first_mark_.is_complete()
                             ? framing_.find_header(*input_, first_mark_,
                                                    {offset_ + 1, next + bytes + kSearchBytes})
                             : std::nullopt) {
    next_header_ = *found;
    is_in_step = (*found - offset_) % bytes == 0;
  } else if (framing_.lengths != Lengths::given && first_mark_.samples == 0) {
    is_in_step = framing_.mark_at(*input_, offset_) == first_mark_;
  }
  if (is_in_step && traces_passed_ == 0 && next_header_ == 0 &&
      framing_.lengths != Lengths::given) {
    is_in_step = is_first_size_plausible(bytes);
  }
  if (is_in_step) return;
  fail(ErrorCode::bad_data,
       "{} cannot be salvaged: its trace headers fall out of step in trace {}, as when bytes are "
       "lost in the middle. Copy the file again, or keep only its first {} bytes{}",
       input_->name(), traces_passed_ + 1, offset_, damage_->advice());
}

std::optional<TraceSize> TraceFramer::current() {
  if (data_bytes(offset_, 1) == 0) return std::nullopt;
  if (damage_->salvages() ? has_salvaged_all() : is_past_declared_traces(traces_passed_)) {
    return std::nullopt;
  }
  const TraceSize size = expected_size();
  const Index bytes = framing_.bytes(size);
  if (size.samples == 0 || data_bytes(offset_, bytes) < bytes) return std::nullopt;
  if (damage_->salvages()) check_in_step(bytes);
  return size;
}

Index TraceFramer::advance(const TraceSize& size, Index most) {
  const Index bytes = framing_.bytes(size);
  Index traces = 1;
  if (has_one_size() && !damage_->salvages()) {
    most = std::min(most, std::numeric_limits<Index>::max() / 2 / bytes);
    if (framing_.declared_traces) most = std::min(most, *framing_.declared_traces - traces_passed_);
    traces = data_bytes(offset_, most * bytes) / bytes;
  }
  offset_ += traces * bytes;
  traces_passed_ += traces;
  return traces;
}

/// Empty if the file ends as its header says.
std::string TraceFramer::fault_at_end() {
  const std::string& name = input_->name();
  const Index trailer = framing_.trailer_bytes;
  const Index rest = input_->available(offset_, trailer + 1);
  const Index declared = framing_.declared_traces.value_or(traces_passed_);
  const bool has_trailer = rest == trailer || framing_.open_ended_trailer;
  if (traces_passed_ > declared) {
    return fmt::format("{} has more than the {} traces that its header declares", name, declared);
  }
  if (traces_passed_ == declared && has_trailer && !is_header(offset_)) {
    if (!framing_.open_ended_trailer || input_->available(offset_ + kLookAheadBytes, 1) == 0) {
      return "";
    }
  }
  if (traces_passed_ == declared && rest < trailer && !is_header(offset_)) {
    return fmt::format("{} is cut short: its trailer is missing {} bytes", name, trailer - rest);
  }
  if (traces_passed_ == declared && (framing_.declared_traces || rest == trailer)) {
    return fmt::format("{} goes on after the {} traces that its header declares", name, declared);
  }
  const TraceSize size = expected_size();
  const Index bytes = framing_.bytes(size);
  const Index present = data_bytes(offset_, bytes);
  if (present < bytes) {
    return cut_short(*input_, traces_passed_, framing_.declared_traces, bytes, present);
  }
  if (size.samples > 0) return fmt::format("{} ends in bytes that are not traces", name);
  return fmt::format("{}: no header gives the length of trace {}", name, traces_passed_ + 1);
}

Bytes TraceFramer::finish() {
  const Index most = framing_.open_ended_trailer ? kLookAheadBytes : framing_.trailer_bytes;
  if (const std::string fault = fault_at_end(); !fault.empty()) {
    damage_->report(fault, *input_, traces_passed_, offset_);
    return {};
  }
  const auto trailer = input_->peek(offset_, most);
  return {trailer.begin(), trailer.end()};
}

// A size that fits shows nothing against lengths that are undecided, so those wait.
void TraceFramer::check_size() const {
  const std::optional<Index> size = input_->size();
  if (!size || damage_->salvages() || framing_.lengths == Lengths::chained) return;
  if (!has_one_size() && data_bytes(offset_, *size) % framing_.bytes(framing_.usual) == 0) return;
  TraceFramer ahead = *this;
  while (const std::optional<TraceSize> next = ahead.current()) ahead.advance(*next, *size);
  ahead.finish();
}

}  // namespace lagwise::formats::segy
