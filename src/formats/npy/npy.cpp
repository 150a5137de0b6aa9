#include "formats/npy/npy.hpp"

#include <algorithm>
#include <limits>
#include <mutex>

#include "formats/damage.hpp"
#include "formats/encoder.hpp"
#include "formats/file_options.hpp"
#include "formats/npy/npy_header.hpp"

namespace lagwise::formats {
namespace {

class NpySource final : public Source {
 public:
  NpySource(std::unique_ptr<ByteInput> input, const ReadOptions& options, const Warn& warn)
      : input_(std::move(input)), header_(npy::read_header(*input_)), damage_(options, warn) {
    refuse_layout_options(options, input_->name(), "npy");
    const bool is_pipe = !input_->size();
    if (!is_pipe || header_.column_major) {
      check_end();
    } else {
      find(0, 1);
    }
    const std::optional<double> interval_us = given_interval_us(options);
    const bool is_certain = end_ || !damage_.salvages();
    const Index traces = end_.value_or(header_.traces);
    description_ = {.name = input_->name(),
                    .format = "npy",
                    .sample_format = std::string(format_of(header_.encoding.type).name),
                    .byte_order = header_.encoding.order,
                    .is_empty = traces == 0,
                    .traces = is_certain ? std::optional(traces) : std::nullopt,
                    .likely_traces = traces,
                    .samples = header_.samples,
                    .one_length = true,
                    .float64 = header_.encoding.type == SampleType::float64,
                    .one_dimensional = header_.one_dimensional,
                    .is_pipe = is_pipe,
                    .interval_us = interval_us,
                    .interval_is_given = interval_us.has_value(),
                    .has_headers = false};
    input_->shrink();
  }

  const Description& description() const override { return description_; }

  TraceRun find(Index first, Index most) override {
    const Index whole = whole_traces(first + std::min(most, header_.traces - first));
    if (whole > first) return {first, whole - first, header_.samples};
    check_end();
    return {.first = whole};
  }

  void list(Index /*first*/, std::span<TraceInfo> infos) const override {
    std::ranges::fill(infos, TraceInfo());
  }

  void read(const TraceRun& run, const TraceRows& rows, ReadBuffer& buffer) const override {
    list(run.first, rows.infos);
    std::ranges::fill(rows.headers, OriginalHeader());
    std::visit(
        [&](auto samples) {
          decode(run.first, 0, samples.first(run.traces * run.samples), buffer);
        },
        rows.samples);
  }

  void read_stretch(const TraceRun& trace, Index first_sample, const Samples& samples,
                    ReadBuffer& buffer) const override {
    std::visit([&](auto stretch) { decode(trace.first, first_sample, stretch, buffer); }, samples);
  }

  void release(Index end) override {
    if (!header_.column_major) input_->release(offset_of(std::min(end, found_)));
  }

 private:
  Index offset_of(Index trace) const { return header_.offset + trace * header_.trace_bytes(); }

  /// How many of the first `wanted` traces exist.
  Index whole_traces(Index wanted) {
    const Index bytes = header_.trace_bytes();
    if (wanted <= found_ || bytes == 0) return std::min(wanted, found_);
    wanted = std::min({wanted, header_.traces, std::numeric_limits<Index>::max() / bytes});
    found_ = input_->available(header_.offset, wanted * bytes) / bytes;
    return found_;
  }

  void check_end() {
    if (end_) return;
    const Index whole = whole_traces(header_.traces);
    const Index bytes = header_.trace_bytes();
    const Index rest = input_->available(offset_of(whole), std::max<Index>(bytes, 1));
    if (whole < header_.traces) {
      // In Fortran order, what is lost is the end of every trace.
      damage_.report(cut_short(*input_, whole, header_.traces, bytes, rest), *input_,
                     header_.column_major ? 0 : whole, offset_of(whole));
    } else if (rest > 0) {
      damage_.report(
          input_->name() + " goes on after its array, as when several are saved to one file",
          *input_, whole, offset_of(whole));
    }
    end_ = whole;
  }

  /// Values in row-major order, from one sample of one trace on.
  template <class T>
  void decode(Index trace, Index sample, std::span<T> values, ReadBuffer& buffer) const {
    const Index width = cpu::bytes_of(header_.encoding.type);
    if (!header_.column_major) {
      return read_samples(*input_, offset_of(trace) + sample * width, header_.encoding, values,
                          buffer);
    }
    std::unique_lock lock(columns_mutex_);
    if (columns_.empty()) {
      Bytes columns(header_.traces * header_.trace_bytes());
      input_->read_at(header_.offset, columns);
      columns_ = std::move(columns);
    }
    lock.unlock();
    const std::span<std::byte> rows = room_for(buffer.bytes, std::ssize(values) * width);
    for (Index i = 0; i < std::ssize(values); ++i) {
      std::copy_n(&columns_[(sample * header_.traces + trace) * width], width, &rows[i * width]);
      if (++sample < header_.samples) continue;
      sample = 0;
      ++trace;
    }
    cpu::SampleCodec(header_.encoding).decode(rows.data(), values);
  }

  std::unique_ptr<ByteInput> input_;
  npy::Header header_;
  DamagedEnd damage_;
  Description description_;
  Index found_ = 0;
  std::optional<Index> end_;
  mutable std::mutex columns_mutex_;
  mutable Bytes columns_;  // the whole of a column-major array, from its first reading on
};

class NpyEncoder final : public Encoder {
 public:
  NpyEncoder(const WriteOptions& options, const OutputDescription& output)
      : encoding_{output.float64 ? SampleType::float64 : SampleType::float32,
                  given_order(options.settings, kOutputByteOrder).value_or(std::endian::native)},
        codec_(encoding_),
        samples_(output.samples),
        one_dimensional_(output.source != nullptr ? output.source->one_dimensional
                                                  : output.traces == 1) {}

  bool keeps_float64() const override { return encoding_.type == SampleType::float64; }
  Count count() const override { return Count::needed; }

  Bytes start(std::optional<Index> traces) const override {
    return npy::make_header(encoding_, traces.value_or(0), samples_,
                            one_dimensional_ && traces == 1);
  }

  Index trace_bytes(Index samples, Index /*header_size*/) const override {
    return samples * cpu::bytes_of(encoding_.type);
  }

  void encode(const TracesToWrite& traces, Index row, std::span<std::byte> stored,
              std::string& /*warning*/) const override {
    if (row == 0) require_one_length("npy", samples_, traces);
    std::visit(
        [&](auto all) { codec_.encode(all.subspan(row * samples_, samples_), stored.data()); },
        traces.samples);
  }

 private:
  SampleEncoding encoding_;
  cpu::SampleCodec codec_;
  Index samples_;
  bool one_dimensional_;
};

std::unique_ptr<Source> open(std::unique_ptr<ByteInput> input, const ReadOptions& options,
                             const Warn& warn) {
  return std::make_unique<NpySource>(std::move(input), options, warn);
}

std::unique_ptr<Encoder> create(const WriteOptions& options, const OutputDescription& output,
                                const Warn& /*warn*/) {
  return std::make_unique<NpyEncoder>(options, output);
}

}  // namespace

const Format kNpy{"npy", "npy", ".npy", npy::has_signature, open, create};

}  // namespace lagwise::formats
