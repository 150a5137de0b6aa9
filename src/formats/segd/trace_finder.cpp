#include "formats/segd/trace_finder.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <limits>
#include <utility>

namespace lagwise::formats::segd {
namespace {

constexpr Index kLabelBytes = 128;

}  // namespace

bool starts_label(ByteInput& input, Index offset) {
  const Fields label(input.peek(offset, kLabelBytes));
  return label.text(5, 2) == "SD" && label.text(8, 1) == "." &&
         (label.text(10, 6) == "RECORD" || label.text(10, 6) == "FIXREC" ||
          starts_record(input, offset + kLabelBytes));
}

std::optional<TraceGroup> TraceFinder::next() {
  while (!group_.record || traces_ == group_.record->first_trace + group_.record->traces) {
    if (group_.record) leave_record();
    if (!enter_record()) return std::nullopt;
  }
  const Record& record = *group_.record;
  if (input_.available(position_, TraceHeader::kBytes) < TraceHeader::kBytes) {
    refuse_trace("is missing, for the file ends there");
  }
  const TraceHeader header = header_at(position_);
  const ChannelSet* set = header.set();
  if (set == nullptr) refuse_trace("has a header that names none of the record's channel sets");
  const Index place = set - record.sets.data();
  if (remaining_[place] == 0) {
    refuse_trace(fmt::format("is one more than the {} of its channel set", set->channels));
  }

  group_ = {group_.record, traces_, 1, position_, header.bytes(), header.samples()};
  if (group_.samples == 0) {
    if (samples_[place] == 0) samples_[place] = unstated_samples(*set, group_.header_bytes);
    group_.samples = samples_[place];
  }
  if (group_.samples < 1 || group_.samples > kMostSamples) {
    refuse_trace(fmt::format("has {} samples, but a trace must have from 1 to {}", group_.samples,
                             kMostSamples));
  }
  samples_[place] = group_.samples;
  group_.stride = group_.header_bytes + record.stored.bytes_of(group_.samples);
  if (const Index present = input_.available(position_, group_.stride); present < group_.stride) {
    refuse_trace(fmt::format("is cut short after {} of its {} bytes", present, group_.stride));
  }

  const Index all = set->channels;
  if (skips_ && all > 2 && remaining_[place] == all &&
      input_.available(position_, std::numeric_limits<Index>::max()) / group_.stride >= all &&
      continues(group_, set, position_ + group_.stride) &&
      continues(group_, set, position_ + (all - 1) * group_.stride)) {
    group_.traces = all;
    group_.assumed_set = set;
  }
  remaining_[place] -= group_.traces;
  traces_ += group_.traces;
  position_ += group_.traces * group_.stride;
  return group_;
}

bool TraceFinder::enter_record() {
  const bool has_label = pass_label();
  if (input_.available(position_, 1) == 0) return false;
  if (position_ > 0 && !has_label && !starts_record(input_, position_)) {
    throw Damage(
        fmt::format("what follows the last record, at offset {}, is no SEG-D record", position_));
  }
  Record record = read_record(input_, position_);
  record.first_trace = traces_;
  position_ = record.traces_offset;
  remaining_.clear();
  for (const ChannelSet& set : record.sets) remaining_.push_back(set.channels);
  samples_.assign(remaining_.size(), 0);
  group_ = {std::make_shared<const Record>(std::move(record))};
  return true;
}

void TraceFinder::leave_record() {
  const TraceGroup last = std::exchange(group_, {});
  const Record& record = *last.record;
  const auto refuse = [&](std::string_view problem) {
    throw Damage(
        fmt::format("field record {} {}, at offset {}", record.number, problem, position_));
  };
  const auto pass_trailer = [&](Index blocks) {
    if (input_.available(position_, blocks * kBlockBytes) < blocks * kBlockBytes) {
      refuse("is cut short in its trailer");
    }
    position_ += blocks * kBlockBytes;
  };
  if (input_.available(position_ - 1, 1) == 0) refuse("ends before its stated first trace");
  if (starts_record(input_, position_)) {
    if (record.trailer_blocks > 0) refuse("has the next record where its trailer should be");
    return;
  }
  if (continues(last, nullptr, position_)) refuse("has more traces than its channel sets count");
  pass_trailer(record.trailer_blocks);
  // In revision 3 each part of a trailer has a block that describes it, and may be added later.
  while (record.revision >= 3 && !starts_record(input_, position_)) {
    const Fields block(input_.peek(position_, kBlockBytes));
    if (block.byte(32) != 0x70) break;
    pass_trailer(1 + block.number(5, 4));
  }
  pass_padding(record.offset + record.bytes);
  pass_padding(detail::round_up(position_, block_bytes_));
}

bool TraceFinder::pass_label() {
  if (!starts_label(input_, position_)) return false;
  const Fields label(input_.peek(position_, kLabelBytes));
  if (label.size() < kLabelBytes) {
    throw Damage(
        fmt::format("the file ends within the storage unit label at offset {}", position_));
  }
  block_bytes_ = 1;
  if (label.text(10, 6) == "FIXREC") {
    const std::string digits = printable(label.text(20, 10));
    std::from_chars(digits.data(), digits.data() + digits.size(), block_bytes_);
    block_bytes_ = std::max<Index>(block_bytes_, 1);
  }
  position_ += kLabelBytes;
  pass_padding(detail::round_up(position_, block_bytes_));
  return true;
}

// Padding repeats one byte. Anything else may be data, which a wrong size must not hide.
void TraceFinder::pass_padding(Index end) {
  if (end <= position_ || starts_record(input_, position_)) return;
  constexpr Index kStep = 64 << 10;
  const auto filler = static_cast<std::byte>(Fields(input_.peek(position_, 1)).byte(1));
  for (Index at = position_; at < end; at += kStep) {
    const auto bytes = input_.peek(at, std::min(kStep, end - at));
    if (std::ranges::count(bytes, filler) < std::ssize(bytes)) return;
    if (std::ssize(bytes) < kStep) end = at + std::ssize(bytes);
  }
  position_ = end;
}

TraceHeader TraceFinder::header_at(Index offset) {
  return {*group_.record, input_.peek(offset, TraceHeader::kLeadingBytes)};
}

// Whether a trace like the group's is at the offset. A null `set` stands for any.
bool TraceFinder::continues(const TraceGroup& group, const ChannelSet* set, Index offset) {
  const TraceHeader header(*group.record, input_.peek(offset, TraceHeader::kLeadingBytes));
  return header.set() != nullptr && (set == nullptr || header.set() == set) &&
         header.bytes() == group.header_bytes &&
         (header.samples() == group.samples || (set != nullptr && header.samples() == 0) ||
          header.extensions() == 0);
}

// Makers differ on whether a set's end time has a sample, so what follows the trace decides.
Index TraceFinder::unstated_samples(const ChannelSet& set, Index header_bytes) {
  if (set.samples > 0) return set.samples;
  if (set.interval_us == 0) refuse_trace("has no stated length, and its set no interval");
  const Record& record = *group_.record;
  const Index steps = std::llround(set.length_us / set.interval_us);
  const bool is_last = traces_ + 1 == record.first_trace + record.traces;
  const Index file_number = Fields(input_.peek(position_, 2)).number(1, 2);
  const auto fits = [&](Index samples) {
    const Index end = position_ + header_bytes + record.stored.bytes_of(samples);
    if (!is_last) {
      return header_at(end).set() != nullptr &&
             Fields(input_.peek(end, 2)).number(1, 2) == file_number;
    }
    const Index next = end + record.trailer_blocks * kBlockBytes;
    return input_.available(next - 1, 2) == 1 || starts_record(input_, next);
  };
  if (steps < 1 || fits(steps)) return steps;
  if (fits(steps + 1)) return steps + 1;
  refuse_trace(fmt::format("has no stated length, and ends after neither {} samples nor {}", steps,
                           steps + 1));
}

void TraceFinder::refuse_trace(const std::string& problem) const {
  const Record& record = *group_.record;
  throw Damage(fmt::format("trace {} of the {} in field record {}, at offset {}, {}",
                           traces_ - record.first_trace + 1, record.traces, record.number,
                           position_, problem));
}

}  // namespace lagwise::formats::segd
