#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "platforms/runtime/cuda/handles.h"
#include "platforms/runtime/cuda/texture_abi.h"

namespace gputlm::cuda {

struct Context;

/// The maximum texels along each axis of a texture, as on every chip that CUDA 13 supports.
inline constexpr Triple kMaxLine{1 << 17, 0, 0};
inline constexpr Triple kMaxPlane{1 << 17, 1 << 16, 0};
inline constexpr Triple kMaxVolume{1 << 14, 1 << 14, 1 << 14};
inline constexpr Triple kMaxLayers{1 << 15, 1 << 15, 2048};
inline constexpr Triple kMaxPitched{1 << 17, 65000, 2097120};  // The last is the pitch.
inline constexpr std::size_t kMaxLinear = 1 << 28;

/// Throws CudaApiError if `format` is invalid or unsupported.
Bytes get_texel_bytes(const ChannelFormat& format);

/// A cudaArray, which is stored as pitched memory.
struct Array {
  ChannelFormat format;
  Triple extent;  // In texels, with zero for an axis that it lacks.
  unsigned flags;
  const Context* context;
  Bytes texel_bytes;
  PitchedPointer memory;
};

/// The descriptors with which a texture object was created.
struct TextureObject {
  ResourceDescription resource;
  TextureDescription sampler;
  std::optional<ResourceView> view;
  const Context* context;
};

/// The program's arrays and texture objects. The caller allocates and frees their device memory
/// and programs the GPU. An invalid handle throws CudaApiError.
class TextureTable {
 public:
  using Handle = std::uint64_t;

  Array& add_array(const Array& array);
  const Array& find_array(const Array* handle) const;
  /// Both return the device addresses of the removed arrays.
  Address remove_array(const Array* handle);
  std::vector<Address> remove_arrays(const Context& context);

  /// Handles are assigned round-robin, since a kernel may still use one that was just destroyed.
  /// Fails with kMemoryAllocation if all isa::Texture::kMaxHandle are in use.
  Handle add_texture(const TextureObject& texture);
  const TextureObject& find_texture(Handle handle) const;
  void remove_texture(Handle handle);
  /// Returns the handles of the removed textures.
  std::vector<Handle> remove_textures(const Context& context);

 private:
  Handles<Array> arrays_;
  std::map<Handle, TextureObject> textures_;
  Handle last_handle_ = 0;
};

}  // namespace gputlm::cuda
