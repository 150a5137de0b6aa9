#include "formats/segd/segd.hpp"

#include <algorithm>
#include <deque>
#include <exception>
#include <limits>
#include <mutex>

#include "core/fail.hpp"
#include "formats/recorders/recorder_source.hpp"
#include "formats/segd/trace_finder.hpp"
#include "formats/segd/vendors.hpp"

namespace lagwise::formats {
namespace {

using namespace segd;

/// Of channel sets and changes of length together.
constexpr Index kMostEntries = Index{1} << 22;

/// A file is indexed when it is opened, at a few looks for each channel set. A pipe is followed
/// trace by trace, as far as is asked.
class SegdSource final : public RecorderSource {
 public:
  SegdSource(std::unique_ptr<ByteInput> input, const ReadOptions& options, const Warn& warn)
      : RecorderSource(kSegd, std::move(input), options, warn),
        finder_(*input_, !description_.is_pipe && !damaged_end_.salvages()) {
    find_until(description_.is_pipe ? 2 : std::numeric_limits<Index>::max());
    if (failure_ && (!description_.is_pipe || groups_.empty())) std::rethrow_exception(failure_);
    if (!groups_.empty()) describe_traces(options.path);
    input_->shrink();
  }

  TraceRun find(Index first, Index most) override {
    find_until(first + 1);
    if (first >= found_) {
      if (failure_) std::rethrow_exception(failure_);
      return {.first = found_};
    }
    while (found_ - first < most && first >= groups_.back().first && find_more()) {
    }
    const TraceGroup group = group_of(first);
    return {first, std::min(most, group.end() - first), group.samples};
  }

  void list(Index first, std::span<TraceInfo> infos) const override {
    ReadBuffer buffer;
    TraceGroup group;
    for (Index i = 0; i < std::ssize(infos); ++i) {
      if (first + i >= group.end()) group = group_of(first + i);
      infos[i] = info_of(group, first + i, read_header(group, first + i, buffer));
    }
  }

  void read(const TraceRun& run, const TraceRows& rows, ReadBuffer& buffer) const override {
    for (Index row = 0; row < run.traces;) {
      const TraceGroup group = group_of(run.first + row);
      const Index end = std::min(run.traces, group.end() - run.first);
      auto bytes =
          input_->read(group.offset_of(run.first + row), (end - row) * group.stride, buffer);
      for (; row < end; ++row, bytes = bytes.subspan(group.stride)) {
        const TraceHeader header(*group.record, bytes.first(group.header_bytes));
        rows.infos[row] = info_of(group, run.first + row, header);
        rows.headers[row] = {};
        std::visit(
            [&](auto samples) {
              group.record->stored.decode(bytes.data() + group.header_bytes, header.set()->factor,
                                          samples.subspan(row * run.samples, run.samples));
            },
            rows.samples);
      }
    }
  }

  void read_stretch(const TraceRun& trace, Index first_sample, const Samples& samples,
                    ReadBuffer& buffer) const override {
    const TraceGroup group = group_of(trace.first);
    const PackedSamples& stored = group.record->stored;
    if (first_sample % stored.group() != 0) {
      return Source::read_stretch(trace, first_sample, samples, buffer);
    }
    const double factor =
        set_of(group, trace.first, read_header(group, trace.first, buffer)).factor;
    const Index offset =
        group.offset_of(trace.first) + group.header_bytes + stored.bytes_of(first_sample);
    std::visit(
        [&](auto values) {
          const auto bytes = input_->read(offset, stored.bytes_of(std::ssize(values)), buffer);
          stored.decode(bytes.data(), factor, values);
        },
        samples);
  }

  std::string receiver_name(Index trace) const override {
    ReadBuffer buffer;
    const TraceGroup group = group_of(trace);
    const Record& record = *group.record;
    if (record.has_relative_times) {
      fail(ErrorCode::bad_data,
           "field record {} of {} says that its times are relative, so `shots` cannot be cut from "
           "it; export it with GPS times",
           record.number, description_.name);
    }
    const TraceHeader header = read_header(group, trace, buffer);
    const TraceInfo info = info_of(group, trace, header);
    const int code = info.is_dead() ? sensor_code(header) : info.code;
    std::string name = fmt::format("line {:10.2f} point {:10.2f} index {:3} {} code {:2}",
                                   info.receiver.line, info.receiver.point, info.receiver.index,
                                   sensor_name(record, header, info.receiver.has_number()), code);
    if (record.vendor == Vendor::smartsolo) return name;
    // Only their places in the record tell these apart.
    if (!info.receiver.has_number() && !description_.is_continuous) {
      return fmt::format("{} channel {:6}", name, info.channel);
    }
    if (code < kPressure) name += fmt::format(" set {}", header.set()->key & 0xFFFF);
    return name;
  }

  void release(Index end) override {
    if (!description_.is_pipe || end >= found_ + 1 || groups_.empty()) return;
    const std::scoped_lock lock(mutex_);
    while (groups_.size() > 1 && groups_.front().end() <= end) groups_.pop_front();
    if (end >= groups_.front().first) input_->release(groups_.front().offset_of(end));
  }

 private:
  void find_until(Index end) {
    while (found_ < end && find_more()) {
    }
  }

  /// Damage is kept until its own trace is asked for.
  bool find_more() {
    if (has_ended_) return false;
    try {
      try {
        if (std::optional<TraceGroup> group = finder_.next()) {
          add(std::move(*group));
          return true;
        }
      } catch (const Damage& damage) {
        stop_at(finder_.position(), damage.what(), found_);
      }
    } catch (const Error&) {
      failure_ = std::current_exception();
    }
    has_ended_ = true;
    return false;
  }

  void add(TraceGroup group) {
    const std::scoped_lock lock(mutex_);
    TraceGroup* last = groups_.empty() ? nullptr : &groups_.back();
    const bool is_same_record = last != nullptr && last->record == group.record;
    found_ = group.end();
    if (is_same_record && last->assumed_set == nullptr && group.assumed_set == nullptr &&
        last->samples == group.samples && last->stride == group.stride) {
      last->traces += group.traces;
      return;
    }
    entries_ += 1 + (is_same_record ? 0 : std::ssize(group.record->sets));
    groups_.push_back(std::move(group));
    if (!description_.is_pipe) check_limit(entries_, kMostEntries, "channel sets");
  }

  void describe_traces(const std::string& path) {
    const Record& record = *groups_.front().record;
    description_.sample_format = record.stored.name;
    description_.byte_order = record.stored.encoding.order;
    description_.sweep = record.sweep;
    description_.text = describe(record);
    named_code_ = code_in_file_name(record, path);
    description_.is_continuous = record.gather == Gather::continuous || has_timed_pieces();
    // Auxiliary channels come first, and may be sampled at another rate than the data.
    for (const ChannelSet& set : record.sets) {
      if (set.code == code_of(Role::seismic)) state_interval(set.interval_us);
    }
    state_interval(record.sets.front().interval_us);
    for (const TraceGroup& group : groups_) {
      count_traces(group.traces, group.samples);
      description_.float64 |= group.record->stored.is_float64();
      description_.correlated |= group.record->correlated.value_or(false);
      if (group.record->sweep != description_.sweep) description_.sweep = {};
    }
    description_.samples = data_samples().value_or(description_.samples);
    if (description_.is_pipe) {
      description_.traces = description_.likely_traces = std::nullopt;
      description_.one_length = false;
    }
  }

  /// Of the first record's first trace that is not auxiliary.
  std::optional<Index> data_samples() {
    constexpr Index kMostAuxiliary = 1000;
    const Index end = std::min(groups_.front().record->traces, kMostAuxiliary);
    for (Index trace = 0; trace < end; ++trace) {
      find_until(trace + 1);
      if (trace >= found_) break;
      TraceInfo info;
      list(trace, {&info, 1});
      if (!info.is_auxiliary()) return group_of(trace).samples;
    }
    return std::nullopt;
  }

  /// Revision 3 has no word for a node's record. It names no source, and its traces have times of
  /// their own and one receiver.
  bool has_timed_pieces() const {
    ReadBuffer buffer;
    const TraceGroup& group = groups_.front();
    if (!read_header(group, 0, buffer).stamp()) return false;
    std::vector<TraceInfo> infos(std::min<Index>(found_, 2));
    list(0, infos);
    const Station& receiver = infos.front().receiver;
    const bool has_one_receiver =
        receiver == infos.back().receiver &&
        (receiver.has_number() || infos.front().start != infos.back().start);
    return !infos.front().source.has_number() &&
           (group.record->is_extended_recording || has_one_receiver);
  }

  TraceGroup group_of(Index trace) const {
    const std::scoped_lock lock(mutex_);
    return *std::ranges::upper_bound(groups_, trace, {}, &TraceGroup::end);
  }

  TraceHeader read_header(const TraceGroup& group, Index trace, ReadBuffer& buffer) const {
    return {*group.record, input_->read(group.offset_of(trace), group.header_bytes, buffer)};
  }

  /// Checks a header that the finder may have skipped.
  const ChannelSet& set_of(const TraceGroup& group, Index trace, const TraceHeader& header) const {
    const ChannelSet* set = header.set();
    if (set != nullptr && (group.assumed_set == nullptr || set == group.assumed_set) &&
        header.has_layout(group.header_bytes, group.samples)) {
      return *set;
    }
    fail(ErrorCode::bad_data,
         "{}: trace {} of the {} in field record {}, at offset {}, has a header that does not fit "
         "its channel set; pass `{}` to take the whole traces before that",
         description_.name, trace - group.record->first_trace + 1, group.record->traces,
         group.record->number, group.offset_of(trace), salvage_option_);
  }

  int sensor_code(const TraceHeader& header) const {
    return header.sensor_code() == code_of(Role::seismic) ? named_code_ : header.sensor_code();
  }

  TraceInfo info_of(const TraceGroup& group, Index trace, const TraceHeader& header) const {
    const Record& record = *group.record;
    const ChannelSet& set = set_of(group, trace, header);
    TraceInfo info = header.info(set, trace - record.first_trace + 1);
    // A node has a set for each component. In other formats only the channel ties its slices
    // together.
    if (record.gather == Gather::continuous) {
      info.channel = static_cast<std::int32_t>(&set - record.sets.data() + 1);
    }
    info.interval_us = interval_or(info.interval_us);
    if (info.code == code_of(Role::seismic)) info.code = named_code_;
    return info;
  }

  TraceFinder finder_;
  Index found_ = 0;
  Index entries_ = 0;
  bool has_ended_ = false;
  std::exception_ptr failure_;
  int named_code_ = code_of(Role::seismic);

  mutable std::mutex mutex_;
  std::deque<TraceGroup> groups_;
};

}  // namespace

const Format kSegd{
    .name = "segd",
    .title = "SEG-D",
    .extensions = ".segd|.sgd|.fcnt|.rg16",
    .recognises =
        [](ByteInput& input) { return starts_label(input, 0) || starts_record(input, 0); },
    .open = open_as<SegdSource>};

}  // namespace lagwise::formats
