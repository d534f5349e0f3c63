// NVIDIA's disassembler, assembler and linker. Their output is validated and then cached, so each
// runs once for any one input.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace gputlm::code {

/// $GPUTLM_NVDISASM (or $GPUTLM_PTXAS or $GPUTLM_NVLINK), or else the one on PATH, or else the one
/// that scripts/test has put in the build directory.
std::optional<std::filesystem::path> find_tool(const std::string& name);

struct PtxFile {
  std::string text;
  std::string name;
  std::string assembler_options{};  // What nvcc recorded in the fat binary for ptxas.
};
using PtxLoader = std::function<std::vector<PtxFile>()>;

/// The .target directive of a PTX file.
struct PtxTarget {
  unsigned architecture = 0;
  bool is_architecture_specific = false;  // As sm_90a is.
  bool is_debug = false;
};
/// Throws ImageError if the text before the directive is malformed.
PtxTarget read_ptx_target(const PtxFile& file);

// These throw ImageError if a tool is not found (kNoBinaryForGpu) or rejects its input, and a plain
// InputError if ptxas or nvlink crashes, times out or writes incomplete output.

void require_disassembler();
std::string disassemble(std::string_view cubin, const std::string& name = "[cubin]");
/// Lists only the sections that contain the symbols with `symbol_indices`, or all sections if there
/// is no index. `digest` is that of `cubin`, so that a cache hit does not read the cubin.
std::string disassemble_sections(std::string_view cubin, std::string_view digest,
                                 const std::vector<std::size_t>& symbol_indices,
                                 const std::string& name);
std::string assemble(std::string_view ptx, unsigned architecture, unsigned optimisation = 3);
/// Assembles each file, and links the results if they were compiled separately. `binaries` are more
/// inputs for the linker: relocatable cubins, host object files and archives.
std::string assemble_and_link(const std::vector<PtxFile>& files, unsigned architecture,
                              const std::vector<std::string>& binaries = {});

}  // namespace gputlm::code
