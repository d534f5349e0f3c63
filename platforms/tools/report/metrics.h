// The figures derived from a kernel's counters.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gputlm {

struct Config;
struct Sample;

struct Metric {
  const char* name;
  const char* unit;
  const char* meaning;
  /// Nothing where it is undefined, like the hit rate of no accesses.
  std::function<std::optional<double>(const Sample&)> compute;
  // Only for the utilisation of something that can be a bottleneck.
  const char* resource = nullptr;
  const char* keys = nullptr;  // Those that give more of it.
  bool is_shared_with_copies = false;

  /// It is a whole number, and that of two samples is their sum.
  bool is_count() const {
    return unit == std::string_view("nJ") || unit == std::string_view("scheduler-cycles");
  }
};

const std::vector<Metric>& metrics();
std::optional<double> metric(std::string_view name, const Sample& sample);

/// Sectors that the crossbar carried to or from L2 slices, external ones included.
double count_l2_sectors(const Sample& sample);

/// The counters of the time for which each way of each of a GPU's links was busy: all that it may
/// have.
std::vector<std::string> port_counters(const Config& config, bool of_nvlink);

/// A stall, and its share of all cycles of its kind.
struct ChiefStall {
  std::string reason;
  double share;
};
/// Of warps. "not_selected" is left out, since it only shows that other warps were running.
std::optional<ChiefStall> chief_stall(const Sample& sample);

}  // namespace gputlm
