#pragma once

#include <optional>
#include <string>
#include <variant>

#include "lagwise/correlator.hpp"
#include "seismic/findings.hpp"
#include "seismic/sweep.hpp"
#include "seismic/trace_stream.hpp"

namespace lagwise::seismic {

struct DeviceRequest {
  enum class Kind { automatic, cpu, cuda };

  Kind kind = Kind::automatic;
  int ordinal = 0;
  /// 0 takes all.
  int threads = 0;
};

/// Correlating one file with one pilot. docs/seismic.md defines each setting.
struct CorrelateJob {
  io::ReadOptions input;
  io::WriteOptions output;
  std::variant<io::ReadOptions, Sweep> pilot;
  std::optional<Lags> lags;
  std::optional<double> listen_seconds;
  std::optional<double> sweep_seconds;
  Index sweep_delay = 0;
  bool circular = false;
  Scale scale = Scale::none;
  bool recorrelate = false;
  bool drop_auxiliary = false;
  DeviceRequest device;
};

struct JobSummary {
  Index traces = 0;
  /// Of the first trace, before and after.
  Index input_samples = 0;
  Index output_samples = 0;
  double seconds = 0;
  std::string device;
  std::string output;
  Findings findings;
};

JobSummary run(const CorrelateJob& job, const io::Warn& warn, const ShowProgress& progress = {});

}  // namespace lagwise::seismic
