// Where the user wants a job to run.
#pragma once

#include "lagwise/device.hpp"
#include "options/settings.hpp"

namespace lagwise::job {

struct DeviceRequest {
  enum class Kind { automatic, cpu, cuda };

  Kind kind = Kind::automatic;
  int ordinal = 0;
  /// 0 takes all.
  int threads = 0;
  /// Otherwise each of several processes may take a GPU of its own.
  bool names_ordinal = false;
};

/// Throws a usage error unless it is auto, cpu, cuda or cuda:N.
void check_device(std::string_view text);

inline constexpr options::Option kDevice{.name = "device",
                                         .value = "auto|cpu|cuda[:N]",
                                         .help = "auto takes whichever should finish first",
                                         .type = options::Type::text,
                                         .default_value = "auto",
                                         .check = check_device};
inline constexpr options::Option kThreads{.name = "threads",
                                          .value = "N",
                                          .help = "Use at most N cores; by default all",
                                          .type = options::Type::integer,
                                          .range = {0, 1 << 20}};

DeviceRequest device_request(const options::Settings& settings);

}  // namespace lagwise::job
