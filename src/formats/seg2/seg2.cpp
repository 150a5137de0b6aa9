#include "formats/seg2/seg2.hpp"

#include <cmath>
#include <limits>
#include <map>
#include <set>
#include <stdexcept>

#include "core/fail.hpp"
#include "formats/recorders/packed_samples.hpp"
#include "formats/recorders/recorder_source.hpp"
#include "formats/seg2/keywords.hpp"

namespace lagwise::formats {
namespace {

using seg2::Keywords;

constexpr Index kFileMark = 0x3A55;
constexpr Index kTraceMark = 0x4422;
/// The part of either block that comes before its pointers or strings.
constexpr Index kFixedBytes = 32;
constexpr Index kMostStringBytes = 64 << 10;
constexpr Index kMostTraces = Index{1} << 20;

/// The byte order of a file block that starts here.
std::optional<std::endian> order_at(ByteInput& input, Index offset) {
  const Index mark = Fields(input.peek(offset, 2)).number(1, 2);
  if (mark == kFileMark) return std::endian::big;
  if (mark == (kFileMark >> 8 | (kFileMark & 0xFF) << 8)) return std::endian::little;
  return std::nullopt;
}

// The mark is also the text "U:", and could be the first trace number of SU.
bool starts_file(ByteInput& input, Index offset) {
  const std::optional<std::endian> order = order_at(input, offset);
  if (!order) return false;
  const Fields block(input.peek(offset, kFixedBytes + 4), *order);
  const Index table_bytes = block.number(5, 2);
  const Index traces = block.number(7, 2);
  if (block.number(3, 2) > 0x100 || traces == 0) return false;
  const Index first_trace = block.number(kFixedBytes + 1, 4);
  if (table_bytes >= 4 * traces && block.byte(9) <= 2 && block.byte(12) <= 2 &&
      (block.size() < kFixedBytes + 4 || first_trace >= kFixedBytes + table_bytes)) {
    return true;
  }
  return first_trace < 4 * kMostStringBytes &&
         Fields(input.peek(offset + first_trace, 2), *order).number(1, 2) == kTraceMark;
}

std::optional<PackedSamples> stored_as(int code, std::endian order) {
  using enum cpu::SampleType;
  if (code == 1) return PackedSamples{"int16", {int16, order}};
  if (code == 2) return PackedSamples{"int32", {int32, order}};
  if (code == 3) return PackedSamples{"binary20", {int16, order}, Packing::seg2_binary};
  if (code == 4) return PackedSamples{"ieee", {float32, order}};
  if (code == 5) return PackedSamples{"ieee64", {float64, order}};
  return std::nullopt;
}

struct Trace {
  /// Of its samples.
  Index offset = 0;
  Index samples = 0;
  PackedSamples stored;
  double factor = 1;
  TraceInfo info;
};

struct Damage : std::runtime_error {
  Damage(Index place, const std::string& problem) : runtime_error(problem), offset(place) {}
  Index offset;
};

/// One record. Files that were joined end to end, as in a pipe, hold several.
struct FileBlock {
  Index offset = 0;
  std::endian order = std::endian::little;
  char terminator = 0;
  std::vector<Index> pointers;
  std::set<Index> sorted_pointers;
  /// The ends of the parts that have been read, by their starts.
  std::map<Index, Index> parts;
};

/// All headers are read when it is opened, since pointers may lead anywhere.
class Seg2Source final : public RecorderSource {
 public:
  Seg2Source(std::unique_ptr<ByteInput> input, const ReadOptions& options, const Warn& warn)
      : RecorderSource(kSeg2, std::move(input), options, warn) {
    try {
      for (std::optional<Index> offset = 0; offset;) offset = read_file(*offset);
    } catch (const Damage& damage) {
      stop_at(damage.offset, damage.what(), std::ssize(traces_));
    }
    for (const Trace& trace : traces_) {
      count_traces(1, trace.samples);
      description_.float64 |= trace.stored.is_float64();
    }
    if (!traces_.empty()) {
      const auto data =
          std::ranges::find_if(traces_, [](const Trace& one) { return !one.info.is_auxiliary(); });
      const Trace& usual = data == traces_.end() ? traces_.front() : *data;
      state_interval(usual.info.interval_us);
      for (const Trace& trace : traces_) state_interval(trace.info.interval_us);
      description_.samples = usual.samples;
      description_.sample_format = usual.stored.name;
      description_.byte_order = usual.stored.encoding.order;
    }
    input_->shrink();
  }

  TraceRun find(Index first, Index most) override {
    const Index all = std::ssize(traces_);
    if (first >= all) return {.first = all};
    TraceRun run{first, 1, traces_[first].samples};
    while (run.traces < most && run.end() < all && traces_[run.end()].samples == run.samples) {
      ++run.traces;
    }
    return run;
  }

  void list(Index first, std::span<TraceInfo> infos) const override {
    for (TraceInfo& info : infos) info = traces_[first++].info;
  }

  void read(const TraceRun& run, const TraceRows& rows, ReadBuffer& buffer) const override {
    for (Index row = 0; row < run.traces; ++row) {
      const Trace& trace = traces_[run.first + row];
      const auto bytes = input_->read(trace.offset, trace.stored.bytes_of(run.samples), buffer);
      rows.infos[row] = trace.info;
      rows.headers[row] = {};
      std::visit(
          [&](auto samples) {
            trace.stored.decode(bytes.data(), trace.factor,
                                samples.subspan(row * run.samples, run.samples));
          },
          rows.samples);
    }
  }

 private:
  /// Returns where another file starts after it.
  std::optional<Index> read_file(Index offset) {
    FileBlock file = read_file_block(offset);
    const Index strings = file.parts.at(offset);
    const Index first_trace = file.pointers.empty() ? strings : std::ranges::min(file.pointers);
    const Keywords keywords(
        Fields(input_->peek(strings, std::min(first_trace - strings, kMostStringBytes)),
               file.order),
        file.terminator);
    if (offset == 0) description_.text = keywords.lines();
    const Index traces_before = std::ssize(traces_);
    for (Index i = 0; i < std::ssize(file.pointers); ++i) {
      Trace trace = read_trace(file, i, keywords);
      trace.info.starts_record = std::ssize(traces_) == traces_before;
      if (trace.samples > 0) traces_.push_back(trace);
      check_limit(std::ssize(traces_), kMostTraces, "traces");
    }
    if (const Index empty = std::ssize(file.pointers) - std::ssize(traces_) + traces_before) {
      warn_(fmt::format("{}: left out {} trace(s) with no samples", description_.name, empty));
    }
    return next_file(file);
  }

  FileBlock read_file_block(Index offset) {
    const std::optional<std::endian> order = order_at(*input_, offset);
    if (!order) throw Damage{offset, "bytes 1-2 are not 3A55 in either order, as SEG-2's are"};
    const Fields fixed(input_->peek(offset, kFixedBytes), *order);
    const Index table_bytes = fixed.number(5, 2);
    const Index traces = fixed.number(7, 2);
    FileBlock file{offset, *order, static_cast<char>(fixed.byte(10))};
    const Fields block(input_->peek(offset, kFixedBytes + table_bytes), *order);
    if (block.size() < kFixedBytes + table_bytes) {
      throw Damage{offset, fmt::format("the file ends within the file block at offset {}", offset)};
    }
    if (traces == 0 || 4 * traces > table_bytes) {
      throw Damage{offset, fmt::format("the file block at offset {} counts {} traces, and has room "
                                       "for the pointers of {}",
                                       offset, traces, table_bytes / 4)};
    }
    for (Index i = 0; i < traces; ++i) {
      file.pointers.push_back(offset + block.number(kFixedBytes + 1 + 4 * i, 4));
    }
    file.sorted_pointers = {file.pointers.begin(), file.pointers.end()};
    file.parts[offset] = offset + block.size();
    return file;
  }

  Trace read_trace(FileBlock& file, Index number, const Keywords& file_keywords) {
    const Index offset = file.pointers[number];
    const auto damage = [&](const std::string& problem) {
      return Damage{offset, fmt::format("trace {} of {}, at offset {}, {}", number + 1,
                                        file.pointers.size(), offset, problem)};
    };
    const Fields fixed(input_->peek(offset, kFixedBytes), file.order);
    if (fixed.size() < kFixedBytes) throw damage("is missing, for the file ends before it");
    if (fixed.number(1, 2) != kTraceMark) throw damage("does not start with the mark 4422");
    const Index block_bytes = fixed.number(3, 2);
    Index data_bytes = fixed.number(5, 4);
    const std::optional<PackedSamples> stored = stored_as(fixed.byte(13), file.order);
    if (!stored) throw damage(fmt::format("has the unknown data format {}", fixed.byte(13)));
    if (block_bytes < kFixedBytes)
      throw damage(fmt::format("has a block of {} bytes", block_bytes));
    Trace trace{offset + block_bytes, fixed.number(9, 4), *stored};

    const Index used = stored->bytes_of(trace.samples);
    const auto mismatch = [&] {
      return damage(
          fmt::format("counts {} samples in {} bytes of data", trace.samples, data_bytes));
    };
    if (trace.samples > kMostSamples) throw mismatch();
    // Some writers get the size wrong. Samples that end at a block or with the file need none.
    const Index samples_end = trace.offset + used;
    if (file.sorted_pointers.contains(samples_end) || input_->available(samples_end - 1, 2) == 1) {
      data_bytes = used;
    }
    const Index end = trace.offset + std::max(used, data_bytes);
    if (const Index present = input_->available(offset, end - offset); present < end - offset) {
      if (used > data_bytes) throw mismatch();
      throw damage(fmt::format("is cut short after {} of its {} bytes", present, end - offset));
    }
    const auto after = file.parts.upper_bound(offset);
    if (std::prev(after)->second > offset || (after != file.parts.end() && after->first < end)) {
      throw damage("overlaps another block");
    }
    // A block may be rounded up to whole words, or filled with zeros.
    const bool hides_samples = data_bytes - used >= 4 && !is_zero(trace.offset + used, end);
    if (hides_samples || data_bytes < used) throw mismatch();
    file.parts[offset] = end;

    const Keywords keywords(
        Fields(input_->peek(offset + kFixedBytes, block_bytes - kFixedBytes), file.order),
        file.terminator, &file_keywords);
    const auto value_of = [&](std::string_view keyword, double lowest, double highest) {
      const double value = keywords.number(keyword).value_or(0);
      if (value >= lowest && value <= highest) return value;
      throw damage(fmt::format("has the {} \"{:.40}\"", keyword, keywords.text(keyword)));
    };
    constexpr double kLargest = std::numeric_limits<float>::max();
    const double factor = value_of("DESCALING_FACTOR", -kLargest, kLargest);
    if (factor != 0) trace.factor = factor;
    trace.info = seg2::trace_info(keywords, value_of("DELAY", -1e6, 1e6));
    if (trace.info.channel == 0) trace.info.channel = static_cast<std::int32_t>(number + 1);
    // To the femtosecond, which radar needs, so that 0.00025 s is exactly 250 us.
    trace.info.interval_us = description_.interval_is_given
                                 ? *description_.interval_us
                                 : std::round(value_of("SAMPLE_INTERVAL", 0, 1e6) * 1e15) / 1e9;
    if (keywords.is_broken() && keywords.text("SAMPLE_INTERVAL").empty()) {
      throw damage("has a string that runs past the end of its block");
    }
    return trace;
  }

  bool is_zero(Index begin, Index end) {
    for (; begin < end; begin += kMostStringBytes) {
      const auto bytes = input_->peek(begin, std::min(end - begin, kMostStringBytes));
      if (std::ranges::count(bytes, std::byte{0}) < std::ssize(bytes)) return false;
    }
    return true;
  }

  /// Checks that no trace lies where no pointer leads.
  std::optional<Index> next_file(const FileBlock& file) {
    constexpr Index kMostAlignment = 4;
    Index end = 0;
    for (const auto& part : file.parts) {
      end = part.second;
      for (Index at = end; at < end + kMostAlignment && !file.parts.contains(at); ++at) {
        if (part.first == file.offset) break;
        if (Fields(input_->peek(at, 2), file.order).number(1, 2) != kTraceMark) continue;
        throw Damage{at,
                     fmt::format("the file block counts {} traces, but another lies at offset {}",
                                 file.pointers.size(), at)};
      }
    }
    if (starts_file(*input_, end)) return end;
    // Recorders round a file up to a block of their disk, or end it with a mark.
    constexpr Index kMostPaddingBytes = 511;
    const Index rest = input_->available(end, kMostPaddingBytes + 1);
    if (rest <= kMostAlignment || (rest <= kMostPaddingBytes && is_zero(end, end + rest))) {
      return std::nullopt;
    }
    throw Damage{end, fmt::format("what follows the last trace, at offset {}, is not SEG-2", end)};
  }

  std::vector<Trace> traces_;
};

}  // namespace

const Format kSeg2{.name = "seg2",
                   .title = "SEG-2",
                   .extensions = ".seg2|.sg2",
                   .recognises = [](ByteInput& input) { return starts_file(input, 0); },
                   .open = open_as<Seg2Source>};

}  // namespace lagwise::formats
