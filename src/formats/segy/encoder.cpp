#include "formats/encoder.hpp"

#include <cmath>

#include "core/fail.hpp"
#include "formats/file_options.hpp"
#include "formats/segy/opened_file.hpp"
#include "formats/segy/text_header.hpp"
#include "formats/segy/trace_header.hpp"

namespace lagwise::formats::segy {
namespace {

// Vendors' fields cannot be swapped, so SEG-Y from SEG-Y keeps its byte order.
SampleEncoding choose_encoding(bool is_su, const WriteOptions& options, const FileHeader* source) {
  std::endian order = source != nullptr ? source->framing.layout.order : std::endian::big;
  if (is_su) order = std::endian::native;
  return {options.settings.text(kOutputFormat) == "ibm" ? SampleType::ibm32 : SampleType::float32,
          given_order(options.settings, kOutputByteOrder).value_or(order)};
}

void check_su_interval(double interval_us) {
  const int stored = short_interval(interval_us);
  if (stored == 0) {
    fail(ErrorCode::limit_exceeded,
         "SU holds sample intervals from 1 to 65535 us, but this one is {:g} us; write SEG-Y",
         interval_us);
  }
  if (std::abs(stored - interval_us) > 1e-5 * interval_us) {
    fail(ErrorCode::limit_exceeded,
         "SU holds whole microseconds, so the interval of {:g} us would become {} and every time "
         "would be wrong; write SEG-Y",
         interval_us, stored);
  }
}

class SegyEncoder final : public Encoder {
 public:
  SegyEncoder(bool is_su, const WriteOptions& options, const OutputDescription& output)
      : output_(output),
        encoding_(choose_encoding(is_su, options, file_header_of(output.source))),
        codec_(encoding_),
        layout_{encoding_.order, is_su} {
    // A recorder's channel sets may each have their own.
    keeps_intervals_ = output.source != nullptr && output.source->states_records &&
                       output.source->interval_us == output.interval_us;
    is_continuous_ = output.source != nullptr && output.source->is_continuous;
    may_be_continuous_ = output.source != nullptr && !output.source->states_records;
    output_.source = nullptr;  // it need not outlive the encoder
    if (is_su) {
      if (output.interval_us) check_su_interval(*output.interval_us);
      check_su_length(output.samples);
      // SU has no binary header to say it.
      if (!output.correlated && output.source != nullptr && output.source->correlated) {
        output_.correlated = true;
      }
      return;
    }
    start_ = make_file_header(output, encoding_, options.settings.text(kTextHeader));
    const HeaderReader header(start_.data(), layout_.order);
    has_fixed_length_ = header.get(binary_field::kFixedLength) == 1;
    layout_.is_revision_2 = is_revision_2(header);
    layout_.has_stations = mentions(std::span(start_).first(kTextHeaderBytes), kStationCards[0]);
    if (const FileHeader* source = file_header_of(output.source)) framing_ = source->framing;
  }

  bool keeps_times() const override { return true; }

  Count count() const override {
    if (framing_.open_ended_trailer) return Count::needed;
    return framing_.declared_traces ? Count::optional : Count::absent;
  }

  Bytes start(std::optional<Index> traces) const override {
    Bytes bytes = start_;
    if (count() != Count::absent) {
      const HeaderEditor header(bytes.data(), layout_.order);
      header.set(binary_field::kTraces, traces.value_or(0));
      // A count of 0 means unstated, and could not end the traces before an open trailer.
      if (traces == 0 && framing_.open_ended_trailer) header.set(binary_field::kTrailers, 0);
    }
    return bytes;
  }

  Index trace_bytes(Index samples, Index header_size) const override {
    const Index usual = framing_.usual.header_bytes;
    return (header_size > kTraceHeaderBytes ? std::min(header_size, usual) : usual) + 4 * samples;
  }

  void encode(const TracesToWrite& traces, Index row, std::span<std::byte> stored,
              std::string& warning) const override {
    const Index samples = traces.length();
    if (layout_.is_su) check_su_length(samples);
    if (std::max(samples, output_.samples) > kLargestShortField) {
      require_one_length("SEG-Y with over 65535 samples", output_.samples, traces);
    } else if (has_fixed_length_) {
      require_one_length("SEG-Y with the fixed-length flag", output_.samples, traces);
    }
    const std::span<std::byte> header = stored.first(stored.size() - 4 * samples);
    std::visit(
        [&](auto all) {
          codec_.encode(all.subspan(row * samples, samples), stored.data() + header.size());
        },
        traces.samples);

    TraceInfo info = traces.infos[row];
    if (!keeps_intervals_ || info.interval_us == 0) {
      info.interval_us = output_.interval_us.value_or(info.interval_us);
    } else if (layout_.is_su) {
      check_su_interval(info.interval_us);
    }
    if (output_.correlated) info.correlated = output_.correlated;
    if (layout_.is_su && info.correlated != true) keep_fraction(info);
    const auto [fit, what] =
        write_trace_header(info, traces.headers.empty() ? nullptr : &traces.headers[row],
                           traces.number(row), header, layout_);
    if (fit == ScaledFields::Fit::out_of_range) {
      fail(ErrorCode::limit_exceeded,
           "the {} of trace {}, whose delay is {:g} ms, do not fit its header; write {}npy", what,
           traces.name(row), info.delay_ms, layout_.is_su ? "SEG-Y or " : "");
    }
    if (fit == ScaledFields::Fit::rounded) {
      warning =
          fmt::format("the trace headers cannot hold the {} exactly, so they are rounded", what);
    }
    write_counts(header, samples);
  }

  Bytes end(const std::any& trailer) const override {
    const auto* held = std::any_cast<Bytes>(&trailer);
    Bytes bytes = held != nullptr ? *held : Bytes();
    if (!framing_.open_ended_trailer) bytes.resize(framing_.trailer_bytes);
    return bytes;
  }

 private:
  static void check_su_length(Index samples) {
    if (samples <= kLargestShortField) return;
    fail(ErrorCode::limit_exceeded,
         "SU holds at most 65535 samples in a trace, but the output has {}; write SEG-Y or npy",
         samples);
  }

  // SU's clock has whole seconds, and shots are cut by the time of a piece's first sample.
  void keep_fraction(TraceInfo& info) const {
    if (!info.start) return;
    const Time whole = std::chrono::floor<std::chrono::seconds>(*info.start);
    if (is_continuous_) {
      info.delay_ms += std::chrono::duration<double, std::milli>(*info.start - whole).count();
      info.start = whole;
    } else if (may_be_continuous_ && whole != *info.start && !info.source.has_number() &&
               !info.source.has_coordinates()) {
      fail(ErrorCode::bad_data,
           "SU drops the fraction of a second in the traces' times, and they name no source, so "
           "they may be pieces of a continuous record; write SEG-Y");
    }
  }

  void write_counts(std::span<std::byte> bytes, Index samples) const {
    const HeaderEditor header(bytes.data(), layout_.order);
    header.set(trace_field::kSamples, short_count(samples));
    if (std::ssize(bytes) > kTraceHeaderBytes && header.get(trace_field::kLongSamples) != 0) {
      header.set(trace_field::kLongSamples, samples);
    }
    if (layout_.is_su && output_.changes_count && header.get(trace_field::kSuTraces) != 0) {
      const Index traces = output_.traces.value_or(0);
      header.set(trace_field::kSuTraces, traces <= INT32_MAX ? traces : 0);
    }
  }

  OutputDescription output_;
  SampleEncoding encoding_;
  cpu::SampleCodec codec_;
  HeaderLayout layout_;
  Bytes start_;
  bool keeps_intervals_ = false;
  bool has_fixed_length_ = false;
  bool is_continuous_ = false;
  /// Its source does not say whether it holds shots or timed pieces.
  bool may_be_continuous_ = false;
  /// The source's, if its file header is carried over.
  Framing framing_;
};

}  // namespace

std::unique_ptr<Encoder> make_encoder(bool is_su, const WriteOptions& options,
                                      const OutputDescription& output) {
  return std::make_unique<SegyEncoder>(is_su, options, output);
}

}  // namespace lagwise::formats::segy
