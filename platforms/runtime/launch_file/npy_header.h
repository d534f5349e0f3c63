// The header of a .npy file, which NumPy's numpy.lib.format describes.
#pragma once

#include <istream>

#include "platforms/runtime/launch_file/array.h"

namespace gputlm::launch_file {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

struct NpyHeader {
  ElementType type;
  bool is_big_endian;
  std::vector<std::uint64_t> shape;
  Bytes data_offset;
  Bytes data_size;
};

/// Reads format versions 1.0, 2.0 and 3.0 from the start of `file`. Throws InputError.
NpyHeader read_npy_header(std::istream& file);
/// All that precedes the elements of a little-endian array in C order.
std::string format_npy_header(ElementType type, const std::vector<std::uint64_t>& shape);

}  // namespace gputlm::launch_file
