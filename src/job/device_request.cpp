#include "job/device_request.hpp"

namespace lagwise::job {
namespace {

using Kind = DeviceRequest::Kind;

DeviceRequest parse_device(std::string_view text) {
  constexpr std::string_view kNumberedGpu = "cuda:";
  if (text.starts_with(kNumberedGpu)) {
    const Index ordinal = options::to_integer(text.substr(kNumberedGpu.size()), 0, 1023);
    return {.kind = Kind::cuda, .ordinal = static_cast<int>(ordinal), .names_ordinal = true};
  }
  if (text == "cuda") return {Kind::cuda};
  if (text == "cpu") return {Kind::cpu};
  if (text != "auto") options::refuse_value(kDevice.value, text);
  return {};
}

}  // namespace

void check_device(std::string_view text) { parse_device(text); }

DeviceRequest device_request(const options::Settings& settings) {
  DeviceRequest request = parse_device(settings.text(kDevice));
  request.threads = static_cast<int>(settings.integer(kThreads).value_or(0));
  return request;
}

}  // namespace lagwise::job
