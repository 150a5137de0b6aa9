#include "survey/continuous/recordings.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "core/fail.hpp"
#include "survey/continuous/recent.hpp"

namespace lagwise::survey {
namespace {

constexpr Index kHeldBytes = 192 << 20;
constexpr Index kBlockValues = 1 << 19;
constexpr Index kShortestBlock = 256;
constexpr Index kLongestBlock = 8192;

/// The blocks of all recordings, each channel by channel.
template <class T>
struct Blocks {
  Recent<std::tuple<const Recording*, Index, Index, Index>, std::vector<T>> held{kHeldBytes};
  std::mutex reading;
  std::vector<double> as_read;
};

template <class T>
class RecordingSource final : public BlockSource {
 public:
  RecordingSource(const Recording& recording, const std::string& name,
                  std::shared_ptr<Blocks<T>> blocks)
      : recording_(recording),
        channels_(recording.shape[1 - recording.time_axis]),
        blocks_(std::move(blocks)),
        description_{.name = name,
                     .format = "recording",
                     .traces = channels_,
                     .likely_traces = channels_,
                     .samples = recording.shape[recording.time_axis],
                     .one_length = true,
                     .float64 = std::is_same_v<T, double>,
                     .interval_us = std::round(recording.interval.count() * 1e15) / 1e9,
                     .states_records = true,
                     .is_continuous = true} {
    expect_window(description_.samples);
  }

  const formats::Description& description() const override { return description_; }

  formats::TraceRun find(Index first, Index most) override {
    if (first >= channels_) return {.first = channels_};
    return {first, std::min(most, channels_ - first), description_.samples};
  }

  void list(Index first, std::span<formats::TraceInfo> infos) const override {
    for (formats::TraceInfo& info : infos) {
      info = {.channel = static_cast<std::int32_t>(first + 1),
              .starts_record = first == 0,
              .start = recording_.start,
              .interval_us = description_.interval_us.value_or(0)};
      ++first;
    }
  }

  void read(const formats::TraceRun& run, const formats::TraceRows& rows,
            formats::ReadBuffer& /*buffer*/) const override {
    list(run.first, rows.infos.first(run.traces));
    std::ranges::fill(rows.headers, formats::OriginalHeader{});
    for (Index row = 0; row < run.traces; ++row) {
      std::visit(
          [&](auto all) { copy(run.first + row, 0, all.subspan(row * run.samples, run.samples)); },
          rows.samples);
    }
  }

  void read_stretch(const formats::TraceRun& trace, Index first_sample,
                    const formats::Samples& samples,
                    formats::ReadBuffer& /*buffer*/) const override {
    std::visit([&](auto stretch) { copy(trace.first, first_sample, stretch); }, samples);
  }

  std::string receiver_name(Index trace) const override {
    return fmt::format("channel {:10}", trace + 1);
  }

  // Blocks are as wide as they can be while a window of them is held, so that each is read once.
  void expect_window(Index samples) override {
    const Index most = kHeldBytes / 2 / Index{sizeof(T)} / (samples + 4 * kShortestBlock);
    width_ = detail::divide_up(channels_, detail::divide_up(channels_, std::max<Index>(most, 1)));
    length_ = std::clamp(kBlockValues / width_, kShortestBlock, kLongestBlock);
  }

 private:
  void load(Index channel, Index width, Index sample, Index length, std::vector<T>& block) const {
    const std::scoped_lock lock(blocks_->reading);
    std::vector<double>& values = blocks_->as_read;
    values.resize(width * length);
    block.resize(values.size());
    if (recording_.time_axis == 1) {
      recording_.read(channel, sample, {width, length}, values);
      std::ranges::copy(values, block.begin());
      return;
    }
    recording_.read(sample, channel, {length, width}, values);
    constexpr Index kRows = 16;  // a cache line of the result
    for (Index first = 0; first < length; first += kRows) {
      const Index end = std::min(first + kRows, length);
      for (Index c = 0; c < width; ++c) {
        for (Index t = first; t < end; ++t) block[c * length + t] = values[t * width + c];
      }
    }
  }

  template <class Wanted>
  void copy(Index channel, Index first, std::span<Wanted> samples) const {
    const Index first_channel = channel / width_ * width_;
    const Index width = std::min(width_, channels_ - first_channel);
    while (!samples.empty()) {
      const Index start = first / length_ * length_;
      const Index length = std::min(length_, description_.samples - start);
      const auto block = blocks_->held.get(
          {&recording_, width_, first_channel, start}, width * length * sizeof(T),
          [&](std::vector<T>& room) { load(first_channel, width, start, length, room); });
      const Index count = std::min(std::ssize(samples), start + length - first);
      std::copy_n(&(*block)[(channel - first_channel) * length + first - start], count,
                  samples.begin());
      samples = samples.subspan(count);
      first += count;
    }
  }

  const Recording& recording_;
  Index channels_;
  std::shared_ptr<Blocks<T>> blocks_;
  formats::Description description_;
  Index width_ = 1;
  Index length_ = 1;
};

void check(const Recording& recording, const std::string& name) {
  constexpr Index kMostChannels = 1 << 24;
  constexpr double kMostSeconds = 1e9;
  if (!recording.read || (recording.time_axis != 0 && recording.time_axis != 1)) {
    fail(ErrorCode::invalid_argument,
         "{} needs a function that reads it, and a time axis of 0 or 1", name);
  }
  const Index samples = recording.shape[recording.time_axis];
  const Index channels = recording.shape[1 - recording.time_axis];
  if (samples < 1 || channels < 1 || channels > kMostChannels) {
    fail(ErrorCode::invalid_argument,
         "expected samples of 1 to {} channels, but {} has {} samples of {}; check its time axis",
         kMostChannels, name, samples, channels);
  }
  const double seconds = recording.interval.count();
  if (!(seconds >= 1e-9 && seconds * samples < kMostSeconds)) {
    fail(ErrorCode::invalid_argument, "expected a sample interval in seconds, but {} has {:g}",
         name, seconds);
  }
}

template <class T>
std::vector<std::unique_ptr<formats::Source>> open_all(std::span<const Recording> recordings) {
  const auto blocks = std::make_shared<Blocks<T>>();
  std::vector<std::unique_ptr<formats::Source>> sources;
  for (const Recording& recording : recordings) {
    const std::string name = fmt::format("recording {}", sources.size() + 1);
    check(recording, name);
    sources.push_back(std::make_unique<RecordingSource<T>>(recording, name, blocks));
  }
  return sources;
}

}  // namespace

std::vector<std::unique_ptr<formats::Source>> open_recordings(
    std::span<const Recording> recordings) {
  return std::ranges::any_of(recordings, &Recording::float64) ? open_all<double>(recordings)
                                                              : open_all<float>(recordings);
}

}  // namespace lagwise::survey
