// Texture objects.
#include <algorithm>
#include <cstring>

#include "modules/isa/graphics/texel_filter.h"
#include "platforms/runtime/cuda/array_flags.h"
#include "platforms/runtime/cuda/runtime.h"
#include "platforms/runtime/cuda/texture_abi.h"
#include "platforms/runtime/cuda/texture_table.h"

namespace gputlm::cuda {
namespace {

using isa::Texture;

void require_supported(bool is_supported, const char* feature) {
  require_with_message(is_supported, Status::kNotSupported,
                       "cudaCreateTextureObject: {} is not supported", feature);
}

Texture make_texture(Address address, Bytes pitch, Triple size, const ChannelFormat& format) {
  const auto at_least_one = [](std::size_t count) { return std::max<Word>(count, 1); };
  Texture texture{
      address, pitch, {at_least_one(size.x), at_least_one(size.y), at_least_one(size.z)}};
  texture.channel_bytes = format.bits[0] / 8;
  texture.channels = get_texel_bytes(format) / texture.channel_bytes;
  texture.numbers = static_cast<Texture::Numbers>(format.kind);
  return texture;
}

ChannelFormat decode_view_format(unsigned view_format) {
  using Numbers = Texture::Numbers;
  // From 1, cudaResourceViewFormat has each of these with 1, 2 and 4 channels, and then the
  // block-compressed formats.
  constexpr std::pair<Numbers, int> kChannelTypes[] = {
      {Numbers::kUnsigned, 8}, {Numbers::kSigned, 8},    {Numbers::kUnsigned, 16},
      {Numbers::kSigned, 16},  {Numbers::kUnsigned, 32}, {Numbers::kSigned, 32},
      {Numbers::kFloat, 16},   {Numbers::kFloat, 32}};
  constexpr unsigned kLastCompressedFormat = 0x22;
  require(view_format <= kLastCompressedFormat);
  const unsigned type_index = (view_format - 1) / 3;
  require_supported(type_index < std::size(kChannelTypes), "a block-compressed view format");
  const auto [numbers, bits] = kChannelTypes[type_index];
  ChannelFormat format{{}, static_cast<int>(numbers)};
  std::fill_n(format.bits, 1 << (view_format - 1) % 3, bits);
  return format;
}

/// `view` may be null. It reinterprets the texels, and selects a range of layers.
Texture make_array_texture(const Array& array, const ResourceView* view) {
  Address address = address_of(array.memory.pointer);
  Triple extent = array.extent;
  if (view == nullptr) return make_texture(address, array.memory.pitch, extent, array.format);
  const ChannelFormat format = view->format != 0 ? decode_view_format(view->format) : array.format;
  require(get_texel_bytes(format) == array.texel_bytes && view->extent.x == extent.x &&
          view->extent.y == extent.y && view->extent.z == extent.z && view->first_level == 0 &&
          view->last_level == 0);
  if ((array.flags & kArrayLayered) == 0) {
    require(view->first_layer == 0 && view->last_layer == 0);
  } else {
    require_supported((array.flags & kArrayCubemap) == 0, "a view of a layered cubemap");
    require(view->first_layer <= view->last_layer && view->last_layer < extent.z);
    address += view->first_layer * array.memory.pitch * array.memory.height;
    extent.z = view->last_layer - view->first_layer + 1;
  }
  return make_texture(address, array.memory.pitch, extent, format);
}

/// For linear and pitched memory.
Texture make_memory_texture(Runtime& runtime, const ResourceDescription& resource) {
  require_supported(resource.kind != ResourceDescription::kMipmappedArray,
                    "cudaResourceTypeMipmappedArray");
  require(resource.kind == ResourceDescription::kLinear ||
          resource.kind == ResourceDescription::kPitch2D);
  const Address address = address_of(resource.memory);
  const Bytes texel_bytes = get_texel_bytes(resource.format);
  const Memory::Region region = runtime.get_driver().memory.find(address);
  require((region.kind == Memory::Kind::kDevice || region.is_mapped_host()) &&
          address % DeviceAllocator::kAlignment == 0);
  if (resource.kind == ResourceDescription::kLinear) {
    require(resource.width / texel_bytes - 1 < kMaxLinear);
    return make_texture(address, 0, {resource.width / texel_bytes}, resource.format);
  }
  require(resource.width - 1 < kMaxPitched.x && resource.height - 1 < kMaxPitched.y &&
          resource.pitch <= kMaxPitched.z && resource.pitch >= resource.width * texel_bytes &&
          resource.pitch % Texture::kPitchAlignment == 0);
  return make_texture(address, resource.pitch, {resource.width, resource.height}, resource.format);
}

/// Replaces the fields that CUDA ignores for this resource with what it does instead.
TextureDescription get_effective_sampler(TextureDescription sampler, bool is_linear_memory,
                                         bool is_cubemap) {
  if (is_linear_memory) sampler.filters = sampler.max_anisotropy = 0;
  if (sampler.has_seamless_cube != 0) {
    require(is_cubemap);
    require_supported(sampler.filters == 0, "seamlessCubemap with cudaFilterModeLinear");
  }
  if (is_linear_memory || sampler.has_seamless_cube != 0)
    std::fill(std::begin(sampler.edges), std::end(sampler.edges),
              static_cast<int>(Texture::Edge::kClamp));
  return sampler;
}

/// The mipmap fields have no effect, since every texture has one level.
void set_sampler(Texture& texture, const TextureDescription& sampler) {
  for (const int mode : {sampler.filters, sampler.normalises_values, sampler.filters_levels})
    require(mode == 0 || mode == 1);
  require_supported(sampler.is_srgb == 0, "sRGB");
  const bool can_normalise =
      texture.numbers != Texture::Numbers::kFloat && texture.channel_bytes < sizeof(Word);
  require(can_normalise || sampler.normalises_values == 0, Status::kInvalidNormSetting);
  texture.normalises_values = sampler.normalises_values != 0 ? 1 : 0;
  texture.normalises_places = sampler.normalises_places != 0 ? 1 : 0;
  texture.filters = sampler.filters != 0 ? 1 : 0;
  require(texture.gives_floats() || texture.filters == 0, Status::kInvalidFilterSetting);
  require_supported(sampler.max_anisotropy <= 1 || !texture.gives_floats(),
                    "maxAnisotropy above 1");
  for (unsigned axis = 0; axis < texture.edges.size(); ++axis) {
    require(static_cast<unsigned>(sampler.edges[axis]) <=
            static_cast<unsigned>(Texture::Edge::kBorder));
    texture.edges[axis] = static_cast<Texture::Edge>(sampler.edges[axis]);
  }
  for (unsigned channel = 0; channel < texture.border.size(); ++channel)
    texture.border[channel] = isa::texel_for_border(texture, sampler.border[channel]);
}

/// Zeroes all of `*output`, padding included.
template <typename Struct>
Struct& clear_output(Struct* output) {
  require(output != nullptr);
  std::memset(output, 0, sizeof(Struct));
  return *output;
}

/// Copies only the members of the union that the resource type has.
void copy_resource(ResourceDescription& output, const ResourceDescription& resource) {
  output.kind = resource.kind;
  output.memory = resource.memory;
  if (resource.kind == ResourceDescription::kArray) return;
  output.format = resource.format;
  output.width = resource.width;
  if (resource.kind == ResourceDescription::kLinear) return;
  output.height = resource.height;
  output.pitch = resource.pitch;
}

const ResourceView& get_view(Runtime& runtime, std::uint64_t handle) {
  const std::optional<ResourceView>& view = runtime.get_textures().find_texture(handle).view;
  require(view.has_value());
  return *view;
}

void create_texture(Runtime& runtime, std::uint64_t* handle, const ResourceDescription* resource,
                    const TextureDescription* sampler, const ResourceView* view) {
  require(handle != nullptr && resource != nullptr && sampler != nullptr);
  const Array* const array =
      resource->kind == ResourceDescription::kArray
          ? &runtime.get_textures().find_array(static_cast<const Array*>(resource->memory))
          : nullptr;
  Texture texture =
      array != nullptr ? make_array_texture(*array, view) : make_memory_texture(runtime, *resource);
  require(array != nullptr || view == nullptr);
  set_sampler(texture,
              get_effective_sampler(*sampler, resource->kind == ResourceDescription::kLinear,
                                    array != nullptr && (array->flags & kArrayCubemap) != 0));
  *handle = runtime.get_textures().add_texture(
      {*resource, *sampler, view != nullptr ? std::optional(*view) : std::nullopt,
       &runtime.contexts.get_current()});
  runtime.get_driver().streams.submit_at_once(get_current_gpu(), TextureCommand{*handle, texture});
}

}  // namespace

GPUTLM_CUDA_API Status cudaCreateTextureObject(std::uint64_t* handle,
                                               const ResourceDescription* resource,
                                               const TextureDescription* sampler,
                                               const ResourceView* view) {
  return device_call(
      [&](Runtime& runtime) { create_texture(runtime, handle, resource, sampler, view); });
}
Status cudaCreateTextureObject_cuda13(std::uint64_t* handle, const ResourceDescription13* resource,
                                      const TextureDescription* sampler,
                                      const ResourceView13* view) {
  return device_call([&](Runtime& runtime) {
    require(resource != nullptr && resource->flags == 0);
    require(view == nullptr ||
            std::all_of(std::begin(view->reserved), std::end(view->reserved), std::logical_not()));
    create_texture(runtime, handle, &resource->resource, sampler,
                   view != nullptr ? &view->view : nullptr);
  });
}

GPUTLM_CUDA_API Status cudaDestroyTextureObject(std::uint64_t handle) {
  return device_call([&](Runtime& runtime) {
    if (handle != 0) runtime.get_textures().remove_texture(handle);
  });
}

GPUTLM_CUDA_API Status cudaGetTextureObjectResourceDesc(ResourceDescription* resource,
                                                        std::uint64_t handle) {
  return host_call([&](Runtime& runtime) {
    const TextureObject& object = runtime.get_textures().find_texture(handle);
    copy_resource(clear_output(resource), object.resource);
  });
}
Status cudaGetTextureObjectResourceDesc_cuda13(ResourceDescription13* resource,
                                               std::uint64_t handle) {
  return host_call([&](Runtime& runtime) {
    const TextureObject& object = runtime.get_textures().find_texture(handle);
    copy_resource(clear_output(resource).resource, object.resource);
  });
}

GPUTLM_CUDA_API Status cudaGetTextureObjectResourceViewDesc(ResourceView* view,
                                                            std::uint64_t handle) {
  return host_call([&](Runtime& runtime) { write_result(view, get_view(runtime, handle)); });
}
Status cudaGetTextureObjectResourceViewDesc_cuda13(ResourceView13* view, std::uint64_t handle) {
  return host_call([&](Runtime& runtime) {
    write_result(view, ResourceView13{get_view(runtime, handle), {}});
  });
}

GPUTLM_CUDA_API Status cudaGetTextureObjectTextureDesc(TextureDescription* sampler,
                                                       std::uint64_t handle) {
  return host_call([&](Runtime& runtime) {
    write_result(sampler, runtime.get_textures().find_texture(handle).sampler);
  });
}

GPUTLM_CUDA_API Status cudaDeviceGetTexture1DLinearMaxWidth(std::size_t* width,
                                                            const ChannelFormat* format,
                                                            int device) {
  return host_call([&](Runtime& runtime) {
    runtime.get_devices().get_gpu(device);
    require(format != nullptr);
    get_texel_bytes(*format);
    write_result(width, kMaxLinear);
  });
}

}  // namespace gputlm::cuda
