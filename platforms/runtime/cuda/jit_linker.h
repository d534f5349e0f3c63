#pragma once

#include <string>
#include <vector>

#include "platforms/runtime/cuda/jit_options.h"
#include "platforms/runtime/loader/toolkit.h"

namespace gputlm::cuda {

/// CUjitInputType.
enum class LinkInputType : int { kCubin, kPtx, kFatBinary, kObject, kArchive, kNvvm };

/// A CUlinkState. It runs ptxas and nvlink when it is completed. Its functions throw InputError.
class JitLinker {
 public:
  /// `assembler_options` apply to all PTX inputs.
  JitLinker(unsigned architecture, JitOptions options, std::string assembler_options);

  /// The contents decide how `bytes` are treated, since CuPy passes cubins as PTX. `type` only
  /// tells whether they may be text.
  void add_input(LinkInputType type, std::string bytes, const std::string& name,
                 const std::string& assembler_options);
  /// Returns the cubin, which stays valid for the lifetime of this object.
  const std::string& complete();
  bool is_complete() const { return !cubin_.empty(); }
  const JitOptions& get_options() const { return options_; }

  /// The PTX from which this process has linked `cubin`; empty unless all its code came from PTX.
  /// It lets the cubin's module run from PTX.
  static std::vector<code::PtxFile> find_linked_ptx(std::string_view cubin);

 private:
  void add_ptx(std::string text, const std::string& name, const std::string& assembler_options);
  void add_fat_binary(const std::string& bytes, const std::string& name,
                      const std::string& assembler_options);
  void add_elf(std::string bytes, const std::string& name);

  unsigned architecture_;
  JitOptions options_;
  std::string assembler_options_;
  std::vector<code::PtxFile> ptx_files_;
  std::vector<std::string> objects_;  // Relocatable cubins and host objects.
  std::vector<std::string> archives_;
  std::vector<std::string> executables_;  // Cubins that are already linked.
  std::string cubin_;
};

}  // namespace gputlm::cuda
