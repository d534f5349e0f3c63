#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "platforms/runtime/launch_file/array.h"

namespace gputlm::launch_file {

struct ArrayFile {
  std::optional<ElementType> type;  // Only .npy files say these two.
  std::vector<std::uint64_t> shape;
  SparseBytes bytes;
};
/// `type` is the expected one, if known. With no `format`, the name and contents decide it. Throws
/// InputError, as does write_array.
ArrayFile read_array(const std::filesystem::path& path, std::optional<ElementType> type,
                     std::optional<ArrayFormat> format);
/// A failure leaves an older file at `path` intact.
void write_array(const std::filesystem::path& path, ArrayFormat format, ElementType type,
                 const std::vector<std::uint64_t>& shape, const SparseBytes& bytes);

}  // namespace gputlm::launch_file
