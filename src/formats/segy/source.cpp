#include <cmath>
#include <deque>
#include <limits>
#include <mutex>

#include "core/fail.hpp"
#include "formats/file_options.hpp"
#include "formats/segy/describe.hpp"

namespace lagwise::formats::segy {
namespace {

/// Consecutive traces of one size.
struct Segment {
  Index first = 0;
  Index traces = 0;
  Index offset = 0;
  TraceSize size;

  Index end() const { return first + traces; }
};

bool is_integer(SampleType type) {
  return type != SampleType::ibm32 && type != SampleType::float16 && type != SampleType::float32 &&
         type != SampleType::float64;
}

std::string advice_for(const Framing& framing, const std::string& prefix) {
  return fmt::format(
      "; if its headers are wrong, pass `{0}samples` or `{0}{1}`, and if it is not {2}, "
      "`{0}input-type`",
      prefix, framing.layout.is_su ? "byte-order" : "sample-format",
      framing.layout.is_su ? "SU" : "SEG-Y");
}

class SegySource final : public Source {
 public:
  SegySource(std::unique_ptr<ByteInput> input, FileHeader header, const ReadOptions& options,
             const Warn& warn)
      : input_(std::move(input)),
        prefix_(options.prefix),
        damage_(options, warn, advice_for(header.framing, prefix_)),
        framer_(*input_, header.framing, damage_) {
    framer_.check_size();
    const std::optional<TraceSize> first = framer_.current();
    if (!first) finish();
    framing_ = framer_.framing();
    framing_.encoding = check_encoding(*input_, framer_, header.bytes, options, warn);
    first_size_ = first.value_or(framing_.usual);
    first_mark_ = framing_.mark_at(*input_, framing_.first_offset);
    checks_marks_ =
        framing_.lengths != Framing::Lengths::given && first_mark_.samples == first_size_.samples;
    weighs_ = is_integer(framing_.encoding.type) && !options.settings.has(kIgnoreWeighting);
    header.framing = framing_;
    description_ = describe(*input_, framer_, std::move(header), options);
    input_->shrink();
  }

  const Description& description() const override { return description_; }

  TraceRun find(Index first, Index most) override {
    const Index end = first + std::min(most, std::numeric_limits<Index>::max() - first);
    // Once a trace of another size lies beyond `first`, the run is complete.
    while (framer_.traces_passed() < end &&
           (segments_.empty() || segments_.back().first <= first)) {
      const std::optional<TraceSize> size = trailer_ ? std::nullopt : framer_.current();
      if (!size) break;
      pass(*size, end - framer_.traces_passed());
    }
    const bool has_ended = framer_.traces_passed() <= first;
    if (has_ended && most > 0) finish();
    input_->shrink();
    if (has_ended) return {.first = framer_.traces_passed()};
    const Segment rest = segment_from(first);
    return {first, std::min(most, rest.traces), rest.size.samples, rest.size.header_bytes};
  }

  void list(Index first, std::span<TraceInfo> infos) const override {
    constexpr Index kPageBytes = 4096;
    ReadBuffer buffer;
    while (!infos.empty()) {
      const Segment rest = segment_from(first);
      const Index bytes = framing_.bytes(rest.size);
      const Index known_bytes = std::min(rest.size.header_bytes, 2 * kTraceHeaderBytes);
      // The samples of short traces cost less to read than to skip.
      const Index count =
          std::min({rest.traces, std::ssize(infos), bytes < kPageBytes / 2 ? Index{64} : 1});
      const auto stored = input_->read(rest.offset, (count - 1) * bytes + known_bytes, buffer);
      for (Index row = 0; row < count; ++row) {
        infos[row] =
            info_of(first + row, rest.size.samples, stored.subspan(row * bytes, known_bytes));
      }
      infos = infos.subspan(count);
      first += count;
    }
  }

  void read(const TraceRun& run, const TraceRows& rows, ReadBuffer& buffer) const override {
    std::visit([&](auto samples) { read_as(run, rows, samples, buffer); }, rows.samples);
  }

  void read_stretch(const TraceRun& trace, Index first_sample, const Samples& samples,
                    ReadBuffer& buffer) const override {
    const Segment at = segment_from(trace.first);
    read_samples(*input_, at.offset + framing_.bytes({at.size.header_bytes, first_sample}),
                 framing_.encoding, samples, buffer);
    if (!weighs_) return;
    const auto header = input_->read(at.offset, kTraceHeaderBytes, buffer);
    std::visit([&](auto stretch) { weigh(trace.first, header, stretch); }, samples);
  }

  void release(Index end) override {
    if (segments_.empty()) return;
    const std::scoped_lock lock(mutex_);
    while (segments_.size() > 1 && segments_.front().end() <= end) segments_.pop_front();
    const Segment& oldest = segments_.front();
    const Index spent = std::clamp<Index>(end - oldest.first, 0, oldest.traces);
    input_->release(oldest.offset + spent * framing_.bytes(oldest.size));
  }

  bool seems_even(detail::IndexRange traces, const std::function<void()>& on_header) override {
    if (!could_be_even()) return false;
    if (framer_.has_one_size()) return true;
    const Index bytes = framing_.bytes(first_size_);
    const Index end = std::min(traces.end, description_.likely_traces.value_or(0));
    Index trace = traces.begin;
    for (; trace < end; ++trace) {
      if (framing_.stated_size(*input_, framing_.first_offset + trace * bytes) != first_size_)
        break;
      on_header();
    }
    input_->shrink();
    return trace >= end;
  }

  void assume_even() override {
    if (could_be_even() && !description_.is_empty) framer_.assume_one_size(first_size_);
  }

  std::any trailer() const override { return trailer_.value_or(Bytes()); }

 private:
  /// Whether the file's size allows it.
  bool could_be_even() const {
    if (!input_->size() || damage_.salvages()) return false;
    const Index bytes = *input_->size() - framing_.first_offset - framing_.trailer_bytes;
    const Index each = framing_.bytes(first_size_);
    const Index likely = description_.likely_traces.value_or(0);
    return likely <= bytes / each && (framing_.open_ended_trailer || likely * each == bytes);
  }

  void pass(const TraceSize& size, Index most) {
    const Segment next{framer_.traces_passed(), 0, framer_.offset(), size};
    const Index traces = framer_.advance(size, most);
    const std::scoped_lock lock(mutex_);
    if (segments_.empty() || segments_.back().size != size) segments_.push_back(next);
    segments_.back().traces += traces;
  }

  void finish() {
    if (!trailer_) trailer_ = framer_.finish();
  }

  /// That trace, and those after it in its segment.
  Segment segment_from(Index trace) const {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::upper_bound(segments_, trace, {}, &Segment::end);
    if (found == segments_.end() || trace < found->first) {
      fail(ErrorCode::invalid_argument, "trace {} of {} has not been found, or has been released",
           trace + 1, input_->name());
    }
    return {trace, found->end() - trace,
            found->offset + (trace - found->first) * framing_.bytes(found->size), found->size};
  }

  TraceInfo info_of(Index trace, Index samples, std::span<const std::byte> header) const {
    const HeaderMark mark = HeaderMark::of({header.data(), framing_.layout.order});
    if (checks_marks_ && mark.samples != samples && mark.contradicts(first_mark_)) {
      fail(ErrorCode::bad_data,
           "{0}: the header of trace {1} has neither the length nor the sample interval of the "
           "first, as when bytes are lost or files are joined. Copy the file again; if the rest is "
           "padding, pass `{2}salvage`, and if only the headers are wrong, `{2}samples`",
           input_->name(), trace + 1, prefix_);
    }
    return believed_info(header, framing_.layout, samples, first_mark_);
  }

  /// An integer sample means its count times 2^-N.
  template <class T>
  void weigh(Index trace, std::span<const std::byte> header, std::span<T> samples) const {
    constexpr int kLowest = -32;
    constexpr int kHighest = 64;
    const int n = HeaderReader(header.data(), framing_.layout.order).get(trace_field::kWeighting);
    if (n == 0) return;
    if (n < kLowest || n > kHighest) {
      fail(ErrorCode::bad_data,
           "trace {} of {} has the weighting factor {} at bytes 169-170, which would scale its "
           "samples by 2^{}; if the field holds something else, pass `{}ignore-weighting`",
           trace + 1, input_->name(), n, -n, prefix_);
    }
    const T weight = std::ldexp(T{1}, -n);
    for (T& sample : samples) sample *= weight;
  }

  void keep(std::span<const std::byte> stored, OriginalHeader& header) const {
    header.layout = framing_.layout.code();
    header.bytes.assign(stored.begin(), stored.end());
    const HeaderEditor editor(header.bytes.data(), framing_.layout.order);
    if (weighs_) editor.set(trace_field::kWeighting, 0);
    if (damage_.salvages() && framing_.layout.is_su) editor.set(trace_field::kSuTraces, 0);
  }

  template <class T>
  void read_as(const TraceRun& run, const TraceRows& rows, std::span<T> samples,
               ReadBuffer& buffer) const {
    const cpu::SampleCodec codec(framing_.encoding);
    for (Index row = 0; row < run.traces;) {
      const Segment rest = segment_from(run.first + row);
      const Index bytes = framing_.bytes(rest.size);
      const Index header_bytes = rest.size.header_bytes;
      const bool is_huge = bytes > kMostReadBytes;
      const Index count =
          is_huge ? 1 : std::min({run.traces - row, rest.traces, kMostReadBytes / bytes});
      if (is_huge) {
        read_samples(*input_, rest.offset + header_bytes, framing_.encoding,
                     samples.subspan(row * run.samples, run.samples), buffer);
      }
      const auto stored = input_->read(rest.offset, is_huge ? header_bytes : count * bytes, buffer);
      for (Index i = 0; i < count; ++i, ++row) {
        const auto header = stored.subspan(i * bytes, header_bytes);
        const std::span<T> trace = samples.subspan(row * run.samples, run.samples);
        const TraceInfo info = info_of(run.first + row, run.samples, header);
        if (!rows.infos.empty()) rows.infos[row] = info;
        if (!rows.headers.empty()) keep(header, rows.headers[row]);
        if (!is_huge) codec.decode(header.data() + header_bytes, trace);
        if (weighs_) weigh(run.first + row, header, trace);
      }
    }
  }

  std::unique_ptr<ByteInput> input_;
  std::string prefix_;
  DamagedEnd damage_;
  TraceFramer framer_;
  /// As it was at the first trace. Only the framer's own copy changes.
  Framing framing_;
  TraceSize first_size_;
  HeaderMark first_mark_;
  /// The first header tells the truth, so one that contradicts it shows damage.
  bool checks_marks_ = false;
  bool weighs_ = false;
  Description description_;
  /// Set once the end has been checked.
  std::optional<Bytes> trailer_;

  /// Held to change the segments, and by other threads than the finder to read them.
  mutable std::mutex mutex_;
  std::deque<Segment> segments_;
};

}  // namespace

std::unique_ptr<Source> make_source(std::unique_ptr<ByteInput> input, FileHeader header,
                                    const ReadOptions& options, const Warn& warn) {
  return std::make_unique<SegySource>(std::move(input), std::move(header), options, warn);
}

}  // namespace lagwise::formats::segy
