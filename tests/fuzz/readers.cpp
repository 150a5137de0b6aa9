// A reader either refuses its input with a message, or gives the same traces from a file as from a
// pipe. What is then written reads back.
#include <algorithm>
#include <cmath>

#include "formats/segy/text_header.hpp"
#include "formats/stored_samples.hpp"
#include "formats/text/text_signal.hpp"
#include "formats/trace_writer.hpp"
#include "fuzz/scratch.hpp"
#include "lagwise/error.hpp"

namespace lagwise::fuzz {
namespace {

using namespace formats;
using options::Texts;

void ignore(const std::string& /*warning*/) {}

/// Nothing if the library refuses. Any other exception is a finding.
template <class Action>
auto unless_refused(const Action& action) -> std::optional<decltype(action())> {
  try {
    return action();
  } catch (const Error& error) {
    require(*error.what() != '\0', "a refusal has a message");
    return std::nullopt;
  }
}

struct Contents {
  std::vector<Index> lengths;
  std::vector<float> samples;
  Bytes headers;
  Bytes trailer;
  std::optional<double> interval_us;

  bool has_traces_of(const Contents& other) const {
    return lengths == other.lengths &&
           std::ranges::equal(samples, other.samples, [](float one, float another) {
             return one == another || (std::isnan(one) && std::isnan(another));
           });
  }
};

std::unique_ptr<Source> open(const std::string& path, const Texts& given) {
  return open_source({path, {std::array{reading_options("")}, given}}, ignore);
}

void check_parts(const Source& source, const TraceRun& run, const TraceRows& rows) {
  TraceInfo listed;
  source.list(run.first, {&listed, 1});
  const TraceInfo& read = rows.infos.front();
  require(listed.record == read.record && listed.channel == read.channel &&
              listed.code == read.code && listed.start == read.start,
          "listing and reading agree");
  const Index first = run.samples / 2;
  Contents stretch{.samples = std::vector<float>(run.samples - first)};
  ReadBuffer buffer;
  source.read_stretch({run.first, 1, run.samples, run.header_size}, first,
                      std::span(stretch.samples), buffer);
  const auto whole = std::get<std::span<float>>(rows.samples).first(run.samples).subspan(first);
  require(stretch.has_traces_of({.samples = {whole.begin(), whole.end()}}),
          "a stretch is a part of its trace");
}

Contents read_all(Source& source, Index traces_in_run, TraceWriter* copy = nullptr) {
  Contents contents{.interval_us = source.description().interval_us};
  ReadBuffer buffer;
  EncodedTraces encoded;
  for (TraceRun run; (run = source.find(run.end(), traces_in_run)).traces > 0;) {
    std::vector<TraceInfo> infos(run.traces);
    std::vector<OriginalHeader> headers(run.traces);
    std::vector<float> samples(run.traces * run.samples);
    const TraceRows rows{infos, headers, std::span(samples)};
    source.read(run, rows, buffer);
    check_parts(source, run, rows);
    source.release(run.end());
    contents.lengths.insert(contents.lengths.end(), run.traces, run.samples);
    contents.samples.insert(contents.samples.end(), samples.begin(), samples.end());
    for (const OriginalHeader& header : headers) {
      contents.headers.insert(contents.headers.end(), header.bytes.begin(), header.bytes.end());
    }
    if (copy == nullptr) continue;
    copy->encode({infos, headers, std::span<const float>(samples)}, encoded);
    require(encoded.bytes == copy->size_of(run), "an output's size is known beforehand");
    copy->append(encoded);
  }
  const std::any trailer = source.trailer();
  if (const auto* bytes = std::any_cast<Bytes>(&trailer)) contents.trailer = *bytes;
  const Index traces = std::ssize(contents.lengths);
  require(source.description().traces.value_or(traces) == traces,
          "a known number of traces is right");
  if (copy != nullptr) copy->finish(trailer);
  return contents;
}

void check_copy(const std::string& path, const Texts& given, const std::string& type) {
  const ScratchFile copy("copy");
  const std::optional<Contents> written = unless_refused([&] {
    const std::unique_ptr<Source> source = open(path, given);
    const Description& file = source->description();
    TraceWriter writer({copy.path, {std::array{writing_options()}, {{"output-type", type}}}},
                       {.source = &file,
                        .samples = file.samples,
                        .one_length = file.one_length,
                        .traces = file.traces,
                        .interval_us = file.interval_us,
                        .history = {"Copied"}},
                       ignore);
    return read_all(*source, 64, &writer);
  });
  if (!written || written->lengths.empty()) return;
  // SU that starts with text is taken for misnamed SEG-Y, on purpose.
  if (type == "su" && segy::looks_like_text(ByteInput(copy.path).peek(0, 240))) return;
  // Random samples can look like those of any encoding.
  Texts known = {{"input-type", type}};
  const std::string native = std::endian::native == std::endian::big ? "big" : "little";
  if (type == "su") known.insert({{"byte-order", native}, {"sample-byte-order", native}});
  if (type == "segy") {
    const bool is_big = ByteInput(copy.path).peek(3224, 1).front() == std::byte{};
    known["sample-byte-order"] = is_big ? "big" : "little";
  }
  if (type == "su" || type == "segy") known["sample-format"] = "ieee";
  require(read_all(*open(copy.path, known), 64).has_traces_of(*written),
          "what is written reads back");
}

void check_traces(std::string_view bytes, const Texts& given) {
  const ScratchFile file("traces", bytes);
  const auto stored = unless_refused([&] { return read_all(*open(file.path, given), 64); });
  const auto piped =
      unless_refused([&] { return read_all(*open(FilledPipe(bytes).path(), given), 3); });
  require(stored.has_value() == piped.has_value(), "a file and a pipe are refused alike");
  if (!stored) return;
  require(stored->has_traces_of(*piped) && stored->headers == piped->headers &&
              stored->trailer == piped->trailer && stored->interval_us == piped->interval_us,
          "a file and a pipe agree");
  for (const Format* format : all_formats()) {
    if (format->create != nullptr) check_copy(file.path, given, std::string(format->name));
  }
}

/// Takes the last two bytes off the input.
void add_overrides(std::string_view& input, Texts& given) {
  if (input.size() < 2) return;
  const std::size_t choices = static_cast<unsigned char>(input[input.size() - 2]);
  const int samples = static_cast<unsigned char>(input.back());
  input.remove_suffix(2);
  if (const std::size_t format = choices % 16; format > 0 && format <= sample_formats().size()) {
    given["sample-format"] = sample_formats()[format - 1].name;
  }
  if ((choices & 16) != 0) given["byte-order"] = (choices & 32) != 0 ? "big" : "little";
  if ((choices & 64) != 0) given["interval"] = "0.2505";
  if ((choices & 128) != 0) given["samples"] = std::to_string(samples + 1);
}

std::optional<TextSignal> try_text(const std::string& path) {
  return unless_refused([&] {
    ByteInput input(path);
    return read_text_signal(input, std::nullopt);
  });
}

void check_text(std::string_view input) {
  const std::optional<TextSignal> stored = try_text(ScratchFile("text", input).path);
  const std::optional<TextSignal> piped = try_text(FilledPipe(input).path());
  require(stored.has_value() == piped.has_value(), "a file and a pipe are refused alike");
  if (!stored) return;
  require(!stored->values.empty() &&
              std::ranges::all_of(stored->values, [](double x) { return std::isfinite(x); }),
          "a signal has samples, all finite");
  require(stored->interval_us.value_or(1) > 0, "times rise");
  require(stored->values == piped->values && stored->interval_us == piped->interval_us,
          "a file and a pipe agree");
  const ScratchFile copy("copy");
  write_text_signal({.path = copy.path}, stored->values);
  const std::optional<TextSignal> again = try_text(copy.path);
  require(again && again->values == stored->values, "what is written reads back");
}

}  // namespace

void check_reader(std::string_view type, std::string_view input) {
  if (type == "text") return check_text(input);
  Texts given = {{"input-type", std::string(type)}};
  if (type == "segy" || type == "su") add_overrides(input, given);
  check_traces(input, given);
  given["salvage"] = "true";
  check_traces(input, given);
}

}  // namespace lagwise::fuzz
