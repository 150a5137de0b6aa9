// What only C can get wrong in a file job. tests/dotnet checks its results through this API.
#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <limits>
#include <random>

#include "lagwise/lagwise.h"

namespace {

using testing::HasSubstr;

class CJob : public testing::Test {
 protected:
  CJob() {
    std::filesystem::create_directory(folder);
    const std::string header = "{'descr': '<f4', 'fortran_order': False, 'shape': (3, 3)}\n";
    const float samples[] = {1, 2, 3, 0, 0, 0, std::numeric_limits<float>::quiet_NaN(), 1, 2};
    std::ofstream file(raw, std::ios::binary);
    file << std::string("\x93NUMPY\1\0", 8) << static_cast<char>(header.size()) << '\0' << header;
    file.write(reinterpret_cast<const char*>(samples), sizeof(samples));
    std::ofstream(pilot) << "1\n-2\n";
  }
  ~CJob() override { std::filesystem::remove_all(folder); }

  lagwise_status run(const std::vector<lagwise_option>& options) {
    job.options = options.data();
    job.option_count = options.size();
    return lagwise_run_job(&job, &summary);
  }

  std::string folder =
      testing::TempDir() + "lagwise-c-job-" + std::to_string(std::random_device()());
  std::string raw = folder + "/raw.npy";
  std::string pilot = folder + "/pilot.txt";
  std::string output = folder + "/out.npy";
  const char* input = raw.c_str();
  lagwise_job job{"correlate", &input, 1, output.c_str()};
  lagwise_job_summary summary{};
};

TEST_F(CJob, CountsAndWarnsAsTheJobWithFieldsDoes) {
  ASSERT_EQ(run({{"sweep", pilot.c_str()}, {"listen", nullptr}}), 0) << lagwise_last_error();
  EXPECT_EQ(summary.traces, 3);
  EXPECT_EQ(lagwise_count_of(&summary, "dead"), 1);
  EXPECT_EQ(lagwise_count_of(&summary, "not_finite"), 1);
  EXPECT_EQ(lagwise_count_of(&summary, "singular"), 0);
  const std::string warnings = summary.warnings;
  EXPECT_THAT(warnings, HasSubstr("finite"));

  const lagwise_files files{.input = input, .output = job.output, .overwrite = 1};
  const lagwise_correlate_job fields{.sweep = pilot.c_str(), .diversity_window = 1, .gap = 1};
  lagwise_file_summary same;
  ASSERT_EQ(lagwise_correlate_file(nullptr, &files, &fields, &same), 0) << lagwise_last_error();
  EXPECT_EQ(same.dead_traces, 1);
  EXPECT_EQ(same.not_finite_traces, 1);
  EXPECT_EQ(same.warnings, warnings);
}

TEST_F(CJob, ProgressCancels) {
  double seen = 0;
  job.context = &seen;
  job.progress = [](void* context, int64_t, double fraction) {
    *static_cast<double*>(context) = fraction;
    return 1;
  };
  EXPECT_EQ(run({{"sweep", pilot.c_str()}}), LAGWISE_CANCELLED);
  EXPECT_GT(seen, 0);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder), {}), 2);
}

TEST_F(CJob, AnErrorNamesItsOptionsUntilTheNext) {
  EXPECT_EQ(run({{"lags", "0:1"}, {"listen", "1"}}), LAGWISE_INVALID_ARGUMENT);
  EXPECT_THAT(lagwise_last_error_options(),
              testing::AnyOf(testing::StrEq("lags listen"), testing::StrEq("listen lags")));
  EXPECT_EQ(run({{"listen", "1"}, {"listen", "2"}}), LAGWISE_INVALID_ARGUMENT);
  EXPECT_THAT(lagwise_last_error(), HasSubstr("twice"));
  EXPECT_STREQ(lagwise_last_error_options(), "");
}

TEST_F(CJob, RefusesNullPointers) {
  EXPECT_EQ(lagwise_run_job(nullptr, &summary), LAGWISE_INVALID_ARGUMENT);
  EXPECT_EQ(lagwise_run_job(&job, nullptr), LAGWISE_INVALID_ARGUMENT);
  EXPECT_EQ(run({{nullptr, "1"}}), LAGWISE_INVALID_ARGUMENT);
  for (const char** text : {&job.command, &job.output, &input}) {
    const char* const kept = std::exchange(*text, nullptr);
    EXPECT_EQ(run({}), LAGWISE_INVALID_ARGUMENT);
    EXPECT_THAT(lagwise_last_error(), HasSubstr("must not be null"));
    *text = kept;
  }
}

}  // namespace
