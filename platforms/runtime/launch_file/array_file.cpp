#include "platforms/runtime/launch_file/array_file.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <memory>

#include "modules/common/error.h"
#include "modules/common/error_location.h"
#include "platforms/runtime/launch_file/array_format.h"
#include "platforms/runtime/launch_file/file_transaction.h"
#include "platforms/runtime/launch_file/npy_header.h"

namespace gputlm::launch_file {
namespace fs = std::filesystem;
namespace {

constexpr Bytes kMaxFileBytes = 2048 * kGiB;  // The maximum of dram.size.
constexpr Bytes kBlockBytes = 256 * kKiB;

void read_block(std::istream& file, Bytes offset, Bytes size, std::string& buffer) {
  buffer.resize(size);
  file.seekg(static_cast<std::streamoff>(offset));
  if (!file.read(buffer.data(), static_cast<std::streamsize>(size)))
    throw InputError(std::strerror(errno));
}

/// Whether the file has no data blocks in `size` bytes at `offset`, which then read as zeros.
bool is_hole(int descriptor, Bytes offset, Bytes size) {
  const off_t data_offset = lseek(descriptor, static_cast<off_t>(offset), SEEK_DATA);
  return data_offset < 0 ? errno == ENXIO : static_cast<Bytes>(data_offset) >= offset + size;
}

/// Reverses the bytes of each group of `swap_size`, unless that is 1.
SparseBytes read_elements(const fs::path& path, std::istream& file, Bytes offset, Bytes size,
                          Bytes swap_size) {
  // A stream does not expose its descriptor.
  const std::unique_ptr<FILE, int (*)(FILE*)> handle(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!handle) throw InputError(std::strerror(errno));
  SparseBytes bytes(size);
  std::string block;
  for (Bytes done = 0; done < size; done += kBlockBytes) {
    if (is_hole(fileno(handle.get()), offset + done, kBlockBytes)) continue;
    read_block(file, offset + done, std::min(kBlockBytes, size - done), block);
    for (Bytes i = 0; swap_size != 1 && i < block.size(); i += swap_size)
      std::reverse(block.data() + i, block.data() + i + swap_size);
    bytes.write(done, block);
  }
  return bytes;
}

ArrayFile read_contents(const fs::path& path, std::optional<ElementType> type,
                        std::optional<ArrayFormat> format) {
  std::error_code error;
  const Bytes size = fs::file_size(path, error);
  if (error) throw InputError(error.message());
  if (size > kMaxFileBytes)
    throw InputError(fmt::format("it has {} bytes; expected at most {}", size, kMaxFileBytes));
  std::ifstream file(path, std::ios::binary);
  if (!file) throw InputError(std::strerror(errno));
  std::string prefix;
  read_block(file, 0, std::min(size, 4 * kKiB), prefix);
  if (!format) format = detect_array_format(path, type, prefix);
  if (format == ArrayFormat::kRaw) return {std::nullopt, {}, read_elements(path, file, 0, size, 1)};
  const NpyHeader header = read_npy_header(file.seekg(0));
  if (size - header.data_offset != header.data_size)
    throw InputError(fmt::format("it has {} bytes of data where its header promises {}",
                                 size - header.data_offset, header.data_size));
  return {header.type, header.shape,
          read_elements(path, file, header.data_offset, header.data_size,
                        header.is_big_endian ? header.type.size : 1)};
}

}  // namespace

ArrayFile read_array(const fs::path& path, std::optional<ElementType> type,
                     std::optional<ArrayFormat> format) {
  return located(fmt::format("cannot read '{}'", path.string()),
                 [&] { return read_contents(path, type, format); });
}

void write_array(const fs::path& path, ArrayFormat format, ElementType type,
                 const std::vector<std::uint64_t>& shape, const SparseBytes& bytes) {
  FileTransaction transaction;
  transaction.stage(path, format == ArrayFormat::kNpy ? format_npy_header(type, shape) : "", bytes);
  transaction.commit();
}

}  // namespace gputlm::launch_file
