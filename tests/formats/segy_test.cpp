// What the command cannot show of SEG-Y as a source and as an output.
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "formats/segy/header_fields.hpp"
#include "formats/segy/text_header.hpp"
#include "formats/trace_writer.hpp"
#include "fuzz/scratch.hpp"

namespace lagwise::formats {
namespace {

using fuzz::ScratchFile;
using segy::Field;
using namespace std::chrono_literals;

void ignore(const std::string& /*warning*/) {}

void write(const std::string& path, const OutputDescription& output,
           std::span<const TraceInfo> infos, std::span<const OriginalHeader> headers = {}) {
  std::vector<float> samples(infos.size() * output.samples);
  std::iota(samples.begin(), samples.end(), 0.0F);
  TraceWriter writer({.path = path, .overwrite = true}, output, ignore);
  EncodedTraces encoded;
  writer.encode({infos, headers, std::span<const float>(samples)}, encoded);
  writer.append(encoded);
  writer.finish();
}

Bytes bytes_of(const std::string& path) {
  ByteInput input(path);
  const auto bytes = input.peek(0, 1 << 30);
  return {bytes.begin(), bytes.end()};
}

struct Opened {
  explicit Opened(const std::string& path) : source(open_source({path}, ignore)) {
    const TraceRun run = source->find(0, 1);
    samples.resize(run.samples);
    ReadBuffer buffer;
    source->read(run, {{&info, 1}, {&header, 1}, std::span(samples)}, buffer);
  }
  OutputDescription output() const {
    return {.source = &source->description(), .samples = std::ssize(samples)};
  }

  std::unique_ptr<Source> source;
  TraceInfo info;
  OriginalHeader header;
  std::vector<float> samples;
};

const Description kRecorder{.format = "segd", .samples = 4};
const TraceInfo kFull{
    .record = 70001,
    .channel = 12,
    .code = 14,
    .source =
        {.line = 5001, .point = 1020.5, .index = 2, .x = 512345.67, .y = 4e6, .elevation = 9.5},
    .receiver = {.line = 1003, .point = 77, .index = 1, .x = 512000, .y = -3.25, .elevation = -2},
    .offset = -350,
    .start = std::chrono::sys_days(std::chrono::year(2024) / 12 / 31) + 23h + 59min + 58s + 250us,
    .interval_us = 500,
    .delay_ms = -12.5,
    .sweep = {10, 80, 12000, 1, 250, 300, 2},
    .fold = 4,
    .correlated = true};

TEST(SegyOutput, ATraceWithNoHeaderGetsItsFieldsInTheStandardPlaces) {
  const ScratchFile file("a.sgy");
  write(file.path, {.source = &kRecorder, .samples = 4}, {&kFull, 1});
  const Bytes bytes = bytes_of(file.path);
  const segy::HeaderReader header(&bytes[3600], std::endian::big);
  const std::pair<int, int> words[] = {{1, 1},         {5, 1},       {9, 70001},   {13, 12},
                                       {17, 1020},     {37, -350},   {41, -20},    {45, 95},
                                       {73, 51234567}, {85, -325},   {189, 10030}, {193, 770},
                                       {197, 10205},   {233, 50010}, {237, 250000}};
  for (const auto& [position, value] : words) {
    EXPECT_EQ(header.get(Field<std::int32_t>{position}), value) << position;
  }
  const std::pair<int, int> shorts[] = {
      {29, 14},   {31, 4},  {69, -10},    {71, -100},  {109, -125}, {115, 4},
      {117, 500}, {125, 2}, {131, 12000}, {157, 2024}, {159, 366},  {161, 23},
      {165, 58},  {167, 4}, {171, 2},     {201, -10},  {215, -10}};
  for (const auto& [position, value] : shorts) {
    EXPECT_EQ(header.get(Field<std::int16_t>{position}), value) << position;
  }
  const TraceInfo read = Opened(file.path).info;
  EXPECT_TRUE(read.source == kFull.source && read.receiver == kFull.receiver &&
              read.sweep == kFull.sweep && read.start == kFull.start);
  EXPECT_EQ(read.delay_ms, kFull.delay_ms);
}

TEST(SegyOutput, OnlyTheFieldsThatChangedAreWritten) {
  const ScratchFile file("a.sgy");
  write(file.path, {.samples = 4}, std::vector<TraceInfo>(1));
  Opened opened(file.path);
  std::iota(reinterpret_cast<char*>(opened.header.bytes.data()),
            reinterpret_cast<char*>(opened.header.bytes.data()) + 114, 1);
  std::fill_n(opened.header.bytes.begin() + 118, 122, std::byte{0xF3});
  Bytes expected = bytes_of(file.path);
  std::ranges::copy(opened.header.bytes, expected.begin() + 3600);
  const ScratchFile junk("b.sgy",
                         {reinterpret_cast<const char*>(expected.data()), expected.size()});

  Opened again(junk.path);
  again.info.channel += 1;
  expected[3615] = std::byte{17};
  write(file.path, again.output(), {&again.info, 1}, {&again.header, 1});
  EXPECT_EQ(bytes_of(file.path), expected);
}

TEST(SegyOutput, PolarityCodesFollowAFlip) {
  const ScratchFile file("a.sgy");
  write(file.path, {.samples = 4}, std::vector<TraceInfo>(1));
  for (const auto& [impulse, vibratory, after] :
       {std::tuple(1, 1, "\2\5"), {2, 4, "\1\10"}, {9, 5, "\11\1"}, {1, 8, "\2\4"}}) {
    Bytes bytes = bytes_of(file.path);
    bytes[3257] = static_cast<std::byte>(impulse);
    bytes[3259] = static_cast<std::byte>(vibratory);
    const ScratchFile coded("b.sgy", {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
    const Opened opened(coded.path);
    OutputDescription output = opened.output();
    output.flips_polarity = true;
    write(file.path, output, {&opened.info, 1});
    bytes = bytes_of(file.path);
    EXPECT_EQ(std::string({static_cast<char>(bytes[3257]), static_cast<char>(bytes[3259])}), after);
  }
}

TEST(SegyOutput, HistoryStepByStepIsHistoryAllAtOnce) {
  std::vector<std::string> lines(50, "A step ((SEG: EndText)) with settings");
  for (int i = 0; i < 50; ++i) lines[i] += std::string(i * 3, 'x');
  const ScratchFile whole("a.sgy");
  const ScratchFile stepwise("b.sgy");
  write(whole.path, {.samples = 4, .history = lines}, std::vector<TraceInfo>(1));
  write(stepwise.path, {.samples = 4}, std::vector<TraceInfo>(1));
  for (const std::string& line : lines) {
    const Opened opened(stepwise.path);
    OutputDescription output = opened.output();
    output.history = {line};
    write(stepwise.path, output, {&opened.info, 1}, {&opened.header, 1});
  }
  const Bytes bytes = bytes_of(whole.path);
  EXPECT_EQ(bytes_of(stepwise.path), bytes);
  EXPECT_GT(bytes.size(), 3600 + 2 * 3200);
  EXPECT_FALSE(segy::mentions(bytes, segy::kEndText));
}

TEST(SegySource, AHugeTraceIsReadInPieces) {
  constexpr Index kSamples = 5'000'000;
  for (const char* name : {"a.sgy", "a.npy"}) {
    const ScratchFile file(name);
    write(file.path, {.samples = kSamples}, std::vector<TraceInfo>(2));
    const std::unique_ptr<Source> source = open_source({file.path}, ignore);
    const TraceRun run = source->find(1, 9);
    std::vector<float> samples(kSamples);
    ReadBuffer buffer;
    source->read(run, {.samples = std::span(samples)}, buffer);
    std::vector<float> expected(kSamples);
    std::iota(expected.begin(), expected.end(), static_cast<float>(kSamples));
    EXPECT_TRUE(samples == expected);
    EXPECT_LE(buffer.bytes.size(), 8 << 20);

    ReadBuffer small;
    source->read_stretch(run, 123, std::span(samples).first(2), small);
    EXPECT_EQ(samples[1], kSamples + 124);
    EXPECT_EQ(small.bytes.size(), 8);
  }
}

TEST(SegySource, AnyTraceOfAFixedLengthFileIsFoundAtOnce) {
  constexpr Index kTraces = Index{1} << 31;
  const ScratchFile file("a.sgy");
  write(file.path, {.samples = 4}, std::vector<TraceInfo>(1));
  std::filesystem::resize_file(file.path, 3600 + 256 * kTraces);
  const std::unique_ptr<Source> source = open_source({file.path}, ignore);
  EXPECT_EQ(source->find(kTraces - 3, 9).traces, 3);
  EXPECT_EQ(source->find(5, 9).end(), 14);
  const TraceRun end = source->find(kTraces + 7, 9);
  EXPECT_EQ(std::pair(end.first, end.traces), std::pair(kTraces, Index{0}));
}

}  // namespace
}  // namespace lagwise::formats
