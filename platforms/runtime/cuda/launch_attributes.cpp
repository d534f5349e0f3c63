#include "platforms/runtime/cuda/launch_attributes.h"

#include <algorithm>

#include "platforms/runtime/cuda/api_error.h"

namespace gputlm::cuda {

void LaunchOptions::set_attribute(AttributeId id, const AttributeValue& value) {
  given_attributes[id] = value;
  const int integer = value.integers[0];
  const auto get_in_range = [integer](int minimum, int maximum) {
    require(integer >= minimum && integer <= maximum);
    return integer;
  };
  const auto get_event = [&value] {
    require(value.event.handle != nullptr, Status::kInvalidResourceHandle);
    return EventRecord{value.event.handle, value.event.flags};
  };
  switch (id) {
    // These permit an overlap or a larger cluster, but demand neither.
    case AttributeId::kProgrammaticSerialization:
    case AttributeId::kPreferredClusterDimension:
    case AttributeId::kIgnore: return;
    case AttributeId::kAccessPolicyWindow:
      return require_supported(value.window.size == 0, "cudaLaunchAttributeAccessPolicyWindow");
    case AttributeId::kCooperative: cooperative = integer != 0; return;
    case AttributeId::kClusterDimension:
      cluster = {static_cast<std::uint32_t>(integer), static_cast<std::uint32_t>(value.integers[1]),
                 static_cast<std::uint32_t>(value.integers[2])};
      return require(cluster.volume() != 0 || (cluster.x | cluster.y | cluster.z) == 0,
                     Status::kInvalidClusterSize);
    case AttributeId::kClusterSchedulingPolicy:  // Blocks are spread, which each policy permits.
      get_in_range(0, 2);
      return;
    case AttributeId::kProgrammaticEvent: programmatic_event = get_event(); return;
    case AttributeId::kLaunchCompletionEvent: launch_completion_event = get_event(); return;
    case AttributeId::kPriority:
      priority = std::clamp(integer, kGreatestPriority, kLeastPriority);
      return;
    case AttributeId::kMemorySyncDomainMap:  // The device has one domain.
      return require((integer & 0xffff) == 0);
    case AttributeId::kMemorySyncDomain: get_in_range(0, 1); return;
    case AttributeId::kDeviceUpdatableKernelNode:
      return require_supported(integer == 0, "cudaLaunchAttributeDeviceUpdatableKernelNode");
    case AttributeId::kPreferredCarveOut: preferred_carve_out = get_in_range(-1, 100); return;
    case AttributeId::kNvlinkScheduling:
      return require_supported(integer == 0, "cudaLaunchAttributeNvlinkUtilCentricScheduling");
    case AttributeId::kPortableClusterMode:
      cluster_mode = static_cast<PortabilityMode>(get_in_range(0, 2));
      return;
    case AttributeId::kSharedMemoryMode:
      shared_mode = static_cast<PortabilityMode>(get_in_range(0, 2));
      return;
    default: throw CudaApiError{Status::kInvalidValue};
  }
}

AttributeValue LaunchOptions::get_attribute(AttributeId id) const {
  if (const auto given = given_attributes.find(id); given != given_attributes.end())
    return given->second;
  AttributeValue value{};
  if (id == AttributeId::kCooperative) value.integers[0] = cooperative ? 1 : 0;
  if (id == AttributeId::kPriority) value.integers[0] = priority.value_or(kLeastPriority);
  if (id == AttributeId::kPreferredCarveOut) value.integers[0] = -1;
  return value;
}

LaunchOptions LaunchConfiguration::parse_options() const {
  require(attribute_count == 0 || attributes != nullptr);
  LaunchOptions options;
  for (unsigned index = 0; index < attribute_count; ++index)
    options.set_attribute(attributes[index].id, attributes[index].value);
  return options;
}

}  // namespace gputlm::cuda
