#include "platforms/runtime/cuda/offer.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "platforms/runtime/cuda/fat_binary.h"
#include "platforms/runtime/loader/cubin_file.h"

namespace gputlm::cuda {
namespace {

using code::ImageError;

code::DeferredPtx defer_ptx(const std::vector<const void*>& parts, const std::string& file,
                            unsigned architecture) {
  code::DeferredPtx deferred;
  std::vector<std::string> fat_binaries;
  std::optional<ImageError> first_error;
  // A library that was linked in may have no PTX, which matters only if a kernel calls into it.
  for (const void* part : parts) {
    try {
      Embedded copy = copy_ptx_entry(fat_binary_at(part), architecture);
      fat_binaries.push_back(std::move(copy.bytes));
      deferred.architectures.push_back(copy.architecture);
    } catch (const ImageError& error) {
      if (!first_error) first_error.emplace(error.cause, file + ": " + error.what());
    }
  }
  if (fat_binaries.empty()) throw ImageError(*first_error);
  deferred.load = [fat_binaries = std::move(fat_binaries), file, architecture,
                   is_linked = parts.size() > 1] {
    std::vector<code::PtxFile> sources;
    for (const std::string& fat_binary : fat_binaries) {
      Embedded ptx =
          code::add_error_context(file, [&] { return find_ptx(fat_binary, architecture); });
      const std::string number = is_linked ? fmt::format(" {}", sources.size() + 1) : "";
      sources.push_back({std::move(ptx.bytes),
                         fmt::format("{}[sm_{} PTX{}]", file, ptx.architecture, number),
                         std::move(ptx.assembler_options)});
    }
    return sources;
  };
  return deferred;
}

/// Whether every page of `bytes` is in this process's address space.
bool is_mapped(std::string_view bytes) {
  const std::size_t page_offset = address_of(bytes.data()) % getpagesize();
  return bytes.size() <= PTRDIFF_MAX && msync(const_cast<char*>(bytes.data()) - page_offset,
                                              page_offset + bytes.size(), MS_ASYNC) == 0;
}

/// Minor versions only add instructions, which are refused by name if they are unknown.
void validate_ptx_version(const char* text, const std::string& name) {
  constexpr std::string_view kDirective = ".version";
  constexpr unsigned long kMaxMajorVersion = 9;
  const char* directive = std::strstr(text, kDirective.data());
  const unsigned long major =
      directive != nullptr ? std::strtoul(directive + kDirective.size(), nullptr, 10) : 0;
  if (major <= kMaxMajorVersion) return;
  throw ImageError(ImageError::Cause::kUnsupportedPtxVersion,
                   fmt::format("{} has PTX major version {}; expected at most {}", name, major,
                               kMaxMajorVersion));
}

}  // namespace

code::Offer offer_of(const void* fat_binary, std::vector<const void*> parts,
                     const std::string& file, unsigned architecture) {
  if (parts.empty()) parts.push_back(fat_binary);
  code::Offer offer;
  offer.defer_ptx = [=] { return defer_ptx(parts, file, architecture); };
  offer.ptx = [defer = offer.defer_ptx] { return defer().load(); };
  offer.cubin = [=] {
    Embedded cubin = find_cubin(fat_binary_at(fat_binary), architecture);
    return code::CubinFile{std::move(cubin.bytes),
                           fmt::format("{}[sm_{} cubin]", file, cubin.architecture)};
  };
  return offer;
}

code::Offer offer_module_image(const void* image, std::optional<std::size_t> size,
                               const std::string& name, unsigned architecture) {
  constexpr std::size_t kMinImageBytes = 64;  // An ELF header, or a fat binary's first entry.
  const bool is_cubin = code::is_elf(image);
  if (!is_cubin && !is_fat_binary(image)) {
    validate_ptx_version(static_cast<const char*>(image), name);
    return code::offer_ptx({static_cast<const char*>(image), name},
                           code::Offer::PtxPolicy::kAssembleOrFail);
  }
  const auto reject_truncated = [&](const std::string& reason) {
    throw ImageError(ImageError::Cause::kInvalidImage, name + " is truncated: " + reason);
  };
  if (size && *size < kMinImageBytes)
    reject_truncated(fmt::format("it has {} bytes; expected at least {}", *size, kMinImageBytes));
  const std::string_view bytes = is_cubin ? code::elf_at(image) : fat_binary_at(image);
  if (size ? bytes.size() > *size : !is_mapped(bytes))
    reject_truncated(fmt::format("its header gives a size of {} bytes", bytes.size()));
  return is_cubin ? code::offer_cubin({std::string(bytes), name})
                  : offer_of(image, {}, name, architecture);
}

}  // namespace gputlm::cuda
