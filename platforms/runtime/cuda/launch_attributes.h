// The attributes of launches and streams.
#pragma once

#include <map>
#include <optional>

#include "platforms/runtime/cuda/abi.h"

namespace gputlm::cuda {

inline constexpr int kLeastPriority = 0;
inline constexpr int kGreatestPriority = -5;

/// cudaLaunchAttributeID.
enum class AttributeId : int {
  kIgnore,
  kAccessPolicyWindow,
  kCooperative,
  kSynchronizationPolicy,
  kClusterDimension,
  kClusterSchedulingPolicy,
  kProgrammaticSerialization,
  kProgrammaticEvent,
  kPriority,
  kMemorySyncDomainMap,
  kMemorySyncDomain,
  kPreferredClusterDimension,
  kLaunchCompletionEvent,
  kDeviceUpdatableKernelNode,
  kPreferredCarveOut,
  kNvlinkScheduling = 16,
  kPortableClusterMode,
  kSharedMemoryMode,
};

/// cudaLaunchAttributeValue.
union AttributeValue {
  int integers[16];
  struct {
    Event* handle;
    unsigned flags;
  } event;
  struct {
    void* base;
    std::size_t size;
  } window;
};

/// Whether a launch may exceed the portable size of clusters or of shared memory.
enum class PortabilityMode : int { kFromFunction, kRequirePortable, kAllowNonPortable };

struct LaunchOptions {
  /// An event that is recorded at the kernel's end, the latest time that CUDA allows.
  struct EventRecord {
    Event* event = nullptr;
    unsigned flags = 0;
  };

  bool cooperative = false;
  Dim3 cluster{0, 0, 0};
  std::optional<int> priority = std::nullopt;
  std::optional<int> preferred_carve_out = std::nullopt;
  PortabilityMode cluster_mode = PortabilityMode::kFromFunction;
  PortabilityMode shared_mode = PortabilityMode::kFromFunction;
  EventRecord programmatic_event{};
  EventRecord launch_completion_event{};
  std::map<AttributeId, AttributeValue> given_attributes{};

  /// Throws CudaApiError for an attribute that is invalid, or that the model lacks.
  void set_attribute(AttributeId id, const AttributeValue& value);
  /// The value that was set, or else the default.
  AttributeValue get_attribute(AttributeId id) const;
};

/// cudaLaunchConfig_t and CUlaunchConfig.
struct LaunchConfiguration {
  struct Attribute {
    AttributeId id;
    AttributeValue value;
  };
  Dim3 grid;
  Dim3 block;
  std::size_t shared_field;  // CUlaunchConfig has only the lower half.
  Stream* stream;
  const Attribute* attributes;
  unsigned attribute_count;

  std::size_t get_shared_bytes() const {
    return is_driver_call ? static_cast<unsigned>(shared_field) : shared_field;
  }
  LaunchOptions parse_options() const;
};

}  // namespace gputlm::cuda
