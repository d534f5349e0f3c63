// Checks the offset of each field of cudaDeviceProp, against the headers of CUDA 12 or 13.
#pragma once

#include "testbenches/programs/contract.h"

inline int get_attribute(cudaDeviceAttr attribute) {
  int value = -1;
  EXPECT_OK(cudaDeviceGetAttribute(&value, attribute, 0));
  return value;
}

#define EXPECT_PROPERTY(field, attribute) \
  EXPECT_EQ(guarded.properties.field, get_attribute(cudaDevAttr##attribute))

inline void check_device_properties() {
  struct {
    cudaDeviceProp properties;
    int guard = -1;
  } guarded;
  std::memset(&guarded.properties, 0xff, sizeof(guarded.properties));
  EXPECT_OK(cudaGetDeviceProperties(&guarded.properties, 0));
  EXPECT_EQ(guarded.guard, -1);
  EXPECT_EQ(reinterpret_cast<const int*>(&guarded.properties + 1)[-1], 0);
  CUuuid uuid{};
  size_t total_size = 0;
  EXPECT_OK(cuDeviceGetUuid(&uuid, 0));
  EXPECT_OK(std::memcmp(&uuid, &guarded.properties.uuid, sizeof(uuid)));
  EXPECT_OK(cuDeviceTotalMem(&total_size, 0));
  EXPECT_EQ(guarded.properties.totalGlobalMem, total_size);
  EXPECT_PROPERTY(sharedMemPerBlock, MaxSharedMemoryPerBlock);
  EXPECT_PROPERTY(regsPerBlock, MaxRegistersPerBlock);
  EXPECT_PROPERTY(warpSize, WarpSize);
  EXPECT_PROPERTY(memPitch, MaxPitch);
  EXPECT_PROPERTY(maxThreadsPerBlock, MaxThreadsPerBlock);
  EXPECT_PROPERTY(maxThreadsDim[0], MaxBlockDimX);
  EXPECT_PROPERTY(maxThreadsDim[1], MaxBlockDimY);
  EXPECT_PROPERTY(maxThreadsDim[2], MaxBlockDimZ);
  EXPECT_PROPERTY(maxGridSize[0], MaxGridDimX);
  EXPECT_PROPERTY(maxGridSize[1], MaxGridDimY);
  EXPECT_PROPERTY(maxGridSize[2], MaxGridDimZ);
  EXPECT_PROPERTY(totalConstMem, TotalConstantMemory);
  EXPECT_PROPERTY(major, ComputeCapabilityMajor);
  EXPECT_PROPERTY(minor, ComputeCapabilityMinor);
  EXPECT_PROPERTY(textureAlignment, TextureAlignment);
  EXPECT_PROPERTY(texturePitchAlignment, TexturePitchAlignment);
  EXPECT_PROPERTY(multiProcessorCount, MultiProcessorCount);
  EXPECT_PROPERTY(canMapHostMemory, CanMapHostMemory);
  EXPECT_PROPERTY(maxTexture1D, MaxTexture1DWidth);
  EXPECT_PROPERTY(maxTexture2D[0], MaxTexture2DWidth);
  EXPECT_PROPERTY(maxTexture2D[1], MaxTexture2DHeight);
  EXPECT_PROPERTY(maxTexture2DLinear[0], MaxTexture2DLinearWidth);
  EXPECT_PROPERTY(maxTexture2DLinear[1], MaxTexture2DLinearHeight);
  EXPECT_PROPERTY(maxTexture2DLinear[2], MaxTexture2DLinearPitch);
  EXPECT_PROPERTY(maxTexture2DGather[0], MaxTexture2DGatherWidth);
  EXPECT_PROPERTY(maxTexture2DGather[1], MaxTexture2DGatherHeight);
  EXPECT_PROPERTY(maxTexture3D[0], MaxTexture3DWidth);
  EXPECT_PROPERTY(maxTexture3D[1], MaxTexture3DHeight);
  EXPECT_PROPERTY(maxTexture3D[2], MaxTexture3DDepth);
  EXPECT_PROPERTY(maxTextureCubemap, MaxTextureCubemapWidth);
  EXPECT_PROPERTY(maxTexture1DLayered[0], MaxTexture1DLayeredWidth);
  EXPECT_PROPERTY(maxTexture1DLayered[1], MaxTexture1DLayeredLayers);
  EXPECT_PROPERTY(maxTexture2DLayered[0], MaxTexture2DLayeredWidth);
  EXPECT_PROPERTY(maxTexture2DLayered[1], MaxTexture2DLayeredHeight);
  EXPECT_PROPERTY(maxTexture2DLayered[2], MaxTexture2DLayeredLayers);
  EXPECT_PROPERTY(maxTextureCubemapLayered[0], MaxTextureCubemapLayeredWidth);
  EXPECT_PROPERTY(maxTextureCubemapLayered[1], MaxTextureCubemapLayeredLayers);
  EXPECT_PROPERTY(concurrentKernels, ConcurrentKernels);
  EXPECT_PROPERTY(pciBusID, PciBusId);
  EXPECT_PROPERTY(asyncEngineCount, AsyncEngineCount);
  EXPECT_PROPERTY(unifiedAddressing, UnifiedAddressing);
  EXPECT_PROPERTY(memoryBusWidth, GlobalMemoryBusWidth);
  EXPECT_PROPERTY(l2CacheSize, L2CacheSize);
  EXPECT_PROPERTY(maxThreadsPerMultiProcessor, MaxThreadsPerMultiProcessor);
  EXPECT_PROPERTY(streamPrioritiesSupported, StreamPrioritiesSupported);
  EXPECT_PROPERTY(globalL1CacheSupported, GlobalL1CacheSupported);
  EXPECT_PROPERTY(localL1CacheSupported, LocalL1CacheSupported);
  EXPECT_PROPERTY(sharedMemPerMultiprocessor, MaxSharedMemoryPerMultiprocessor);
  EXPECT_PROPERTY(regsPerMultiprocessor, MaxRegistersPerMultiprocessor);
  EXPECT_PROPERTY(managedMemory, ManagedMemory);
  EXPECT_PROPERTY(concurrentManagedAccess, ConcurrentManagedAccess);
  EXPECT_PROPERTY(canUseHostPointerForRegisteredMem, CanUseHostPointerForRegisteredMem);
  EXPECT_PROPERTY(cooperativeLaunch, CooperativeLaunch);
  EXPECT_PROPERTY(sharedMemPerBlockOptin, MaxSharedMemoryPerBlockOptin);
  EXPECT_PROPERTY(maxBlocksPerMultiProcessor, MaxBlocksPerMultiprocessor);
  EXPECT_PROPERTY(reservedSharedMemPerBlock, ReservedSharedMemoryPerBlock);
  EXPECT_PROPERTY(hostRegisterSupported, HostRegisterSupported);
  EXPECT_PROPERTY(memoryPoolsSupported, MemoryPoolsSupported);
  EXPECT_PROPERTY(clusterLaunch, ClusterLaunch);
#if CUDART_VERSION < 13000
  EXPECT_PROPERTY(clockRate, ClockRate);
  EXPECT_PROPERTY(deviceOverlap, GpuOverlap);
  EXPECT_PROPERTY(maxTexture1DLinear, MaxTexture1DLinearWidth);
  EXPECT_PROPERTY(memoryClockRate, MemoryClockRate);
  EXPECT_PROPERTY(singleToDoublePrecisionPerfRatio, SingleToDoublePrecisionPerfRatio);
#endif
}
