#pragma once

#include "platforms/runtime/loader/choice.h"

namespace gputlm::cuda {

/// What a fat binary in `file` has for `architecture`. If it was linked from `parts`, the PTX is
/// theirs.
code::Offer offer_of(const void* fat_binary, std::vector<const void*> parts,
                     const std::string& file, unsigned architecture);

/// What a fat binary, cubin or PTX text given to cuModuleLoad or cuModuleLoadData has for
/// `architecture`. `size` is that of a file; an image in memory has only the size that its header
/// announces. PTX text must end in a null. Throws code::ImageError if the image is truncated.
code::Offer offer_module_image(const void* image, std::optional<std::size_t> size,
                               const std::string& name, unsigned architecture);

}  // namespace gputlm::cuda
