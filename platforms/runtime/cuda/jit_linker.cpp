#include "platforms/runtime/cuda/jit_linker.h"

#include <elf.h>
#include <fmt/core.h>

#include <cstring>
#include <map>
#include <utility>

#include "modules/common/text.h"
#include "platforms/runtime/cuda/fat_binary.h"
#include "platforms/runtime/loader/cubin_file.h"
#include "platforms/runtime/loader/image_error.h"

namespace gputlm::cuda {
namespace {

/// Never destroyed: static destructors may still load modules. Callers hold the API lock.
auto& get_ptx_by_cubin() {
  static auto& files = *new std::map<std::string, std::vector<code::PtxFile>, std::less<>>;
  return files;
}

[[noreturn]] void reject_link_input(const std::string& message) {
  throw code::ImageError(code::ImageError::Cause::kInvalidImage, message);
}

}  // namespace

JitLinker::JitLinker(unsigned architecture, JitOptions options, std::string assembler_options)
    : architecture_(architecture),
      options_(std::move(options)),
      assembler_options_(std::move(assembler_options)) {}

void JitLinker::add_input(LinkInputType type, std::string bytes, const std::string& name,
                          const std::string& assembler_options) {
  if (code::is_elf(bytes.c_str())) {
    add_elf(std::move(bytes), name);
  } else if (is_fat_binary(bytes.c_str())) {
    add_fat_binary(bytes, name, assembler_options);
  } else if (starts_with(bytes, "!<arch>\n")) {
    archives_.push_back(std::move(bytes));
  } else if (type == LinkInputType::kPtx) {
    add_ptx(std::move(bytes), name, assembler_options);
  } else {
    reject_link_input(name + " is not a cubin, a fat binary, an object file or an archive");
  }
}

void JitLinker::add_ptx(std::string text, const std::string& name,
                        const std::string& assembler_options) {
  ptx_files_.push_back(
      {std::move(text), name, "--compile-only " + assembler_options_ + " " + assembler_options});
}

void JitLinker::add_fat_binary(const std::string& bytes, const std::string& name,
                               const std::string& assembler_options) {
  try {
    add_elf(find_cubin(bytes, architecture_).bytes, name);
  } catch (const code::ImageError& error) {
    if (error.cause != code::ImageError::Cause::kNoBinaryForGpu) throw;
    add_ptx(find_ptx(bytes, architecture_).bytes, name, assembler_options);
  }
}

void JitLinker::add_elf(std::string bytes, const std::string& name) {
  Elf64_Ehdr header{};
  if (bytes.size() < sizeof(header) || !code::is_complete_elf(bytes))
    reject_link_input(fmt::format("{} is a truncated ELF file of {} bytes", name, bytes.size()));
  std::memcpy(&header, bytes.data(), sizeof(header));
  (header.e_type == ET_REL ? objects_ : executables_).push_back(std::move(bytes));
}

const std::string& JitLinker::complete() {
  if (is_complete()) return cubin_;
  const std::size_t input_count = ptx_files_.size() + objects_.size() + executables_.size();
  if (input_count == 0) reject_link_input("there is no input other than archives");
  // nvlink would silently drop a cubin that is not relocatable.
  if (!executables_.empty()) {
    if (input_count != 1)
      reject_link_input(fmt::format("{} of the {} inputs are not relocatable; use nvcc -rdc=true",
                                    executables_.size(), input_count));
    return cubin_ = executables_.front();
  }
  std::vector<std::string> binaries = objects_;
  binaries.insert(binaries.end(), archives_.begin(), archives_.end());
  cubin_ = code::assemble_and_link(ptx_files_, architecture_, binaries);
  if (objects_.empty()) get_ptx_by_cubin()[cubin_] = ptx_files_;
  return cubin_;
}

std::vector<code::PtxFile> JitLinker::find_linked_ptx(std::string_view cubin) {
  const auto found = get_ptx_by_cubin().find(cubin);
  return found != get_ptx_by_cubin().end() ? found->second : std::vector<code::PtxFile>();
}

}  // namespace gputlm::cuda
