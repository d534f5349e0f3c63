// NVIDIA does not document this container. The layout is that of what nvcc 12 and 13 write.
#include "platforms/runtime/cuda/fat_binary.h"

#include <fmt/format.h>
#include <lz4.h>
#include <zstd.h>

#include <optional>
#include <tuple>
#include <vector>

#include "modules/common/types.h"
#include "modules/isa/ptx/syntax.h"
#include "modules/isa/target/arch_traits.h"
#include "platforms/runtime/loader/image_error.h"

namespace gputlm::cuda {
namespace {

using code::ImageError;

constexpr std::uint32_t kMagic = 0xba55ed50;
constexpr std::uint16_t kPtxKind = 1;
constexpr std::uint16_t kCubinKind = 2;
constexpr std::uint64_t kLz4Flag = 0x2000;
constexpr std::uint64_t kZstdFlag = 0x8000;
constexpr std::uint64_t kArchitectureSpecificFlag = 0x100000;  // As in sm_90a.
using isa::ptx::kMaxPtxBytes;
constexpr Bytes kMaxExpansion = 32 * kKiB;

struct FileHeader {
  std::uint32_t magic;
  std::uint16_t version;
  std::uint16_t header_size;
  std::uint64_t size;
};

struct EntryHeader {
  std::uint16_t kind;
  std::uint16_t version;
  std::uint32_t header_size;
  std::uint64_t size;
  std::uint32_t compressed_size;
  std::uint32_t options_offset;
  std::uint32_t code_version;
  std::uint32_t architecture;
  std::uint64_t name;
  std::uint64_t flags;
  std::uint64_t reserved;
  std::uint64_t uncompressed_size;
};

struct Entry {
  EntryHeader header;
  std::string_view bytes;
  std::string_view header_bytes;  // With the strings that follow the fixed fields.

  bool is_architecture_specific() const { return (header.flags & kArchitectureSpecificFlag) != 0; }
};

[[noreturn]] void fail_damaged() {
  throw ImageError(ImageError::Cause::kInvalidImage,
                   "its fat binary is damaged, or of an unknown format");
}

/// Removes a header and what it announces from the front of `bytes`, and returns the latter.
template <typename Header>
std::string_view take(std::string_view& bytes, Header& header) {
  if (bytes.size() < sizeof(Header)) fail_damaged();
  std::memcpy(&header, bytes.data(), sizeof(Header));
  if (header.header_size < sizeof(Header) || header.header_size > bytes.size() ||
      header.size > bytes.size() - header.header_size) {
    fail_damaged();
  }
  const std::string_view body = bytes.substr(header.header_size, header.size);
  bytes.remove_prefix(header.header_size + header.size);
  return body;
}

std::string contents_of(const Entry& entry) {
  const EntryHeader& header = entry.header;
  if ((header.flags & (kLz4Flag | kZstdFlag)) == 0) return std::string(entry.bytes);
  if (header.compressed_size > std::min(entry.bytes.size(), kMaxPtxBytes) ||
      header.uncompressed_size > kMaxPtxBytes)
    fail_damaged();
  // Neither format can expand further, so a damaged size costs no memory.
  if (header.uncompressed_size / kMaxExpansion > header.compressed_size) fail_damaged();
  std::string text(header.uncompressed_size, '\0');
  const std::size_t size =
      (header.flags & kZstdFlag) != 0
          ? ZSTD_decompress(text.data(), text.size(), entry.bytes.data(), header.compressed_size)
          : LZ4_decompress_safe(entry.bytes.data(), text.data(),
                                static_cast<int>(header.compressed_size),
                                static_cast<int>(text.size()));
  if (size != text.size()) fail_damaged();
  return text;
}

/// `options_offset` locates the offset and size of the text, both within the entry's header.
std::string read_assembler_options(const Entry& entry) {
  const std::string_view bytes = entry.header_bytes;
  if (entry.header.kind != kPtxKind || entry.header.options_offset == 0) return "";
  struct {
    std::uint32_t offset;
    std::uint32_t size;
  } text{};
  if (entry.header.options_offset > bytes.size() - sizeof(text)) fail_damaged();
  std::memcpy(&text, &bytes[entry.header.options_offset], sizeof(text));
  if (Bytes{text.offset} + text.size > bytes.size()) fail_damaged();
  const std::string_view options = bytes.substr(text.offset, text.size);
  return std::string(options.substr(0, options.find('\0')));
}

/// Higher is better. NVIDIA's driver runs architecture-specific code only on that architecture;
/// here it is the last resort of a later one.
std::tuple<bool, unsigned, bool> get_priority(const Entry& entry, unsigned chip) {
  const bool is_specific = entry.is_architecture_specific();
  return {!is_specific || entry.header.architecture == chip, entry.header.architecture,
          is_specific};
}

std::optional<Entry> find(std::string_view fat_binary, std::uint16_t kind, unsigned chip,
                          std::string& all) {
  FileHeader file{};
  std::string_view rest = take(fat_binary, file);
  std::optional<Entry> best;
  std::vector<std::string> found;
  while (!rest.empty()) {
    Entry entry{};
    const char* const start = rest.data();
    entry.bytes = take(rest, entry.header);
    entry.header_bytes = {start, entry.header.header_size};
    const unsigned architecture = entry.header.architecture;
    const bool is_ptx = entry.header.kind == kPtxKind;
    found.push_back(fmt::format("{} for sm_{}{}", is_ptx ? "PTX" : "machine code", architecture,
                                entry.is_architecture_specific() ? "a" : ""));
    const bool runs = is_ptx ? architecture <= chip : isa::is_sass_compatible(architecture, chip);
    if (entry.header.kind == kind && runs &&
        (!best || get_priority(entry, chip) > get_priority(*best, chip)))
      best = entry;
  }
  all = found.empty() ? "no device code" : fmt::format("{}", fmt::join(found, " and "));
  return best;
}

Embedded extract_entry(const Entry& entry) {
  return {contents_of(entry), entry.header.architecture, read_assembler_options(entry)};
}

Entry find_ptx_entry(std::string_view fat_binary, unsigned architecture) {
  std::string others;
  if (const auto found = find(fat_binary, kPtxKind, architecture, others)) return *found;
  throw ImageError(
      ImageError::Cause::kNoBinaryForGpu,
      fmt::format("no usable kernel image: it has {0}, and no PTX for sm_{1} or older; "
                  "build it with -arch=sm_{1}",
                  others, architecture));
}

}  // namespace

bool is_fat_binary(const void* start) {
  return std::strncmp(static_cast<const char*>(start), reinterpret_cast<const char*>(&kMagic),
                      sizeof(kMagic)) == 0;
}

std::string_view fat_binary_at(const void* start) {
  FileHeader header{};
  std::memcpy(&header, start, sizeof(header));
  if (header.magic != kMagic) fail_damaged();
  return {static_cast<const char*>(start), header.header_size + header.size};
}

Embedded find_ptx(std::string_view fat_binary, unsigned architecture) {
  return extract_entry(find_ptx_entry(fat_binary, architecture));
}

Embedded copy_ptx_entry(std::string_view fat_binary, unsigned architecture) {
  const Entry entry = find_ptx_entry(fat_binary, architecture);
  const FileHeader header{kMagic, 1, sizeof(FileHeader),
                          entry.header_bytes.size() + entry.bytes.size()};
  std::string bytes(reinterpret_cast<const char*>(&header), sizeof(header));
  bytes.append(entry.header_bytes).append(entry.bytes);
  return {std::move(bytes), entry.header.architecture, ""};
}

Embedded find_cubin(std::string_view fat_binary, unsigned architecture) {
  std::string others;
  if (const auto found = find(fat_binary, kCubinKind, architecture, others))
    return extract_entry(*found);
  throw ImageError(
      ImageError::Cause::kNoBinaryForGpu,
      fmt::format("there is no machine code for sm_{}, only {}", architecture, others));
}

}  // namespace gputlm::cuda
