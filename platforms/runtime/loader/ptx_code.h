// PTX as the code of a whole module, or as the fallback for single kernels of a cubin.
#pragma once

#include "modules/isa/sass/program.h"
#include "platforms/runtime/driver/driver.h"
#include "platforms/runtime/loader/toolkit.h"

namespace gputlm::code {

/// Parses and links `files`, which run because of `reason`. Throws ImageError.
Driver::Code link_ptx(std::vector<PtxFile> files, const std::string& reason);

/// The result loads and parses the files on its first call, and binds their variables and function
/// addresses to those of `sass`, so that kernels of both kinds can exchange data and pointers.
Driver::FallbackLoader make_ptx_fallback(std::shared_ptr<const isa::sass::Program> sass,
                                         PtxLoader load_files);

}  // namespace gputlm::code
