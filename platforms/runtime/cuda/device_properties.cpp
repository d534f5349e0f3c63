// What the program is told about the device, all from the configuration.
#include <algorithm>
#include <cstring>

#include "modules/isa/graphics/ray_walk.h"
#include "modules/isa/ir/address_space.h"
#include "modules/sm/occupancy.h"
#include "platforms/config/config.h"
#include "platforms/runtime/cuda/runtime.h"
#include "platforms/runtime/cuda/texture_table.h"
#include "platforms/runtime/cuda/visible_devices.h"

namespace gputlm::cuda {
namespace {

/// One fact, with its cudaDeviceAttr and its place in each version's cudaDeviceProp. Zero is none.
struct Property {
  int attribute;
  Bytes offset_13;
  Bytes offset_12;
  Bytes size;
  std::uint64_t value;
};

constexpr Bytes kPropertiesSize13 = 1008;
constexpr Bytes kPropertiesSize12 = 1032;
constexpr Bytes kNameSize = 256;

void add_texture_limits(std::vector<Property>& all) {
  const auto add = [&all](int attribute, Bytes offset, std::initializer_list<Bytes> limits) {
    constexpr Bytes kLaterIn12 = 16;
    for (const Bytes limit : limits) {
      all.push_back({attribute++, offset, offset + kLaterIn12, sizeof(int), limit});
      offset += sizeof(int);
    }
  };
  all.push_back({21, 396, 408, 4, kMaxLine.x});                 // maxTexture1D
  all.push_back({69, 0, 416, 4, kMaxLinear});                   // maxTexture1DLinear
  add(22, 404, {kMaxPlane.x, kMaxPlane.y});                     // maxTexture2D
  add(70, 420, {kMaxPitched.x, kMaxPitched.y, kMaxPitched.z});  // maxTexture2DLinear
  add(45, 432, {kMaxLayers.x, kMaxLayers.y});                   // maxTexture2DGather
  add(24, 440, {kMaxVolume.x, kMaxVolume.y, kMaxVolume.z});     // maxTexture3D
  add(52, 464, {kMaxLayers.x});                                 // maxTextureCubemap
  add(42, 468, {kMaxLayers.x, kMaxLayers.z});                   // maxTexture1DLayered
  add(27, 476, {kMaxLayers.x, kMaxLayers.y, kMaxLayers.z});     // maxTexture2DLayered
  add(53, 488, {kMaxLayers.x, kMaxLayers.z / 6 * 6});           // maxTextureCubemapLayered
}

std::vector<Property> properties_of(const Config& config, GpuIndex gpu) {
  const SmConfig& sm = config.sm;
  const Bytes block_shared = max_shared_per_block(sm, config.l1.size);
  std::vector<Property> all{
      {0, 288, 288, 8, config.dram.size},                                   // totalGlobalMem
      {8, 296, 296, 8, std::min(48 * kKiB, block_shared)},                  // sharedMemPerBlock
      {12, 304, 304, 4, sm.registers},                                      // regsPerBlock
      {10, 308, 308, 4, sm.warp_size},                                      // warpSize
      {11, 312, 312, 8, 0x7fffffff},                                        // memPitch
      {1, 320, 320, 4, sm.max_block_threads},                               // maxThreadsPerBlock
      {2, 324, 324, 4, sm.max_block_threads},                               // maxThreadsDim[0]
      {3, 328, 328, 4, sm.max_block_threads},                               // maxThreadsDim[1]
      {4, 332, 332, 4, Driver::kMaxBlockZ},                                 // maxThreadsDim[2]
      {5, 336, 336, 4, Driver::kMaxGrid.x},                                 // maxGridSize[0]
      {6, 340, 340, 4, Driver::kMaxGrid.y},                                 // maxGridSize[1]
      {7, 344, 344, 4, Driver::kMaxGrid.z},                                 // maxGridSize[2]
      {13, 0, 348, 4, config.gpu.clock / 1000},                             // clockRate
      {9, 352, 352, 8, 64 * kKiB},                                          // totalConstMem
      {75, 360, 360, 4, config.gpu.isa / 10},                               // major
      {76, 364, 364, 4, config.gpu.isa % 10},                               // minor
      {14, 368, 368, 8, DeviceAllocator::kAlignment},                       // textureAlignment
      {51, 376, 376, 8, kSectorBytes},                                      // texturePitchAlignment
      {15, 0, 384, 4, 1},                                                   // deviceOverlap
      {16, 384, 388, 4, sm.count},                                          // multiProcessorCount
      {19, 392, 400, 4, 1},                                                 // canMapHostMemory
      {31, 560, 576, 4, 1},                                                 // concurrentKernels
      {33, 568, 584, 4, get_pci_bus(gpu)},                                  // pciBusID
      {40, 584, 600, 4, config.copy_engine.engines()},                      // asyncEngineCount
      {41, 588, 604, 4, 1},                                                 // unifiedAddressing
      {36, 0, 608, 4, config.dram.data_rate / 2000},                        // memoryClockRate
      {37, 592, 612, 4, 8 * config.dram.channels * config.dram.bus_width},  // memoryBusWidth
      {38, 596, 616, 4, std::min<Bytes>(config.l2.size, 0x7fffffff)},       // l2CacheSize
      {39, 604, 624, 4, sm.max_warps * sm.warp_size},          // maxThreadsPerMultiProcessor
      {78, 608, 628, 4, 1},                                    // streamPrioritiesSupported
      {79, 612, 632, 4, 1},                                    // globalL1CacheSupported
      {80, 616, 636, 4, 1},                                    // localL1CacheSupported
      {81, 624, 640, 8, shared_capacity(sm, config.l1.size)},  // sharedMemPerMultiprocessor
      {82, 632, 648, 4, sm.registers},                         // regsPerMultiprocessor
      {83, 636, 652, 4, 1},                                    // managedMemory
      {87, 0, 668, 4,
       static_cast<std::uint64_t>(static_cast<double>(sm.fp32_lanes) /
                                  sm.fp64_lanes_each())},     // singleToDoublePrecisionPerfRatio
      {89, 656, 676, 4, 1},                                   // concurrentManagedAccess
      {91, 664, 684, 4, 1},                                   // canUseHostPointerForRegisteredMem
      {95, 668, 688, 4, 1},                                   // cooperativeLaunch
      {97, 672, 696, 8, block_shared},                        // sharedMemPerBlockOptin
      {106, 688, 712, 4, sm.max_blocks},                      // maxBlocksPerMultiProcessor
      {111, 696, 720, 8, sm.shared_reserve},                  // reservedSharedMemPerBlock
      {99, 704, 728, 4, 1},                                   // hostRegisterSupported
      {115, 720, 744, 4, 1},                                  // memoryPoolsSupported
      {120, 748, 772, 4, config.cluster.exists() ? 1U : 0U},  // clusterLaunch
      {102, 0, 0, 4, 1},  // The driver's VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED
      {126, 0, 0, 4, 1},  // Memory synchronization domains
      {127, 0, 0, 4, config.tma.width != 0 ? 1U : 0U},  // The driver's TENSOR_MAP_ACCESS_SUPPORTED
      {rays::kWindowAttribute, 0, 0, 4, config.rt.exists() ? isa::kRayWindow : 0},
  };
  add_texture_limits(all);
  return all;
}

std::string get_device_name(const Config& config) { return "gputlm " + config.name; }

Status get_properties(Byte* properties, int device, Bytes size, Bytes Property::*offset) {
  return host_call([&](Runtime& runtime) {
    const GpuIndex gpu = runtime.get_devices().get_gpu(device);
    require(properties != nullptr);
    std::memset(properties, 0, size);
    get_device_name(runtime.get_config()).copy(reinterpret_cast<char*>(properties), kNameSize - 1);
    std::memcpy(properties + kNameSize, get_uuid(gpu).data(), sizeof(Uuid));
    for (const Property& property : properties_of(runtime.get_config(), gpu)) {
      if (property.*offset != 0)
        std::memcpy(properties + property.*offset, &property.value, property.size);
    }
  });
}

}  // namespace

GPUTLM_CUDA_API Status cudaGetDeviceProperties(Byte* properties, int device) {
  return get_properties(properties, device, kPropertiesSize13, &Property::offset_13);
}

/// CUDA 12's.
GPUTLM_CUDA_API Status cudaGetDeviceProperties_v2(Byte* properties, int device) {
  return get_properties(properties, device, kPropertiesSize12, &Property::offset_12);
}

GPUTLM_CUDA_API Status cuDeviceGet(int* device, int ordinal) {
  return driver_host_call([&](Runtime& runtime) {
    runtime.get_devices().get_gpu(ordinal);
    write_result(device, ordinal);
  });
}

GPUTLM_CUDA_API Status cuDeviceGetName(char* name, int size, int device) {
  return driver_host_call([&](Runtime& runtime) {
    runtime.get_devices().get_gpu(device);
    require(name != nullptr && size > 0);
    name[get_device_name(runtime.get_config()).copy(name, size - 1)] = '\0';
  });
}

GPUTLM_CUDA_API Status cuDeviceGetUuid(Uuid* uuid, int device) {
  return driver_host_call([&](Runtime& runtime) {
    write_result(uuid, get_uuid(runtime.get_devices().get_gpu(device)));
  });
}

GPUTLM_CUDA_API Status cuDeviceTotalMem_v2(std::size_t* bytes, int device) {
  return driver_host_call([&](Runtime& runtime) {
    runtime.get_devices().get_gpu(device);
    write_result(bytes, runtime.get_config().dram.size.value());
  });
}

GPUTLM_CUDA_API Status cuDeviceComputeCapability(int* major, int* minor, int device) {
  return driver_host_call([&](Runtime& runtime) {
    runtime.get_devices().get_gpu(device);
    write_result(major, runtime.get_config().gpu.isa / 10);
    write_result(minor, runtime.get_config().gpu.isa % 10);
  });
}

/// Features that are absent are zero.
GPUTLM_CUDA_API Status cudaDeviceGetAttribute(int* value, int attribute, int device) {
  constexpr int kLastAttribute = 148;
  return host_call([&](Runtime& runtime) {
    const GpuIndex gpu = runtime.get_devices().get_gpu(device);
    require((attribute > 0 && attribute <= kLastAttribute) || attribute == rays::kWindowAttribute);
    write_result(value, 0);
    for (const Property& property : properties_of(runtime.get_config(), gpu)) {
      if (property.attribute == attribute) write_result(value, property.value);
    }
  });
}

}  // namespace gputlm::cuda
