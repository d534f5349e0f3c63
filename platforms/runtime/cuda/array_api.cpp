// CUDA arrays, and copies to and from them.
#include <algorithm>

#include "platforms/runtime/cuda/array_flags.h"
#include "platforms/runtime/cuda/capture_tracker.h"
#include "platforms/runtime/cuda/copy_api.h"
#include "platforms/runtime/cuda/runtime.h"
#include "platforms/runtime/cuda/texture_table.h"

namespace gputlm::cuda {
namespace {

using Size = std::size_t;

void validate_flags(unsigned flags) {
  require_with_message(
      (flags & (kArraySparse | kArrayDeferredMapping)) == 0, Status::kNotSupported,
      "{} is not supported",
      (flags & kArraySparse) != 0 ? "cudaArraySparse" : "cudaArrayDeferredMapping");
  require(flags <= (kArrayLayered | kArraySurfaceLoadStore | kArrayCubemap | kArrayTextureGather));
}

Triple get_max_extent(Triple extent, unsigned flags) {
  constexpr Triple kMaxSurfaceLine{1 << 15, 0, 0};
  if ((flags & kArrayTextureGather) != 0) return {kMaxLayers.x, kMaxLayers.y, 0};
  if ((flags & (kArrayLayered | kArrayCubemap)) != 0) return kMaxLayers;
  if (extent.z != 0) return kMaxVolume;
  if (extent.y != 0) return kMaxPlane;
  return (flags & kArraySurfaceLoadStore) != 0 ? kMaxSurfaceLine : kMaxLine;
}

void validate_extent(Triple extent, unsigned flags) {
  constexpr Size kFaces = 6;
  const Triple max_extent = get_max_extent(extent, flags);
  require(extent.x != 0 && extent.x <= max_extent.x && extent.y <= max_extent.y &&
          extent.z <= max_extent.z);
  const bool has_layers = (flags & (kArrayLayered | kArrayCubemap)) != 0;
  require(has_layers ? extent.z != 0 : extent.z == 0 || extent.y != 0);
  require((flags & kArrayTextureGather) == 0 || extent.y != 0);
  require((flags & kArrayCubemap) == 0 || (extent.x == extent.y && extent.z % kFaces == 0 &&
                                           (extent.z == kFaces || (flags & kArrayLayered) != 0)));
}

/// A side of a copy: an array and a place in it, or memory with a pitch.
struct Side {
  Side(const Array* handle, Size x, Size y) : array(handle), position{x, y, 0}, is_array(true) {}
  Side(const void* pointer, Size pitch) : memory(at(pointer, pitch)) {}

  Corner corner(Runtime& runtime, Box box) const {
    return is_array ? corner_in(runtime.get_textures().find_array(array), position, box) : memory;
  }
  /// What is left of the row.
  Size room(Runtime& runtime) const {
    return is_array ? runtime.get_textures().find_array(array).memory.width - position.x : ~Size{0};
  }
  void skip(Runtime& runtime, Box box) {
    memory.rows.address += box.size * box.rows;
    const bool ends_row = box.size == room(runtime);
    position = {ends_row ? 0 : position.x + box.size, position.y + (ends_row ? box.rows : 0), 0};
  }

  const Array* array = nullptr;
  Triple position{};
  Corner memory{};
  bool is_array = false;
};

/// An array is device memory, so `kind` must not put it on the host.
void validate_direction(const Side& to, const Side& from, CopyKind kind) {
  require(kind == CopyKind::kDefault || kind == CopyKind::kDeviceToDevice ||
              (kind == CopyKind::kHostToDevice && !from.is_array) ||
              (kind == CopyKind::kDeviceToHost && !to.is_array),
          Status::kInvalidMemcpyDirection);
}

Status copy_rows(const Side& to, const Side& from, Box box, CopyKind kind, Stream* stream,
                 bool blocks) {
  return copy_all(stream, blocks, [&](Runtime& runtime) {
    constexpr Size kMaxPitch = 0x7fff'ffff;  // cudaDeviceProp::memPitch.
    validate_direction(to, from, kind);
    require(box.rows <= 1 || std::max(to.memory.rows.pitch, from.memory.rows.pitch) <= kMaxPitch,
            Status::kInvalidPitchValue);
    return std::vector{
        make_copy(runtime, to.corner(runtime, box), from.corner(runtime, box), box, kind)};
  });
}

/// The bytes run on from the end of one row of an array to the start of the next.
Status copy_run(Side to, Side from, Size size, CopyKind kind, Stream* stream, bool blocks) {
  return copy_all(stream, blocks, [&](Runtime& runtime) {
    validate_direction(to, from, kind);
    std::vector<Copy> copies;
    while (size != 0) {
      Box box{std::min({size, to.room(runtime), from.room(runtime)})};
      require(box.size != 0);
      const auto takes_whole_rows = [&](const Side& side) {
        return !side.is_array || (side.position.x == 0 && side.room(runtime) == box.size);
      };
      if (takes_whole_rows(to) && takes_whole_rows(from)) box.rows = size / box.size;
      to.memory.rows.pitch = from.memory.rows.pitch = box.size;
      copies.push_back(
          make_copy(runtime, to.corner(runtime, box), from.corner(runtime, box), box, kind));
      to.skip(runtime, box);
      from.skip(runtime, box);
      size -= box.size * box.rows;
    }
    return copies;
  });
}

}  // namespace

GPUTLM_CUDA_API ChannelFormat cudaCreateChannelDesc(int x, int y, int z, int w, int kind) {
  return {{x, y, z, w}, kind};
}

GPUTLM_CUDA_API Status cudaMalloc3DArray(Array** array, const ChannelFormat* format, Triple extent,
                                         unsigned flags) {
  return device_call([&](Runtime& runtime) {
    require(array != nullptr && format != nullptr);
    runtime.get_captures().require_capture_safety();
    const Bytes texel_bytes = get_texel_bytes(*format);
    validate_flags(flags);
    validate_extent(extent, flags);
    const Bytes width = extent.x * texel_bytes;
    const Bytes pitch = round_up(width, isa::Texture::kPitchAlignment);
    const Size rows = std::max<Size>(extent.y, 1);
    const Address address = runtime.get_allocations().allocate_untracked(
        pitch * rows * std::max<Size>(extent.z, 1), get_current_gpu());
    *array = &runtime.get_textures().add_array({*format,
                                                extent,
                                                flags,
                                                &runtime.contexts.get_current(),
                                                texel_bytes,
                                                {pointer_to(address), pitch, width, rows}});
  });
}
GPUTLM_CUDA_API Status cudaMallocArray(Array** array, const ChannelFormat* format, Size width,
                                       Size height, unsigned flags) {
  return cudaMalloc3DArray(array, format, {width, height, 0}, flags);
}

GPUTLM_CUDA_API Status cudaFreeArray(Array* array) {
  return device_call([&](Runtime& runtime) {
    if (array == nullptr) return;
    runtime.get_captures().require_capture_safety();
    const Address address = runtime.get_textures().remove_array(array);
    runtime.get_allocations().wait_for_users(address);
    runtime.get_driver().memory.free(address);
  });
}

GPUTLM_CUDA_API Status cudaArrayGetInfo(ChannelFormat* format, Triple* extent, unsigned* flags,
                                        const Array* array) {
  return host_call([&](Runtime& runtime) {
    write_optional_result(format, runtime.get_textures().find_array(array).format);
    write_optional_result(extent, array->extent);
    write_optional_result(flags, array->flags);
  });
}
GPUTLM_CUDA_API Status cudaGetChannelDesc(ChannelFormat* format, const Array* array) {
  return host_call([&](Runtime& runtime) {
    write_result(format, runtime.get_textures().find_array(array).format);
  });
}

GPUTLM_CUDA_API Status cudaMemcpy2DToArray(Array* to, Size x, Size y, const void* from, Size pitch,
                                           Size width, Size height, CopyKind kind) {
  return copy_rows({to, x, y}, {from, pitch}, {width, height}, kind, nullptr, true);
}
GPUTLM_CUDA_API Status cudaMemcpy2DToArrayAsync(Array* to, Size x, Size y, const void* from,
                                                Size pitch, Size width, Size height, CopyKind kind,
                                                Stream* stream) {
  return copy_rows({to, x, y}, {from, pitch}, {width, height}, kind, stream, false);
}
GPUTLM_CUDA_API Status cudaMemcpy2DFromArray(void* to, Size pitch, const Array* from, Size x,
                                             Size y, Size width, Size height, CopyKind kind) {
  return copy_rows({to, pitch}, {from, x, y}, {width, height}, kind, nullptr, true);
}
GPUTLM_CUDA_API Status cudaMemcpy2DFromArrayAsync(void* to, Size pitch, const Array* from, Size x,
                                                  Size y, Size width, Size height, CopyKind kind,
                                                  Stream* stream) {
  return copy_rows({to, pitch}, {from, x, y}, {width, height}, kind, stream, false);
}
GPUTLM_CUDA_API Status cudaMemcpy2DArrayToArray(Array* to, Size to_x, Size to_y, const Array* from,
                                                Size from_x, Size from_y, Size width, Size height,
                                                CopyKind kind) {
  return copy_rows({to, to_x, to_y}, {from, from_x, from_y}, {width, height}, kind, nullptr, true);
}

GPUTLM_CUDA_API Status cudaMemcpyToArray(Array* to, Size x, Size y, const void* from, Size size,
                                         CopyKind kind) {
  return copy_run({to, x, y}, {from, 0}, size, kind, nullptr, true);
}
GPUTLM_CUDA_API Status cudaMemcpyToArrayAsync(Array* to, Size x, Size y, const void* from,
                                              Size size, CopyKind kind, Stream* stream) {
  return copy_run({to, x, y}, {from, 0}, size, kind, stream, false);
}
GPUTLM_CUDA_API Status cudaMemcpyFromArray(void* to, const Array* from, Size x, Size y, Size size,
                                           CopyKind kind) {
  return copy_run({to, 0}, {from, x, y}, size, kind, nullptr, true);
}
GPUTLM_CUDA_API Status cudaMemcpyFromArrayAsync(void* to, const Array* from, Size x, Size y,
                                                Size size, CopyKind kind, Stream* stream) {
  return copy_run({to, 0}, {from, x, y}, size, kind, stream, false);
}
GPUTLM_CUDA_API Status cudaMemcpyArrayToArray(Array* to, Size to_x, Size to_y, const Array* from,
                                              Size from_x, Size from_y, Size size, CopyKind kind) {
  return copy_run({to, to_x, to_y}, {from, from_x, from_y}, size, kind, nullptr, true);
}

}  // namespace gputlm::cuda
