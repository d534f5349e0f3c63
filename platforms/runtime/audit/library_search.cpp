#include "platforms/runtime/audit/library_search.h"

#include <dlfcn.h>

#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <iterator>

#include "platforms/runtime/audit/audit.h"
#include "platforms/runtime/audit/elf_file.h"

namespace gputlm::audit {
namespace {

char* provided_paths[std::size(kProvidedLibraries)];
const char* compiler_library_paths[std::size(kCompilerLibraries)];

const char* get_file_name(const char* path) {
  const char* slash = std::strrchr(path, '/');
  return slash != nullptr ? slash + 1 : path;
}

/// The parts of a name such as libcudart.so.12.9.79 or libcudart-1a2b3c4d.so.12. Python wheels add
/// such a hash to the libraries that they bundle.
struct LibraryName {
  explicit LibraryName(const char* file_name)
      : stem(file_name), stem_length(std::strcspn(file_name, ".-")) {
    constexpr std::size_t kHashLength = 8;
    const char* suffix = file_name + stem_length;
    has_hash = *suffix != '\0' && std::strspn(suffix + 1, "0123456789abcdef") == kHashLength;
    if (has_hash) suffix += 1 + kHashLength;
    if (std::strncmp(suffix, ".so.", std::strlen(".so.")) == 0) {
      major_version = std::strtol(suffix + std::strlen(".so."), nullptr, 10);
    } else if (std::strcmp(suffix, ".so") != 0) {
      stem_length = 0;
    }
  }

  bool matches(const LibraryName& provided) const {
    return stem_length == provided.stem_length &&
           std::strncmp(stem, provided.stem, stem_length) == 0 &&
           (major_version < 0 || major_version == provided.major_version);
  }

  const char* stem;
  std::size_t stem_length;  // 0 if the name is not that of a shared library.
  bool has_hash;
  long major_version = -1;
};

/// Returns the number of provided libraries that match `name`, and sets `path` to one of them.
unsigned match_provided_libraries(const LibraryName& name, const char*& path) {
  unsigned match_count = 0;
  for (const char* provided_path : provided_paths) {
    if (!name.matches(LibraryName(get_file_name(provided_path)))) continue;
    path = provided_path;
    ++match_count;
  }
  return match_count;
}

const char* select_cuda_library(const char* name) {
  const bool is_path = std::strchr(name, '/') != nullptr;
  const LibraryName requested(get_file_name(name));
  // To check symbol versions, the dynamic linker must find the library under the requested name.
  // If the library is already loaded, it adds that name only for a path that its search has tried.
  if (requested.has_hash && !is_path) return name;
  const char* path = nullptr;
  const unsigned match_count = match_provided_libraries(requested, path);
  if (match_count <= 1) return match_count == 1 ? path : name;
  // The name has no version, like libcudart.so, so the target of the symbolic link selects one.
  char target[PATH_MAX];
  const bool has_version = is_path && realpath(name, target) != nullptr &&
                           match_provided_libraries(LibraryName(get_file_name(target)), path) == 1;
  return has_version ? path : name;
}

/// Each release of a compiler library keeps the symbol versions of the earlier ones.
const char* select_newer_library(const char* path, const char* own_path) {
  const unsigned version_count = ElfFile(path).get_version_count();
  return version_count > 0 && version_count < ElfFile(own_path).get_version_count() ? own_path
                                                                                    : path;
}

}  // namespace

bool initialize_library_search() {
  Dl_info self{};
  if (dladdr(provided_paths, &self) == 0) return false;
  const int directory_length = static_cast<int>(get_file_name(self.dli_fname) - self.dli_fname);
  for (std::size_t index = 0; index < std::size(kProvidedLibraries); ++index) {
    if (asprintf(&provided_paths[index], "%.*s%s", directory_length, self.dli_fname,
                 kProvidedLibraries[index]) < 0)
      return false;
  }
  for (std::size_t index = 0; index < std::size(kCompilerLibraries); ++index) {
    const char* path = std::getenv(kCompilerLibraries[index].path_variable);
    compiler_library_paths[index] = path != nullptr ? strdup(path) : nullptr;
  }
  return true;
}

const char* select_library(const char* name) {
  const char* file_name = get_file_name(name);
  for (std::size_t index = 0; index < std::size(kCompilerLibraries); ++index) {
    const char* own_path = compiler_library_paths[index];
    if (file_name != name && std::strcmp(file_name, kCompilerLibraries[index].soname) == 0 &&
        own_path != nullptr && std::strcmp(name, own_path) != 0)
      return select_newer_library(name, own_path);
  }
  return select_cuda_library(name);
}

}  // namespace gputlm::audit
