#pragma once

#include <string>
#include <string_view>

namespace gputlm::cuda {

/// Whether a fat binary, rather than a C string, starts here.
bool is_fat_binary(const void* start);

/// The bytes of the fat binary that starts at `start`, by its own header.
std::string_view fat_binary_at(const void* start);

struct Embedded {
  std::string bytes;
  unsigned architecture;
  std::string assembler_options;  // Of PTX: what nvcc would pass to ptxas.
};

// The newest of its kind in a fat binary that can run on `architecture`, with sm_90a preferred to
// sm_90. Both throw code::ImageError if there is none, saying what there is, or if the bytes are
// damaged.
Embedded find_ptx(std::string_view fat_binary, unsigned architecture);
Embedded find_cubin(std::string_view fat_binary, unsigned architecture);

/// Returns a fat binary that has only the entry which find_ptx selects, without decompressing it.
/// Throws as find_ptx does.
Embedded copy_ptx_entry(std::string_view fat_binary, unsigned architecture);

}  // namespace gputlm::cuda
