// What the command cannot show: the public interface, a wrong result, a job that runs in parts,
// and new steps and formats.
#include <gmock/gmock.h>

#include <cmath>
#include <filesystem>
#include <fstream>
#include <random>

#include "job/gain_step.hpp"
#include "job/list_format.hpp"
#include "job/run.hpp"
#include "steps/spot_check.hpp"

namespace lagwise::job {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::Property;
using testing::Throws;
using testing::ThrowsMessage;

constexpr Index kShots = 6;
constexpr Index kChannels = 90;
constexpr Index kSamples = 400;

void ignore(const std::string&) {}

class MemorySink final : public formats::ByteSink {
 public:
  const std::string& name() const override { return name_; }
  bool can_rewrite() const override { return true; }
  void append(std::span<const std::byte> more) override {
    bytes.insert(bytes.end(), more.begin(), more.end());
  }
  void rewrite_start(std::span<const std::byte> start) override {
    std::ranges::copy(start, bytes.begin());
  }
  void commit() override {}

  formats::Bytes bytes;

 private:
  std::string name_ = "memory";
};

class Job : public testing::Test {
 protected:
  Job() {
    std::filesystem::create_directory(folder);
    std::vector<formats::TraceInfo> infos(kShots * kChannels);
    for (int row = 0; row < std::ssize(infos); ++row) {
      infos[row] = {.record = static_cast<int>(row / kChannels + 1),
                    .channel = static_cast<int>(row % kChannels + 1),
                    .code = row % 100 == 7 ? 2 : 1};
      infos[row].source.point = 1 + infos[row].record % 2;
    }
    const std::vector<float> samples = noise(std::ssize(infos) * kSamples);
    formats::TraceWriter writer({input}, {.samples = kSamples, .interval_us = 2000}, ignore);
    formats::EncodedTraces encoded;
    writer.encode({infos, {}, std::span(samples)}, encoded);
    writer.append(encoded);
    writer.finish();
    steps::all_steps().push_back(&steps::kGainStep);
    formats::all_formats().push_back(&formats::kListFormat);
  }
  ~Job() override {
    steps::all_steps().pop_back();
    formats::all_formats().pop_back();
    std::filesystem::remove_all(folder);
  }

  std::vector<float> noise(Index count) {
    std::vector<float> samples(count);
    for (float& sample : samples) sample = std::normal_distribution<float>()(random);
    return samples;
  }
  Index files() const { return std::distance(std::filesystem::directory_iterator(folder), {}); }

  std::mt19937 random;
  std::string folder = testing::TempDir() + "lagwise-" + std::to_string(std::random_device()());
  std::string input = folder + "/in.sgy";
  std::string output = folder + "/out.sgy";
};

TEST_F(Job, PartsAreAsMeasuredAndJoinToTheWhole) {
  const std::pair<std::string, std::string> typed{"sweep-linear", "10:80:0.2"};
  for (options::Texts given :
       std::vector<options::Texts>{{typed},
                                   {typed, {"omit-records", "2-3"}, {"min-phase", "true"}},
                                   {{"sweep-channel", "90"},
                                    {"sweep-length", "0.2"},
                                    {"trust-pilot", "true"},
                                    {"drop-aux", "true"}},
                                   {typed,
                                    {"stack", "source"},
                                    {"diversity", "true"},
                                    {"decon", "0.02"},
                                    {"output-type", "npy"}}}) {
    given["device"] = "cpu";
    const Request request("correlate", {input}, output, given);
    MemorySink whole, joined;
    Outcome expected = run_part(request, {.sink = &whole}, {});
    Outcome parts{expected.summary};
    for (Share share{.count = 11}; share.index < share.count; ++share.index) {
      const Outcome measured = measure_part(request, share, {});
      const Index before = std::ssize(joined.bytes);
      const Outcome written = run_part(request, {share, &joined, expected.summary.traces}, {});
      EXPECT_EQ(measured.bytes, std::ssize(joined.bytes) - before);
      EXPECT_EQ(measured.summary.traces, written.summary.traces);
      parts.findings.merge(written.findings);
    }
    EXPECT_TRUE(joined.bytes == whole.bytes);
    complete_summary(request, expected);
    complete_summary(request, parts);
    EXPECT_FALSE(expected.summary.counts.empty());
    EXPECT_TRUE(std::ranges::equal(parts.summary.counts, expected.summary.counts, {},
                                   &JobCount::message, &JobCount::message));
    EXPECT_EQ(parts.summary.checked_outputs(), expected.summary.checked_outputs());
    EXPECT_EQ(parts.summary.worst_error(), expected.summary.worst_error());
  }
}

TEST_F(Job, TheSpotCheckCoversEveryStep) {
  const JobSummary summary = correlate_files({input}, output,
                                             {{"sweep_linear", "10:80:200ms"},
                                              {"stack", "source"},
                                              {"min_phase", true},
                                              {"decon", 0.02},
                                              {"gain", 3}});
  EXPECT_EQ(summary.traces, 2 * kChannels);
  EXPECT_EQ(summary.steps.size(), 5);
  for (const StepSummary& step : summary.steps) {
    EXPECT_GT(step.checked_outputs, 0) << step.name;
    EXPECT_LE(step.worst_error, 1) << step.name;
  }
}

TEST_F(Job, ANewStepAndANewFormatReachEverything) {
  const std::string list = folder + "/no extension";
  std::ofstream(list) << "LIST\7abcd\7efgh\11ijkl";
  const std::string page = folder + "/page.html";
  const JobSummary summary =
      convert_files({list}, output, {{"gain", 0.5}, {"records", "7"}, {"qc", page}});
  EXPECT_EQ(summary.count("gained"), 2);
  EXPECT_THAT(summary.stages, Contains(testing::Key("multiplying")));
  EXPECT_THAT(job_options("convert"), Contains(testing::Field(&OptionInfo::name, "gain")));
  EXPECT_THAT(std::string(std::istreambuf_iterator(std::ifstream(page).rdbuf()), {}),
              HasSubstr("Factor"));

  const std::unique_ptr<formats::Source> written = formats::open_source({output}, ignore);
  EXPECT_THAT(written->description().text, HasSubstr("GAIN. Factor: 0.5"));
  EXPECT_EQ(written->description().interval_us, 1000);
  EXPECT_EQ(written->find(0, 9).traces, 2);
  std::vector<float> second(4);
  formats::ReadBuffer buffer;
  written->read_stretch(written->find(1, 1), 0, std::span(second), buffer);
  EXPECT_THAT(second, ElementsAre('e' / 2.0, 'f' / 2.0, 'g' / 2.0, 'h' / 2.0));
}

TEST_F(Job, AWrongResultFailsTheRunAndLeavesNoOutput) {
  EXPECT_THAT([&] { convert_files({input}, output, {{"gain", 2}, {"gain_error", 1e-4}}); },
              ThrowsMessage<Error>(HasSubstr("spot check")));
  EXPECT_EQ(files(), 1);
}

TEST_F(Job, AnErrorNamesItsOptionAsAKeyword) {
  const auto names = [](const char* keyword) {
    return Throws<JobError>(
        AllOf(Property(&JobError::options, Contains(keyword)),
              Property(&JobError::what,
                       AllOf(HasSubstr(keyword), Not(HasSubstr("--")), Not(HasSubstr("`"))))));
  };
  EXPECT_THAT([&] { correlate_files({input}, output); }, names("sweep_channel"));
  EXPECT_THAT([&] { correlate_files({input}, output, {{"drop_axu", true}}); }, names("drop_aux"));
  EXPECT_THAT([&] { decon_files({input}, output, {{"length", "long"}}); }, names("length"));
  convert_files({input}, output);
  EXPECT_THAT([&] { convert_files({input}, output); }, names("overwrite"));
}

TEST_F(Job, ProgressRisesToTheEndAndCanCancel) {
  std::vector<Index> traces;
  convert_files({input}, output, {},
                {[&](const JobProgress& done) { traces.push_back(done.traces); }});
  EXPECT_TRUE(traces.size() > 1 && std::ranges::is_sorted(traces));
  EXPECT_EQ(traces.back(), kShots * kChannels);

  const JobCallbacks cancel{[](const JobProgress&) { throw std::domain_error("enough"); }};
  EXPECT_THROW(convert_files({input}, folder + "/other.su", {}, cancel), std::domain_error);
  EXPECT_EQ(files(), 2);
}

TEST_F(Job, TheSpotCheckCatchesWrongSamplesAndOperators) {
  const Device device = Device::cpu(1);
  const std::vector<float> trace = noise(kSamples);
  std::vector<float> result(kSamples);
  std::vector<double> filter(11);
  const auto deconvolve = [&](double prewhitening) {
    Deconvolver<float>(device, 10, {.prewhitening = prewhitening})(
        View<const float, 2>(trace, {1, kSamples}), View<float, 2>(result, {1, kSamples}),
        {.operators = View<double, 2>(filter, {1, 11})});
  };
  const auto checked = [&] {
    return steps::CheckedTrace(device, View<const float, 1>(trace), View<const float, 1>(result), 0,
                               "1");
  };
  const auto check = [&] { return check_deconvolution(checked(), filter, {}); };
  deconvolve(1e-3);
  EXPECT_GT(check().outputs, 0);
  result.back() += 1e-3F;
  EXPECT_THAT(check, ThrowsMessage<Error>(AllOf(HasSubstr("sample 400"), HasSubstr("trace 1"))));
  deconvolve(2e-3);
  EXPECT_THAT(check, ThrowsMessage<Error>(HasSubstr("equation")));

  const auto check_copy = [&] {
    return check_correlation(checked(), std::vector{1.0}, {.lags = {0, 399}});
  };
  result = trace;
  EXPECT_EQ(check_copy().worst, 0);
  for (const float wrong : {trace[0] + 1e-4F, NAN, INFINITY}) {
    result[0] = wrong;
    EXPECT_THAT(check_copy, ThrowsMessage<Error>(AllOf(HasSubstr("lag 0"), HasSubstr("trace 1"))));
  }
}

}  // namespace
}  // namespace lagwise::job
