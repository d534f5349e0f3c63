#include "platforms/runtime/nccl/communicator_config.h"

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <optional>

#include "modules/common/text.h"
#include "platforms/runtime/nccl/failure.h"

namespace gputlm::nccl {
namespace {

constexpr ncclConfig_t kDefaultConfig = NCCL_CONFIG_INITIALIZER;
constexpr int kMaxChannels = KernelConfig::kMaxChannels;
constexpr int kMaxClusterSize = 8;

struct IntegerField {
  const char* name;
  int ncclConfig_t::*member;
  unsigned first_version;
  int min;
  int max;
  const char* variable = nullptr;  // The environment variable that overrides the field.
};

/// Fields without a variable are only validated. They, netName and trafficClass configure networks,
/// NVLink SHARP, windows and Blackwell's block scheduler, none of which a simulated system has.
constexpr IntegerField kIntegerFields[] = {
    {"blocking", &ncclConfig_t::blocking, NCCL_VERSION(2, 14, 0), 0, 1, "NCCL_COMM_BLOCKING"},
    {"cgaClusterSize", &ncclConfig_t::cgaClusterSize, NCCL_VERSION(2, 17, 0), 0, kMaxClusterSize,
     "NCCL_CGA_CLUSTER_SIZE"},
    {"minCTAs", &ncclConfig_t::minCTAs, NCCL_VERSION(2, 17, 0), 1, INT_MAX, "NCCL_MIN_CTAS"},
    {"maxCTAs", &ncclConfig_t::maxCTAs, NCCL_VERSION(2, 17, 0), 1, INT_MAX, "NCCL_MAX_CTAS"},
    {"splitShare", &ncclConfig_t::splitShare, NCCL_VERSION(2, 18, 0), 0, 1,
     "NCCL_COMM_SPLIT_SHARE_RESOURCES"},
    {"shrinkShare", &ncclConfig_t::shrinkShare, NCCL_VERSION(2, 27, 0), 0, 1,
     "NCCL_COMM_SHRINK_SHARE_RESOURCES"},
    {"collnetEnable", &ncclConfig_t::collnetEnable, NCCL_VERSION(2, 27, 0), 0, 1},
    {"CTAPolicy", &ncclConfig_t::CTAPolicy, NCCL_VERSION(2, 27, 0), 0, NCCL_CTA_POLICY_ZERO},
    {"nvlsCTAs", &ncclConfig_t::nvlsCTAs, NCCL_VERSION(2, 27, 0), 1, INT_MAX},
    {"nChannelsPerNetPeer", &ncclConfig_t::nChannelsPerNetPeer, NCCL_VERSION(2, 28, 0), 1,
     kMaxChannels},
    {"nvlinkCentricSched", &ncclConfig_t::nvlinkCentricSched, NCCL_VERSION(2, 28, 0), 0, 1}};

/// Returns an empty string if the variable is not set.
std::string_view get_variable(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? text : "";
}

std::optional<int> parse_integer_variable(const char* name, int min, int max) {
  const std::string_view text = get_variable(name);
  if (text.empty()) return std::nullopt;
  int value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  require_argument(error == std::errc() && end == text.end() && value >= min && value <= max,
                   "{} is '{}'; expected an integer from {} to {}", name, text, min, max);
  return value;
}

/// The variable is a comma-separated list of the enabled choices, or after '^' of the disabled
/// ones.
bool is_choice_enabled(const char* name, std::string_view choice) {
  std::string_view list = get_variable(name);
  if (list.empty()) return true;
  require_usage(list.find_first_of(":;") == std::string_view::npos,
                "{}={} is not supported: it has a list for an individual collective", name, list);
  const bool is_exclusion = list.front() == '^';
  if (is_exclusion) list.remove_prefix(1);
  while (!list.empty()) {
    if (boost::iequals(take_until(list, ","), choice)) return !is_exclusion;
  }
  return is_exclusion;
}

NcclConfig::Algorithm parse_algorithm_variable() {
  const bool has_ring = is_choice_enabled("NCCL_ALGO", "Ring");
  const bool has_tree = is_choice_enabled("NCCL_ALGO", "Tree");
  require_usage(has_ring || has_tree, "NCCL_ALGO={} is not supported; expected Ring or Tree",
                get_variable("NCCL_ALGO"));
  return !has_tree ? NcclConfig::kRing : !has_ring ? NcclConfig::kTree : NcclConfig::kAuto;
}

/// These would change the time of an operation within one node.
void reject_unsupported_variables() {
  require_usage(is_choice_enabled("NCCL_PROTO", "Simple"),
                "NCCL_PROTO={} is not supported; expected Simple", get_variable("NCCL_PROTO"));
  constexpr std::pair<const char*, const char*> kReplacements[] = {
      {"NCCL_P2P_DISABLE", "system.fabric"},
      {"NCCL_BUFFSIZE", "nccl.slice"},
      {"NCCL_NTHREADS", "sm.max_block_threads"}};
  for (const auto& [name, key] : kReplacements) {
    const std::string_view value = get_variable(name);
    require_usage(value.empty() || value == "0",
                  "{}={} is not supported; unset it and see the key {}", name, value, key);
  }
}

/// Fields that the caller's version of the struct lacks are undefined in the result.
ncclConfig_t read_config(const ncclConfig_t* given) {
  ncclConfig_t config = kDefaultConfig;
  if (given == nullptr) return config;
  config.magic = 0;
  std::memcpy(&config, given, std::min(given->size, sizeof(config)));
  require_argument(config.magic == kDefaultConfig.magic,
                   "config was not initialized with NCCL_CONFIG_INITIALIZER");
  for (const IntegerField& field : kIntegerFields) {
    int& value = config.*field.member;
    if (config.version < field.first_version) value = NCCL_CONFIG_UNDEF_INT;
    require_argument(value == NCCL_CONFIG_UNDEF_INT || (value >= field.min && value <= field.max),
                     "config.{} is {}; expected {} to {}", field.name, value, field.min, field.max);
  }
  require_argument(config.maxCTAs == NCCL_CONFIG_UNDEF_INT || config.minCTAs <= config.maxCTAs,
                   "config.minCTAs is {}; expected at most config.maxCTAs, {}", config.minCTAs,
                   config.maxCTAs);
  return config;
}

int get_value_or(int field, int default_value) {
  return field != NCCL_CONFIG_UNDEF_INT ? field : default_value;
}

}  // namespace

CommunicatorConfig parse_communicator_config(const ncclConfig_t* config) {
  reject_unsupported_variables();
  ncclConfig_t fields = read_config(config);
  for (const IntegerField& field : kIntegerFields) {
    if (field.variable == nullptr) continue;
    fields.*field.member =
        parse_integer_variable(field.variable, field.min, field.max).value_or(fields.*field.member);
  }
  // As in NCCL, maxCTAs overrides minCTAs, and NCCL_MIN_NCHANNELS overrides both maxima.
  const int max_ctas = std::min(get_value_or(fields.maxCTAs, kMaxChannels), kMaxChannels);
  const int min_channels = std::max(
      std::min(get_value_or(fields.minCTAs, 1), max_ctas),
      std::min(parse_integer_variable("NCCL_MIN_NCHANNELS", 0, INT_MAX).value_or(0), kMaxChannels));
  const int max_channels = std::min(
      max_ctas, parse_integer_variable("NCCL_MAX_NCHANNELS", 1, INT_MAX).value_or(kMaxChannels));

  CommunicatorConfig result;
  result.is_blocking = fields.blocking != 0;
  result.shares_with_split = fields.splitShare == 1;
  result.shares_with_shrink = fields.shrinkShare == 1;
  result.kernel.min_channels = min_channels;
  result.kernel.max_channels = std::max(min_channels, max_channels);
  result.kernel.cluster_size = get_value_or(fields.cgaClusterSize, 0);
  result.kernel.algorithm = parse_algorithm_variable();
  return result;
}

}  // namespace gputlm::nccl
