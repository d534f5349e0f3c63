#include "platforms/runtime/cuda/visible_devices.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <optional>
#include <string>

#include "modules/common/text.h"

namespace gputlm::cuda {
namespace {

constexpr std::string_view kUuidPrefix = "GPU-";

std::string format_uuid(const Uuid& uuid) {
  std::string text(kUuidPrefix);
  for (std::size_t index = 0; index < uuid.size(); ++index) {
    const bool starts_group = index >= 4 && index <= 10 && index % 2 == 0;
    text += fmt::format("{}{:02x}", starts_group ? "-" : "", uuid[index]);
  }
  return text;
}

std::optional<GpuIndex> parse_entry(const std::string& entry, GpuIndex gpu_count) {
  if (entry.rfind(kUuidPrefix, 0) == 0) {
    std::vector<GpuIndex> matches;
    for (GpuIndex gpu = 0; gpu < gpu_count; ++gpu) {
      if (format_uuid(get_uuid(gpu)).rfind(entry, 0) == 0) matches.push_back(gpu);
    }
    return matches.size() == 1 ? std::optional(matches[0]) : std::nullopt;
  }
  char* end = nullptr;
  const unsigned long index = std::strtoul(entry.c_str(), &end, 10);
  return end != entry.c_str() && index < gpu_count ? std::optional<GpuIndex>(index) : std::nullopt;
}

}  // namespace

Uuid get_uuid(GpuIndex gpu) { return {static_cast<Byte>(gpu + 1)}; }

std::vector<GpuIndex> parse_visible_devices(const char* list, GpuIndex gpu_count) {
  std::vector<GpuIndex> gpus;
  if (list == nullptr) {
    gpus.resize(gpu_count);
    std::iota(gpus.begin(), gpus.end(), 0);
    return gpus;
  }
  for (std::string_view rest = list; !rest.empty();) {
    const std::optional<GpuIndex> gpu = parse_entry(std::string(take_until(rest, ",")), gpu_count);
    if (!gpu) break;
    if (std::count(gpus.begin(), gpus.end(), *gpu) != 0) return {};
    gpus.push_back(*gpu);
  }
  return gpus;
}

}  // namespace gputlm::cuda
