#include "platforms/runtime/cuda/texture_table.h"

#include "modules/isa/texture.h"
#include "platforms/runtime/cuda/api_error.h"
#include "platforms/runtime/driver/host_address.h"

namespace gputlm::cuda {

Bytes get_texel_bytes(const ChannelFormat& format) {
  constexpr int kFloat = static_cast<int>(isa::Texture::Numbers::kFloat);
  constexpr int kNone = 3;
  constexpr int kLastKind = 31;
  require_with_message(
      format.kind <= kNone || format.kind > kLastKind, Status::kNotSupported,
      "cudaChannelFormatKind {} is not supported; expected Signed, Unsigned or Float", format.kind);
  const auto [x, y, z, w] = format.bits;
  require(format.kind >= 0 && format.kind <= kFloat &&
              (x == 32 || x == 16 || (x == 8 && format.kind != kFloat)) && z == w &&
              (z == 0 ? y == 0 || y == x : y == x && z == x),
          Status::kInvalidChannelDescriptor);
  return (x + y + z + w) / 8;
}

Array& TextureTable::add_array(const Array& array) { return *arrays_.add(array); }

const Array& TextureTable::find_array(const Array* handle) const {
  require(arrays_.contains(handle), Status::kInvalidResourceHandle);
  return *handle;
}

Address TextureTable::remove_array(const Array* handle) {
  const Address address = address_of(find_array(handle).memory.pointer);
  arrays_.remove(handle);
  return address;
}

std::vector<Address> TextureTable::remove_arrays(const Context& context) {
  std::vector<Address> addresses;
  arrays_.for_each([&](const Array& array) {
    if (array.context == &context) addresses.push_back(remove_array(&array));
  });
  return addresses;
}

TextureTable::Handle TextureTable::add_texture(const TextureObject& texture) {
  require(textures_.size() < isa::Texture::kMaxHandle, Status::kMemoryAllocation);
  do {
    last_handle_ = last_handle_ % isa::Texture::kMaxHandle + 1;
  } while (!textures_.try_emplace(last_handle_, texture).second);
  return last_handle_;
}

const TextureObject& TextureTable::find_texture(Handle handle) const {
  const auto found = textures_.find(handle);
  require(found != textures_.end());
  return found->second;
}

void TextureTable::remove_texture(Handle handle) { require(textures_.erase(handle) != 0); }

std::vector<TextureTable::Handle> TextureTable::remove_textures(const Context& context) {
  std::vector<Handle> handles;
  for (const auto& [handle, texture] : textures_) {
    if (texture.context == &context) handles.push_back(handle);
  }
  for (const Handle handle : handles) textures_.erase(handle);
  return handles;
}

}  // namespace gputlm::cuda
