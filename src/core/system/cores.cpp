#include "core/system/cores.hpp"

#include <sched.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <string>
#include <thread>

namespace lagwise::detail {
namespace {

namespace fs = std::filesystem;

// Version 2 keeps "quota period" in one file, and version 1 in two. "max" and -1 mean no limit.
std::optional<int> quota_of(const fs::path& group) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min(std::ceil(quota / period), 1e6));
}

int cores_in_affinity_mask() {
  cpu_set_t masks[8];  // 8,192 CPUs, the most that Linux is built for
  if (sched_getaffinity(0, sizeof masks, masks) != 0) {
    return static_cast<int>(std::thread::hardware_concurrency());
  }
  return CPU_COUNT_S(sizeof masks, masks);
}

}  // namespace

std::optional<int> cpu_quota(const fs::path& membership, const fs::path& hierarchy) {
  std::optional<int> tightest;
  std::ifstream lines(membership);
  for (std::string id, controllers, group; std::getline(lines, id, ':') &&
                                           std::getline(lines, controllers, ':') &&
                                           std::getline(lines, group);) {
    const bool unified = controllers.empty();
    if (!unified && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    const fs::path root = unified ? hierarchy : hierarchy / "cpu";
    for (fs::path path = fs::path(group).relative_path();; path = path.parent_path()) {
      if (const auto quota = quota_of(root / path)) {
        tightest = std::min(*quota, tightest.value_or(*quota));
      }
      if (path.empty()) break;
    }
  }
  return tightest;
}

int available_cores() {
  static const std::optional<int> quota = cpu_quota("/proc/self/cgroup", "/sys/fs/cgroup");
  const int allowed = std::max(1, cores_in_affinity_mask());
  return std::min(allowed, quota.value_or(allowed));
}

}  // namespace lagwise::detail
