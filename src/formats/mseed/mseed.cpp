#include "formats/mseed/mseed.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/fail.hpp"
#include "formats/mseed/crc.hpp"
#include "formats/mseed/runs.hpp"
#include "formats/recorders/recorder_source.hpp"

namespace lagwise::formats {
namespace {

using namespace mseed;

constexpr Index kMostRuns = Index{1} << 21;

/// Shows a file from start to end, through a buffer that holds many records.
class Window {
 public:
  explicit Window(ByteInput& input) : input_(input) {}

  /// At least `count` bytes from the offset, or all that there are. Offsets must not go back.
  std::span<const std::byte> at(Index offset, Index count) {
    if (offset + count > end_ && !has_ended_) {
      const Index kept = std::max<Index>(end_ - offset, 0);
      const Index wanted = count + kStepBytes;
      const Index present = input_.available(offset, wanted);
      if (kept > 0) std::shift_left(bytes_.begin(), bytes_.end(), offset - begin_);
      input_.read_at(offset + kept, room_for(bytes_, present).subspan(kept));
      begin_ = offset;
      end_ = offset + present;
      has_ended_ = present < wanted;
    }
    return std::span(bytes_).subspan(offset - begin_, end_ - offset);
  }

 private:
  static constexpr Index kStepBytes = 256 << 10;

  ByteInput& input_;
  Bytes bytes_;
  Index begin_ = 0;
  Index end_ = 0;
  bool has_ended_ = false;
};

bool recognises(ByteInput& input) {
  constexpr Index kStep = 128;
  // Text can look like filler, so a record must follow it.
  constexpr Index kMostFillerBytes = 4 << 20;
  for (Index offset = 0; offset < kMostFillerBytes; offset += kStep) {
    const auto bytes = input.peek(offset, kStep);
    if (starts_record(bytes)) return true;
    if (!parse_record(bytes, offset > 0).problem.empty()) break;
  }
  return false;
}

/// What a channel's codes say: a station's number, and the sensor's kind or direction.
void read_codes(const std::string& name, TraceInfo& info) {
  const std::vector<std::string_view> codes = options::split(name, '.');
  if (codes.size() != 4) return;
  const std::string station(codes[1]);
  int point = 0;
  const char* end = station.data() + station.size();
  if (std::from_chars(station.data(), end, point).ptr == end) info.receiver.point = point;
  const std::string_view channel = codes[3];
  if (channel.size() != 3) return;
  info.code = channel[1] == 'D' ? kPressure : code_of_direction(channel[2]);
}

/// Every header is read when it is opened, since a channel's records may lie anywhere.
class MseedSource final : public RecorderSource {
 public:
  MseedSource(std::unique_ptr<ByteInput> input, const ReadOptions& options, const Warn& warn)
      : RecorderSource(kMseed, std::move(input), options, warn) {
    description_.is_continuous = true;
    input_->shrink();
    scan();
    index_.finish();
    // A slow channel of the node's health may come first.
    for (const Run& run : index_.runs()) {
      if (run.interval_us < 1e5) state_interval(run.interval_us);
    }
    for (const Run& run : index_.runs()) {
      state_interval(run.interval_us);
      count_traces(1, run.samples);
    }
  }

  TraceRun find(Index first, Index /*most*/) override {
    const Index all = std::ssize(index_.runs());
    if (first >= all) return {.first = all};
    return {first, 1, index_.runs()[first].samples};
  }

  void list(Index first, std::span<TraceInfo> infos) const override {
    for (TraceInfo& info : infos) {
      const Run& run = index_.runs()[first];
      info = {.channel = run.channel->number,
              .starts_record = first++ == 0,
              .start = run.start,
              .interval_us = interval_or(run.interval_us)};
      read_codes(run.channel->name, info);
    }
  }

  void read(const TraceRun& run, const TraceRows& rows, ReadBuffer& buffer) const override {
    list(run.first, rows.infos.first(run.traces));
    for (Index row = 0; row < run.traces; ++row) {
      rows.headers[row] = {};
      std::visit(
          [&](auto samples) {
            read_stretch({run.first + row, 1, run.samples}, 0,
                         samples.subspan(row * run.samples, run.samples), buffer);
          },
          rows.samples);
    }
  }

  void read_stretch(const TraceRun& trace, Index first_sample, const Samples& samples,
                    ReadBuffer& buffer) const override {
    std::visit(
        [&](auto values) { decode(index_.runs()[trace.first], first_sample, values, buffer); },
        samples);
  }

  std::string receiver_name(Index trace) const override {
    const Run& run = index_.runs()[trace];
    const double used_us = interval_or(run.interval_us);
    if (run.is_confirmed && std::abs(used_us - run.interval_us) * run.samples > 0.1 * used_us) {
      fail(
          ErrorCode::bad_data,
          "{}: the times of the records of {} bear out its sample interval of {:.10g} us, so shots "
          "cannot be cut at {:.10g} us; leave out `interval`",
          description_.name, run.channel->name, run.interval_us, used_us);
    }
    return run.channel->name;
  }

 private:
  /// What was passed over, for one warning.
  struct Omitted {
    Index count = 0;
    std::string first;
  };

  bool is_signal(const Record& record) const {
    return record.samples > 0 && interval_or(record.interval_us) > 0;
  }

  void scan() {
    Window window(*input_);
    Omitted damaged;
    Omitted untimed;
    bool follows_filler = false;
    for (Index offset = 0; !window.at(offset, kHeaderReach).empty();) {
      Record record = sound_record_at(window, offset, follows_filler);
      follows_filler = record.problem.empty() && record.version == 0;
      if (!record.problem.empty()) {
        const std::string problem =
            fmt::format("the record at offset {} {}", offset, record.problem);
        if (!damaged_end_.salvages()) {
          fail(ErrorCode::bad_data, "{}: {}; pass `{}` to take the sound records",
               description_.name, problem, salvage_option_);
        }
        if (damaged.count == 0) damaged.first = problem;
        record.bytes = bytes_to_next_record(window, offset, record);
        damaged.count += record.bytes;
        index_.break_extents();
      } else if (is_signal(record)) {
        add(record, offset);
      } else if ((record.holds_text || record.samples > 0) && untimed.count++ == 0) {
        untimed.first = channel_name(record);
      }
      offset += record.bytes;
    }
    if (damaged.count > 0 && index_.runs().empty()) {
      fail(ErrorCode::bad_data, "{}: {}, and no record is sound", description_.name, damaged.first);
    }
    if (damaged.count > 0) {
      warn_(fmt::format("{}: {}; took the sound records, and left {} bytes in all",
                        description_.name, damaged.first, damaged.count));
    }
    if (untimed.count > 0) {
      warn_(
          fmt::format("{}: left out {} record(s) with text or with no sample rate, the first of {}",
                      description_.name, untimed.count, untimed.first));
    }
  }

  /// Steim's frames are checked when they are needed, unless damage is to be left out.
  Record sound_record_at(Window& window, Index offset, bool follows_filler) {
    std::span<const std::byte> bytes = window.at(offset, kHeaderReach);
    Record record = parse_record(bytes, follows_filler);
    if (record.bytes > kHeaderReach / 2) {
      bytes = window.at(offset, record.bytes + kHeaderReach);
      record = parse_record(bytes, follows_filler);
    }
    if (record.bytes > std::ssize(bytes)) {
      return {.problem =
                  fmt::format("is cut short after {} of its {} bytes", bytes.size(), record.bytes)};
    }
    if (record.version == 2 && record.problem.empty() && hides_record(bytes, record.bytes)) {
      return {.problem = fmt::format("has another within its {} bytes", record.bytes)};
    }
    bytes = bytes.first(record.bytes);
    if (record.version == 3 && !has_right_crc(bytes)) record.problem = "fails its CRC check";
    if (damaged_end_.salvages() && record.problem.empty() && record.samples > 0) {
      record.problem = decode_record(record, bytes, 0, std::span<float>(), steim_room_);
    }
    return record;
  }

  /// A length that is too great spans whole records. One that was cut short is followed by no
  /// header, which stops the reading anyway unless damage is to be left out.
  bool hides_record(std::span<const std::byte> bytes, Index length) const {
    const auto after = bytes.subspan(length);
    const bool may_be_cut = damaged_end_.salvages() && !starts_record(after);
    for (Index at = may_be_cut ? 1 : 128; at < length; at += may_be_cut ? 1 : at) {
      if (starts_record(bytes.subspan(at))) return true;
    }
    return false;
  }

  /// A record that was cut short has the next within its stated length. Looking for it would take
  /// quadratic time if records could be long.
  static Index bytes_to_next_record(Window& window, Index offset, const Record& damaged) {
    constexpr Index kMostSearchedBytes = 16 << 10;
    for (Index next = offset + std::max<Index>(damaged.bytes - kMostSearchedBytes, 1);; ++next) {
      const auto bytes = window.at(next, kHeaderReach);
      if (bytes.empty() || starts_record(bytes)) return next - offset;
    }
  }

  void add(Record record, Index offset) {
    if (index_.runs().empty()) {
      description_.sample_format = encoding_name(record);
      description_.byte_order = record.order;
      description_.text = fmt::format("miniSEED {}", record.version);
    }
    description_.float64 |= encoding_name(record) == "ieee64";
    if (record.interval_us == 0) record.interval_us = interval_or(0);
    index_.add(record, offset);
    check_limit(std::ssize(index_.runs()), kMostRuns, "gapless runs of records");
  }

  template <class T>
  void decode(const Run& run, Index first, std::span<T> values, ReadBuffer& buffer) const {
    std::vector<std::int32_t> room;
    auto extent = std::ranges::upper_bound(run.extents, first, {}, &Extent::first_sample) - 1;
    for (; !values.empty() && extent != run.extents.end(); ++extent) {
      const auto bytes = input_->read(extent->offset, extent->bytes, buffer);
      Index sample = extent->first_sample;
      Record record{.version = 2};
      for (Index at = 0; !values.empty() && at < extent->bytes; at += record.bytes) {
        record = parse_record(bytes.subspan(at), record.version == 0);
        if (!record.problem.empty() || at + record.bytes > extent->bytes || sample > first) break;
        if (!is_signal(record) || record.identifier != run.channel->identifier) continue;
        const Index skipped = first - sample;
        sample += record.samples;
        if (sample <= first) continue;
        const Index count = std::min(sample - first, std::ssize(values));
        const std::string_view problem = decode_record(record, bytes.subspan(at, record.bytes),
                                                       skipped, values.first(count), room);
        if (!problem.empty()) {
          fail(ErrorCode::bad_data,
               "{}: the record of {} at offset {} {}; pass `{}` to take the sound records",
               description_.name, run.channel->name, extent->offset + at, problem, salvage_option_);
        }
        first += count;
        values = values.subspan(count);
      }
    }
    if (!values.empty())
      fail(ErrorCode::bad_data, "{} changed while it was read", description_.name);
  }

  RunIndex index_;
  std::vector<std::int32_t> steim_room_;
};

}  // namespace

const Format kMseed{.name = "mseed",
                    .title = "miniSEED",
                    .extensions = ".mseed|.miniseed|.ms|.msd|.mseed2|.mseed3",
                    .recognises = recognises,
                    .open = open_as<MseedSource>};

}  // namespace lagwise::formats
