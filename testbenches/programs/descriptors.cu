// The descriptors and arguments of arrays, texture objects and tensor maps. The argument selects a
// check. The assertions at the top compare gputlm's struct layouts with the toolkit's.
#include <cuda.h>
#include <dlfcn.h>

#include <cstring>
#include <numeric>
#include <string>

#include "check.h"
#include "contract.h"
#include "platforms/runtime/cuda/array_flags.h"
#include "platforms/runtime/cuda/texture_abi.h"
#include "testbenches/workloads/texture.h"

namespace {

namespace model = gputlm::cuda;

#define ASSERT_FIELD(Model, model_field, Toolkit, toolkit_field)                           \
  static_assert(offsetof(model::Model, model_field) == offsetof(Toolkit, toolkit_field) && \
                sizeof(model::Model{}.model_field) == sizeof(Toolkit{}.toolkit_field))

static_assert(sizeof(model::Triple) == sizeof(cudaExtent));
ASSERT_FIELD(Triple, x, cudaExtent, width);
ASSERT_FIELD(Triple, y, cudaExtent, height);
ASSERT_FIELD(Triple, z, cudaExtent, depth);
static_assert(sizeof(model::ChannelFormat) == sizeof(cudaChannelFormatDesc));
ASSERT_FIELD(ChannelFormat, bits[0], cudaChannelFormatDesc, x);
ASSERT_FIELD(ChannelFormat, bits[3], cudaChannelFormatDesc, w);
ASSERT_FIELD(ChannelFormat, kind, cudaChannelFormatDesc, f);

ASSERT_FIELD(ResourceDescription, kind, cudaResourceDesc, resType);
ASSERT_FIELD(ResourceDescription, memory, cudaResourceDesc, res.array.array);
ASSERT_FIELD(ResourceDescription, memory, cudaResourceDesc, res.linear.devPtr);
ASSERT_FIELD(ResourceDescription, format, cudaResourceDesc, res.linear.desc);
ASSERT_FIELD(ResourceDescription, width, cudaResourceDesc, res.linear.sizeInBytes);
ASSERT_FIELD(ResourceDescription, memory, cudaResourceDesc, res.pitch2D.devPtr);
ASSERT_FIELD(ResourceDescription, format, cudaResourceDesc, res.pitch2D.desc);
ASSERT_FIELD(ResourceDescription, width, cudaResourceDesc, res.pitch2D.width);
ASSERT_FIELD(ResourceDescription, height, cudaResourceDesc, res.pitch2D.height);
ASSERT_FIELD(ResourceDescription, pitch, cudaResourceDesc, res.pitch2D.pitchInBytes);

ASSERT_FIELD(ResourceView, format, cudaResourceViewDesc, format);
ASSERT_FIELD(ResourceView, extent.x, cudaResourceViewDesc, width);
ASSERT_FIELD(ResourceView, extent.y, cudaResourceViewDesc, height);
ASSERT_FIELD(ResourceView, extent.z, cudaResourceViewDesc, depth);
ASSERT_FIELD(ResourceView, first_level, cudaResourceViewDesc, firstMipmapLevel);
ASSERT_FIELD(ResourceView, last_level, cudaResourceViewDesc, lastMipmapLevel);
ASSERT_FIELD(ResourceView, first_layer, cudaResourceViewDesc, firstLayer);
ASSERT_FIELD(ResourceView, last_layer, cudaResourceViewDesc, lastLayer);

#if CUDART_VERSION >= 13000
static_assert(sizeof(model::ResourceDescription13) == sizeof(cudaResourceDesc));
static_assert(sizeof(model::ResourceView13) == sizeof(cudaResourceViewDesc));
ASSERT_FIELD(ResourceDescription13, flags, cudaResourceDesc, flags);
ASSERT_FIELD(ResourceView13, reserved, cudaResourceViewDesc, reserved);
#else
static_assert(sizeof(model::ResourceDescription) == sizeof(cudaResourceDesc));
static_assert(sizeof(model::ResourceView) == sizeof(cudaResourceViewDesc));
#endif

static_assert(sizeof(model::TextureDescription) == sizeof(cudaTextureDesc));
ASSERT_FIELD(TextureDescription, edges, cudaTextureDesc, addressMode);
ASSERT_FIELD(TextureDescription, filters, cudaTextureDesc, filterMode);
ASSERT_FIELD(TextureDescription, normalises_values, cudaTextureDesc, readMode);
ASSERT_FIELD(TextureDescription, is_srgb, cudaTextureDesc, sRGB);
ASSERT_FIELD(TextureDescription, border, cudaTextureDesc, borderColor);
ASSERT_FIELD(TextureDescription, normalises_places, cudaTextureDesc, normalizedCoords);
ASSERT_FIELD(TextureDescription, max_anisotropy, cudaTextureDesc, maxAnisotropy);
ASSERT_FIELD(TextureDescription, filters_levels, cudaTextureDesc, mipmapFilterMode);
ASSERT_FIELD(TextureDescription, levels[0], cudaTextureDesc, mipmapLevelBias);
ASSERT_FIELD(TextureDescription, levels[2], cudaTextureDesc, maxMipmapLevelClamp);
ASSERT_FIELD(TextureDescription, disables_trilinear_shortcuts, cudaTextureDesc,
             disableTrilinearOptimization);
ASSERT_FIELD(TextureDescription, has_seamless_cube, cudaTextureDesc, seamlessCubemap);

static_assert(model::kArrayLayered == cudaArrayLayered &&
              model::kArrayCubemap == cudaArrayCubemap &&
              model::kArraySurfaceLoadStore == cudaArraySurfaceLoadStore &&
              model::kArrayTextureGather == cudaArrayTextureGather &&
              model::kArraySparse == cudaArraySparse &&
              model::kArrayDeferredMapping == cudaArrayDeferredMapping);

const cudaChannelFormatDesc kUnsigned = cudaCreateChannelDesc<unsigned>();
const cudaChannelFormatDesc kFloat = cudaCreateChannelDesc<float>();

cudaResourceDesc get_resource(cudaTextureObject_t texture) {
  cudaResourceDesc resource;
  std::memset(&resource, 0xff, sizeof(resource));
  CUDA_CHECK(cudaGetTextureObjectResourceDesc(&resource, texture));
  return resource;
}

/// An array whose 32-bit texels count from `first_texel`.
cudaResourceDesc make_array_resource(cudaChannelFormatDesc format, cudaExtent extent,
                                     unsigned flags = 0, unsigned first_texel = 0) {
  std::vector<unsigned> texels(64);
  std::iota(texels.begin(), texels.end(), first_texel);
  cudaResourceDesc resource{cudaResourceTypeArray};
  resource.res.array =
      get_resource(make_texture(texels.data(), format, extent, {}, flags)).res.array;
  return resource;
}

cudaError_t try_create_texture(const cudaResourceDesc& resource, const cudaTextureDesc& sampler,
                               const cudaResourceViewDesc* view = nullptr) {
  cudaTextureObject_t texture;
  return cudaCreateTextureObject(&texture, &resource, &sampler, view);
}

__global__ void sample_layers(cudaTextureObject_t texture, int4* samples) {
  samples[threadIdx.x] = tex2DLayered<int4>(texture, 1.5f, 1.5f, threadIdx.x);
}

__global__ void sample_cube_edge(cudaTextureObject_t texture, unsigned* sample) {
  *sample = texCubemap<unsigned>(texture, 1, -1, -1);
}

__global__ void fetch_texel(cudaTextureObject_t texture, unsigned* sample) {
  *sample = tex1Dfetch<unsigned>(texture, 1);
}

void check_views() {
  const cudaResourceDesc resource =
      make_array_resource(kUnsigned, {2, 2, 4}, cudaArrayLayered, 0xfe030200);
  const cudaTextureDesc sampler{};
  const cudaResourceViewDesc view{cudaResViewFormatSignedChar4, 2, 2, 4, 0, 0, 1, 2};
  cudaTextureObject_t texture;
  CUDA_CHECK(cudaCreateTextureObject(&texture, &resource, &sampler, &view));
  DeviceArray<int4> output(3);
  sample_layers<<<1, 3>>>(texture, output.get());
  const std::vector<int4> samples = output.to_host();
  // The last texel of layers 1 and 2. The third index is clamped to the view.
  CHECK(samples[0].x == 7 && samples[1].x == 11 && samples[2].x == 11);
  CHECK(samples[0].y == 2 && samples[0].z == 3 && samples[0].w == -2);

  cudaResourceViewDesc returned;
  std::memset(&returned, 0xff, sizeof(returned));
  CUDA_CHECK(cudaGetTextureObjectResourceViewDesc(&returned, texture));
  CHECK(returned.format == view.format &&
        std::memcmp(&returned.width, &view.width,
                    sizeof(view) - offsetof(cudaResourceViewDesc, width)) == 0);
  CUDA_CHECK(cudaCreateTextureObject(&texture, &resource, &sampler, nullptr));
  CHECK(cudaGetTextureObjectResourceViewDesc(&returned, texture) == cudaErrorInvalidValue);

  const auto try_view = [&](auto modify) {
    cudaResourceViewDesc modified = view;
    modify(modified);
    return try_create_texture(resource, sampler, &modified);
  };
  for (const auto format : {cudaResViewFormatNone, cudaResViewFormatHalf2, cudaResViewFormatFloat1})
    CUDA_CHECK(try_view([&](auto& changed) { changed.format = format; }));
  CHECK(try_view([](auto& changed) { changed.format = cudaResViewFormatFloat2; }) ==
        cudaErrorInvalidValue);
  CHECK(try_view([](auto& changed) { changed.width = 1; }) == cudaErrorInvalidValue);
  CHECK(try_view([](auto& changed) { changed.lastMipmapLevel = 1; }) == cudaErrorInvalidValue);
  CHECK(try_view([](auto& changed) { changed.lastLayer = 4; }) == cudaErrorInvalidValue);
  CHECK(try_view([](auto& changed) {
          changed.format = cudaResViewFormatUnsignedBlockCompressed1;
        }) == cudaErrorNotSupported);
#if CUDART_VERSION >= 13000
  CHECK(try_view([](auto& changed) { changed.reserved[15] = 1; }) == cudaErrorInvalidValue);
#endif
}

void check_resources() {
  cudaResourceDesc resource, expected;
  std::memset(&expected, 0, sizeof(expected));
  CUDA_CHECK(cudaMallocArray(&expected.res.array.array, &kFloat, 4, 4));
  resource = expected;
  resource.res.pitch2D.height = 77;  // Not a member for this resource type.
  const cudaTextureDesc sampler{};
  cudaTextureObject_t texture;
  CUDA_CHECK(cudaCreateTextureObject(&texture, &resource, &sampler, nullptr));
  std::memset(&resource, 0xff, sizeof(resource));
  CUDA_CHECK(cudaGetTextureObjectResourceDesc(&resource, texture));
  CHECK(std::memcmp(&resource, &expected, sizeof(resource)) == 0);
#if CUDART_VERSION >= 13000
  resource.flags = 1;
  CHECK(try_create_texture(resource, sampler) == cudaErrorInvalidValue);

  // CUDA 12's struct is shorter.
  const auto get_resource_12 = reinterpret_cast<decltype(&cudaGetTextureObjectResourceDesc)>(
      dlsym(dlopen("libcudart.so.12", RTLD_NOW), "cudaGetTextureObjectResourceDesc"));
  CUDA_CHECK(get_resource_12(&resource, texture));
  CHECK(resource.flags == 1);
#endif

  alignas(512) static float pageable[4];
  resource = {cudaResourceTypeLinear};
  resource.res.linear = {pageable, kFloat, sizeof(pageable)};
  CHECK(try_create_texture(resource, sampler) == cudaErrorInvalidValue);
  resource.resType = cudaResourceTypeMipmappedArray;
  CHECK(try_create_texture(resource, sampler) == cudaErrorNotSupported);
  size_t width;
  CHECK(cudaDeviceGetTexture1DLinearMaxWidth(&width, nullptr, 0) == cudaErrorInvalidValue);
}

void check_samplers() {
  const cudaResourceDesc plane = make_array_resource(kFloat, {2, 2, 0});
  const auto try_sampler = [&](auto modify) {
    cudaTextureDesc sampler{};
    modify(sampler);
    return try_create_texture(plane, sampler);
  };
  CHECK(try_sampler([](auto& sampler) { sampler.maxAnisotropy = 2; }) == cudaErrorNotSupported);
  CUDA_CHECK(try_sampler([](auto& sampler) { sampler.maxAnisotropy = 1; }));
  CHECK(try_sampler([](auto& sampler) { sampler.filterMode = cudaTextureFilterMode(2); }) ==
        cudaErrorInvalidValue);
  CHECK(try_sampler([](auto& sampler) { sampler.readMode = cudaTextureReadMode(2); }) ==
        cudaErrorInvalidValue);
  CHECK(try_sampler([](auto& sampler) { sampler.seamlessCubemap = 1; }) == cudaErrorInvalidValue);
  cudaGetLastError();

  // A seamless cubemap clamps at the edge of a face, whatever the address mode.
  DeviceArray<unsigned> output(1);
  const cudaResourceDesc cube = make_array_resource(kUnsigned, {2, 2, 6}, cudaArrayCubemap, 100);
  const auto sample_cube = [&](cudaTextureAddressMode mode, int is_seamless) {
    cudaTextureDesc sampler = sampler_for(kFloat, false, mode, true);
    sampler.seamlessCubemap = is_seamless;
    cudaTextureObject_t texture;
    CUDA_CHECK(cudaCreateTextureObject(&texture, &cube, &sampler, nullptr));
    sample_cube_edge<<<1, 1>>>(texture, output.get());
    return output.to_host()[0];
  };
  CHECK(sample_cube(cudaAddressModeWrap, 1) == sample_cube(cudaAddressModeClamp, 0));
  CHECK(sample_cube(cudaAddressModeWrap, 1) != sample_cube(cudaAddressModeWrap, 0));

  // Linear memory ignores filterMode, which integers could not have otherwise.
  DeviceArray<unsigned> texels(std::vector<unsigned>{5, 6});
  cudaResourceDesc linear{cudaResourceTypeLinear};
  linear.res.linear = {texels.get(), kUnsigned, 2 * sizeof(unsigned)};
  const cudaTextureDesc sampler = sampler_for(kFloat, true);
  cudaTextureObject_t texture;
  CUDA_CHECK(cudaCreateTextureObject(&texture, &linear, &sampler, nullptr));
  fetch_texel<<<1, 1>>>(texture, output.get());
  CHECK(output.to_host()[0] == 6);
}

void check_array_flags() {
  cudaArray_t array;
  const auto try_allocate = [&](cudaExtent extent, unsigned flags) {
    return cudaMalloc3DArray(&array, &kFloat, extent, flags);
  };
  CHECK(try_allocate({4, 0, 0}, cudaArrayTextureGather) == cudaErrorInvalidValue);
  CHECK(try_allocate({4, 4, 4}, cudaArrayTextureGather) == cudaErrorInvalidValue);
  CHECK(try_allocate({4, 4, 4}, cudaArrayTextureGather | cudaArrayLayered) ==
        cudaErrorInvalidValue);
  CHECK(try_allocate({32769, 1, 0}, cudaArrayTextureGather) == cudaErrorInvalidValue);
  CUDA_CHECK(try_allocate({32768, 1, 0}, cudaArrayTextureGather));
  CHECK(try_allocate({32769, 0, 0}, cudaArraySurfaceLoadStore) == cudaErrorInvalidValue);
  CUDA_CHECK(try_allocate({32769, 0, 0}, cudaArrayDefault));
  CHECK(try_allocate({4, 4, 0}, cudaArraySparse) == cudaErrorNotSupported);
  CHECK(try_allocate({4, 4, 0}, cudaArrayDeferredMapping) == cudaErrorNotSupported);
  const cudaChannelFormatDesc unknown{32, 0, 0, 0, cudaChannelFormatKind(1000)};
  CHECK(cudaMallocArray(&array, &unknown, 4) == cudaErrorInvalidChannelDescriptor);
}

void check_array_copies() {
  const cudaArray_t array = make_array_resource(kFloat, {4, 4, 0}).res.array.array;
  float* pinned;
  CUDA_CHECK(cudaMallocHost(&pinned, 64));
  for (const cudaMemcpyKind kind :
       {cudaMemcpyHostToHost, cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost}) {
    const auto get_expected = [&](cudaMemcpyKind valid_kind) {
      return kind == valid_kind ? cudaSuccess : cudaErrorInvalidMemcpyDirection;
    };
    CHECK(cudaMemcpy2DToArray(array, 0, 0, pinned, 16, 16, 2, kind) ==
          get_expected(cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy2DFromArray(pinned, 16, array, 0, 0, 16, 2, kind) ==
          get_expected(cudaMemcpyDeviceToHost));
    CHECK(cudaMemcpy2DArrayToArray(array, 0, 0, array, 0, 2, 16, 2, kind) ==
          cudaErrorInvalidMemcpyDirection);
  }
  CHECK(cudaMemcpy2DToArray(array, 0, 0, pinned, size_t{1} << 31, 16, 2, cudaMemcpyDefault) ==
        cudaErrorInvalidPitchValue);
}

template <typename Function>
Function* get_driver_function(const char* name) {
  void* function = nullptr;
  CUDA_CHECK(cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault));
  return reinterpret_cast<Function*>(function);
}

void check_tensor_maps() {
  const auto encode =
      get_driver_function<decltype(cuTensorMapEncodeTiled)>("cuTensorMapEncodeTiled");
  const auto replace_address =
      get_driver_function<decltype(cuTensorMapReplaceAddress)>("cuTensorMapReplaceAddress");
  DeviceArray<float> tensor(256);
  CUtensorMap maps[2]{};
  int major = 0;
  CUDA_CHECK(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0));
  if (major < 9) {
    CHECK(replace_address(maps, tensor.get()) == CUDA_ERROR_NOT_SUPPORTED);
    return;
  }
  const auto try_encode = [&](CUtensorMap& map, float* address, int interleave) {
    const cuuint64_t extents[] = {8, 4, 4}, strides[] = {32, 128};
    const cuuint32_t box[] = {4, 4, 4}, steps[] = {1, 1, 1};
    return encode(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 3, address, extents, strides, box, steps,
                  CUtensorMapInterleave(interleave), CU_TENSOR_MAP_SWIZZLE_NONE,
                  CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  };
  CHECK(try_encode(maps[0], tensor.get(), 3) == CUDA_ERROR_INVALID_VALUE);
  CHECK(try_encode(maps[0], tensor.get(), CU_TENSOR_MAP_INTERLEAVE_16B) ==
        CUDA_ERROR_NOT_SUPPORTED);
  // Encoding writes every byte of one map, and no more.
  std::memset(&maps[1], 0xff, sizeof(maps[1]));
  CHECK(try_encode(maps[1], tensor.get() + 4, 0) == CUDA_SUCCESS);
  CHECK(try_encode(maps[0], tensor.get(), 0) == CUDA_SUCCESS);
  CHECK(replace_address(&maps[0], tensor.get() + 4) == CUDA_SUCCESS);
  CHECK(std::memcmp(&maps[0], &maps[1], sizeof(CUtensorMap)) == 0);
}

}  // namespace

int main(int argc, char** argv) {
  return run_case(argc, argv,
                  {{"views", check_views},
                   {"resources", check_resources},
                   {"samplers", check_samplers},
                   {"array_flags", check_array_flags},
                   {"array_copies", check_array_copies},
                   {"tensor_maps", check_tensor_maps}});
}
