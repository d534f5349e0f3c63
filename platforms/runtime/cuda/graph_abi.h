// The parameter structures of graph nodes.
#pragma once

#include <array>

#include "platforms/runtime/cuda/abi.h"

namespace gputlm::cuda {

struct Context;

/// cudaGraphNodeType and CUgraphNodeType.
enum class NodeType : int {
  kKernel,
  kMemcpy,
  kMemset,
  kHost,
  kChildGraph,
  kEmpty,
  kEventWait,
  kEventRecord,
  kSemaphoreSignal,
  kSemaphoreWait,
  kAllocation,
  kFree,
  kBatchMemoryOperation,
  kConditional,
};

/// cudaGraphEdgeData. It only relaxes an order, so a launch keeps the full dependency.
struct EdgeData {
  static constexpr std::uint8_t kProgrammaticPort = 1;
  static constexpr std::uint8_t kLaunchCompletionPort = 2;
  static constexpr std::uint8_t kProgrammaticType = 1;

  std::uint8_t from_port = 0;
  std::uint8_t to_port = 0;
  std::uint8_t type = 0;
  std::array<std::uint8_t, 5> reserved{};

  bool operator==(const EdgeData& other) const {
    return from_port == other.from_port && to_port == other.to_port && type == other.type &&
           reserved == other.reserved;
  }
};

/// CUDA_KERNEL_NODE_PARAMS_v2 and _v3. `kernel` and `context` apply if `common.function` is null.
struct DriverKernelParameters {
  KernelParameters common;
  const void* kernel = nullptr;
  Context* context = nullptr;
};

/// CUDA_MEMCPY3D.
struct DriverCopyParameters {
  enum MemoryType : int { kHost = 1, kDevice, kArray, kUnified };
  struct Side {
    Triple position;
    std::size_t mipmap_level;
    MemoryType type;
    void* host_pointer;
    void* device_pointer;
    Array* array;
    void* reserved;
    std::size_t pitch;
    std::size_t height;
  };
  Side from;
  Side to;
  Triple extent;
};

/// cudaMemAccessDesc.
struct AllocationNodeAccess {
  MemoryLocation location;
  enum Flags : int { kNone, kRead, kReadWrite = 3 } flags;
};

/// cudaMemAllocNodeParams.
struct AllocationNodeParameters {
  static constexpr int kPinnedType = 1;

  // cudaMemPoolProps.
  int allocation_type;
  int handle_types;
  MemoryLocation location;
  std::uint64_t other_pool_properties[9];  // They apply only to a pool that the program creates.

  const AllocationNodeAccess* accesses;
  std::size_t access_count;
  std::size_t size;
  void* pointer;
};

/// cudaChildGraphNodeParams.
struct ChildGraphParameters {
  Graph* graph;
  enum Ownership : int { kClone, kMove } ownership;
};

/// cudaMemcpyNodeParams and CUDA_MEMCPY_NODE_PARAMS. Only the driver API's has `context`.
template <typename Parameters>
struct CopyNodeParameters {
  std::uint64_t flags;  // And a reserved field.
  Context* context;
  Parameters copy;
};

/// CUDA_MEMSET_NODE_PARAMS_v2.
struct DriverFillParameters {
  FillParameters common;
  Context* context;
};

/// cudaGraphNodeParams and CUgraphNodeParams.
struct NodeParameters {
  NodeType type;
  std::array<int, 3> reserved;
  /// A union of the parameter structures, followed by a reserved field.
  std::array<std::uint8_t, 240> payload;
};

}  // namespace gputlm::cuda
