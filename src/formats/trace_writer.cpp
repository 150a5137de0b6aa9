#include "formats/trace_writer.hpp"

#include <set>
#include <utility>

#include "core/fail.hpp"
#include "formats/encoder.hpp"
#include "formats/system/output_file.hpp"

namespace lagwise::formats {

Index TracesToWrite::length() const {
  const Index values = std::visit([](auto all) { return std::ssize(all); }, samples);
  return infos.empty() ? 0 : values / std::ssize(infos);
}

std::string TracesToWrite::name(Index row) const {
  return label ? label(row) : std::to_string(number(row));
}

void require_one_length(std::string_view format, Index first_samples, const TracesToWrite& traces) {
  if (traces.length() == first_samples) return;
  fail(ErrorCode::bad_data,
       "{} needs traces of one length, but trace 1 gives {} samples and trace {} gives {}; split "
       "the file, or when correlating pass `lags` or `listen`",
       format, first_samples, traces.name(0), traces.length());
}

struct TraceWriter::State {
  std::unique_ptr<Encoder> encoder;
  Warn warn;
  OutputShare share;
  std::unique_ptr<OutputFile> own_file;
  /// What the start of the file was told.
  std::optional<Index> stated_traces;
  Index traces_written = 0;
  std::set<std::string> warnings;
};

TraceWriter::TraceWriter(const WriteOptions& options, const OutputDescription& output, Warn warn,
                         const OutputShare& share)
    : state_(std::make_unique<State>()) {
  State& state = *state_;
  state.encoder = output_format(options, output.source).create(options, output, warn);
  state.warn = std::move(warn);
  state.share = share;
  state.stated_traces = share.total_traces ? share.total_traces : output.traces;
  if (share.sink == nullptr) {
    state.own_file = std::make_unique<OutputFile>(options.path, options.overwrite);
    state.share.sink = state.own_file.get();
  }
  if (!share.has_start) return;
  if (!state.stated_traces && state.encoder->count() == Encoder::Count::needed) {
    state.share.sink->hold_back();
  }
  state.share.sink->append(state.encoder->start(state.stated_traces));
}

TraceWriter::~TraceWriter() = default;

const std::string& TraceWriter::name() const { return state_->share.sink->name(); }
Index TraceWriter::traces_written() const { return state_->traces_written; }
bool TraceWriter::keeps_float64() const { return state_->encoder->keeps_float64(); }
bool TraceWriter::keeps_times() const { return state_->encoder->keeps_times(); }

Index TraceWriter::size_of(const TraceRun& run) const {
  return run.traces * state_->encoder->trace_bytes(run.samples, run.header_size);
}

void TraceWriter::encode(const TracesToWrite& traces, EncodedTraces& encoded) const {
  const Encoder& encoder = *state_->encoder;
  const Index samples = traces.length();
  const auto bytes_of = [&](Index row) {
    return encoder.trace_bytes(samples,
                               traces.headers.empty() ? 0 : std::ssize(traces.headers[row].bytes));
  };
  encoded.traces = std::ssize(traces.infos);
  encoded.bytes = 0;
  encoded.warning.clear();
  for (Index row = 0; row < encoded.traces; ++row) encoded.bytes += bytes_of(row);
  std::span<std::byte> rest = room_for(encoded.buffer, encoded.bytes);
  for (Index row = 0; row < encoded.traces; ++row) {
    const Index bytes = bytes_of(row);
    encoder.encode(traces, row, rest.first(bytes), encoded.warning);
    rest = rest.subspan(bytes);
  }
}

void TraceWriter::append(const EncodedTraces& encoded) {
  State& state = *state_;
  if (!encoded.warning.empty() && state.warnings.insert(encoded.warning).second) {
    state.warn(fmt::format("{}: {}", name(), encoded.warning));
  }
  state.share.sink->append(std::span(encoded.buffer).first(encoded.bytes));
  state.traces_written += encoded.traces;
}

void TraceWriter::finish(const std::any& trailer) {
  const State& state = *state_;
  ByteSink& sink = *state.share.sink;
  if (state.share.has_end) sink.append(state.encoder->end(trailer));
  const bool is_whole = state.share.has_start && state.share.has_end;
  if (is_whole && state.encoder->count() != Encoder::Count::absent &&
      state.stated_traces != state.traces_written) {
    if (sink.can_rewrite()) {
      sink.rewrite_start(state.encoder->start(state.traces_written));
    } else if (state.stated_traces) {
      fail(ErrorCode::bad_data, "the header of {} says {} traces, but {} followed; write to a file",
           name(), *state.stated_traces, state.traces_written);
    }
  }
  sink.commit();
}

}  // namespace lagwise::formats
