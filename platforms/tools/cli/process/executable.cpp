#include "platforms/tools/cli/process/executable.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <gelf.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <string_view>
#include <vector>

#include "modules/common/error.h"
#include "modules/common/os/files.h"
#include "platforms/runtime/audit/audit.h"

namespace gputlm {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view kRuntimePrefix = "libcudart.so";

struct Linkage {
  bool has_device_code = false;
  bool has_symbol_table = false;
  std::vector<std::string> libraries;
};

std::string_view string_at(Elf* elf, std::size_t table, std::size_t offset) {
  const char* text = elf_strptr(elf, table, offset);
  return text != nullptr ? text : "";
}

Linkage read_linkage(Elf* elf) {
  Linkage linkage;
  std::size_t names = 0;
  if (elf == nullptr || elf_getshdrstrndx(elf, &names) != 0) return linkage;
  GElf_Shdr header{};
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr &&
                                   gelf_getshdr(section, &header) != nullptr;) {
    linkage.has_device_code |= string_at(elf, names, header.sh_name) == ".nv_fatbin";
    linkage.has_symbol_table |= header.sh_type == SHT_SYMTAB;
    if (header.sh_type != SHT_DYNAMIC) continue;
    GElf_Dyn entry{};
    for (int i = 0; gelf_getdyn(elf_getdata(section, nullptr), i, &entry) != nullptr; ++i) {
      const std::string_view needed =
          entry.d_tag == DT_NEEDED ? string_at(elf, header.sh_link, entry.d_un.d_val) : "";
      if (!needed.empty()) linkage.libraries.emplace_back(needed);
    }
  }
  return linkage;
}

}  // namespace

fs::path own_program() { return fs::read_symlink("/proc/self/exe"); }

fs::path runtime_directory() {
  return (own_program().parent_path() / GPUTLM_RUNTIME_FROM_BIN).lexically_normal();
}

fs::path find_program(const std::string& name) {
  std::error_code ignored;
  if (name.find('/') != std::string::npos) {
    if (is_program(name)) return name;
    throw InputError(
        fmt::format("cannot run '{}': {}", name,
                    fs::exists(name, ignored) ? "not an executable file" : "no such file"));
  }
  if (const std::optional<fs::path> found = find_on_path(name)) return *found;
  throw InputError(fmt::format("cannot run '{}': not found on PATH{}", name,
                               is_program(name) ? "; did you mean './" + name + "'?" : ""));
}

void require_our_libraries(const fs::path& program) {
  elf_version(EV_CURRENT);
  const int file = open(program.c_str(), O_RDONLY | O_CLOEXEC);
  Elf* elf = elf_begin(file, ELF_C_READ_MMAP, nullptr);
  const Linkage linkage = read_linkage(elf);
  elf_end(elf);
  close(file);
  bool has_runtime = false;
  for (const std::string& library : linkage.libraries) {
    // nvcc leaves an empty fat binary even in a program that uses only the driver API.
    has_runtime |= library == "libcuda.so.1";
    if (library.rfind(kRuntimePrefix, 0) != 0) continue;
    has_runtime = true;
    if (std::count(std::begin(audit::kProvidedLibraries), std::end(audit::kProvidedLibraries),
                   library) == 0) {
      throw InputError(
          fmt::format("'{}' needs {}; build it with CUDA 12 or 13", program.string(), library));
    }
  }
  if (linkage.has_device_code && !has_runtime && !linkage.has_symbol_table) {
    throw InputError(
        fmt::format("'{}' has a statically linked CUDA runtime and no symbol table, through which "
                    "to redirect it; do not strip it, or link it with nvcc -cudart shared",
                    program.string()));
  }
}

}  // namespace gputlm
