// A text signal as a file: a source of one trace, and an output.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/fail.hpp"
#include "formats/file_options.hpp"
#include "formats/foreign_formats.hpp"
#include "formats/system/output_file.hpp"
#include "formats/text/text_signal.hpp"

namespace lagwise::formats {
namespace {

class TextSource final : public Source {
 public:
  TextSource(ByteInput& input, const ReadOptions& options,
             std::optional<double> trace_interval_us) {
    const std::optional<double> given_us = given_interval_us(options);
    signal_ = read_text_signal(input, given_us ? given_us : trace_interval_us);
    description_ = {.name = input.name(),
                    .format = "text",
                    .traces = 1,
                    .likely_traces = 1,
                    .samples = std::ssize(signal_.values),
                    .one_length = true,
                    .float64 = true,
                    .one_dimensional = true,
                    .interval_us = given_us ? given_us : signal_.interval_us,
                    .interval_is_given = given_us.has_value(),
                    .has_headers = false};
  }

  const Description& description() const override { return description_; }

  TraceRun find(Index first, Index /*most*/) override {
    return first > 0 ? TraceRun{.first = 1} : TraceRun{0, 1, description_.samples};
  }

  void list(Index /*first*/, std::span<TraceInfo> infos) const override {
    std::ranges::fill(infos, TraceInfo{.delay_ms = signal_.delay_ms});
  }

  void read(const TraceRun& run, const TraceRows& rows, ReadBuffer& /*buffer*/) const override {
    if (run.traces == 0) return;
    list(0, rows.infos);
    std::ranges::fill(rows.headers, OriginalHeader{});
    std::visit([&](auto samples) { std::ranges::copy(signal_.values, samples.begin()); },
               rows.samples);
  }

 private:
  TextSignal signal_;
  Description description_;
};

}  // namespace

std::unique_ptr<Source> open_pilot_source(const ReadOptions& options,
                                          std::optional<double> trace_interval_us,
                                          const Warn& warn) {
  auto input = std::make_unique<ByteInput>(options.path);
  if (find_format(*input, options) != nullptr) return open_source(std::move(input), options, warn);
  try {
    return std::make_unique<TextSource>(*input, options, trace_interval_us);
  } catch (const Error& error) {
    const auto start = input->peek(0, 4096);
    if (std::ranges::count(start, std::byte{0}) == 0) throw;
    fail(error.code(), "{}",
         foreign_format_message(*input).value_or(fmt::format(
             "{}, or pass `{}input-type` segy, su or npy", error.what(), options.prefix)));
  }
}

bool is_text_output(const WriteOptions& options) {
  if (options.settings.has(kOutputType)) return options.settings.text(kOutputType) == "text";
  const std::string extension = extension_of(options.path);
  return extension == ".txt" || extension == ".csv" || extension == ".tsv";
}

void write_text_signal(const WriteOptions& options, std::span<const double> values) {
  OutputFile file(options.path, options.overwrite);
  const std::string text = fmt::format("{}\n", fmt::join(values, "\n"));
  file.append(std::as_bytes(std::span(text)));
  file.commit();
}

}  // namespace lagwise::formats
