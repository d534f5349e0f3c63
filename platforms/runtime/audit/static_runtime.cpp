#include "platforms/runtime/audit/static_runtime.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <iterator>

#include "platforms/runtime/audit/elf_file.h"
#include "platforms/runtime/audit/library_search.h"

#ifdef __x86_64__

// The initial target of every JumpSlot, whose address is in %r11. It preserves the argument
// registers (no runtime function takes a floating-point argument), and tail-calls the function.
asm(R"(
  .pushsection .text
  .globl gputlm_lazy_binding_stub
  .hidden gputlm_lazy_binding_stub
gputlm_lazy_binding_stub:
  .cfi_startproc
  endbr64
  .irp register, rdi, rsi, rdx, rcx, r8, r9, r11
  push %\register
  .cfi_adjust_cfa_offset 8
  .endr
  mov %r11, %rdi
  call gputlm_bind_jump_slot
  .irp register, r11, r9, r8, rcx, rdx, rsi, rdi
  pop %\register
  .cfi_adjust_cfa_offset -8
  .endr
  jmp *(%r11)
  .cfi_endproc
  .popsection
)");
extern "C" __attribute__((visibility("hidden"))) void gputlm_lazy_binding_stub();

namespace gputlm::audit {
namespace {

/// The public functions of libcudart, sorted.
constexpr const char* kFunctionNames[] = {
#include "runtime_functions.inc"
};
/// This one keeps its code. From CUDA 12 it returns a constant without using the driver.
constexpr const char* kVersionFunction = "cudaRuntimeGetVersion";

struct StaticRuntime;

struct JumpSlot {
  std::atomic<void*> target;  // The generated code expects this at offset 0.
  const char* name;
  const StaticRuntime* runtime;
};

/// One object's copy of the runtime.
struct StaticRuntime {
  const char* object_name;
  Lmid_t lmid;
  int (*get_version)(int* version);
  JumpSlot slots[std::size(kFunctionNames)];
};

struct [[gnu::packed]] JumpCode {
  std::uint8_t move_to_r11[2] = {0x49, 0xbb};  // movabs $slot, %r11
  const JumpSlot* slot = nullptr;
  std::uint8_t indirect_jump[3] = {0x41, 0xff, 0x23};  // jmp *(%r11)
};

[[noreturn]] void exit_with_error(const char* object_name, const char* reason) {
  dprintf(STDERR_FILENO, "gputlm: error: cannot redirect the static CUDA runtime of '%s': %s\n",
          object_name, reason);
  _exit(2);
}

/// The runtime's symbols are hidden, unlike those of a library that implements or interposes it.
bool is_hidden_function(const Elf64_Sym& symbol) {
  return ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF &&
         (ELF64_ST_BIND(symbol.st_info) == STB_LOCAL ||
          ELF64_ST_VISIBILITY(symbol.st_other) == STV_HIDDEN);
}

const Elf64_Sym* find_version_function(const ElfFile& file) {
  for (const Elf64_Sym& symbol : file.get_symbols()) {
    if (is_hidden_function(symbol) &&
        std::strcmp(file.get_symbol_name(symbol), kVersionFunction) == 0)
      return &symbol;
  }
  return nullptr;
}

/// Returns null unless `name` is a function to redirect.
JumpSlot* find_jump_slot(StaticRuntime& runtime, const char* name) {
  const auto* entry =
      std::lower_bound(std::begin(kFunctionNames), std::end(kFunctionNames), name,
                       [](const char* a, const char* b) { return std::strcmp(a, b) < 0; });
  if (entry == std::end(kFunctionNames) || std::strcmp(*entry, name) != 0 ||
      std::strcmp(name, kVersionFunction) == 0)
    return nullptr;
  return &runtime.slots[entry - kFunctionNames];
}

StaticRuntime& create_runtime(const char* object_name, Lmid_t lmid, Elf64_Addr version_function) {
  // Never freed, since the object's destructors call the runtime.
  auto* runtime = static_cast<StaticRuntime*>(std::calloc(1, sizeof(StaticRuntime)));
  if (runtime == nullptr) exit_with_error(object_name, std::strerror(ENOMEM));
  runtime->object_name = object_name;
  runtime->lmid = lmid;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  runtime->get_version = reinterpret_cast<int (*)(int*)>(version_function);
  for (std::size_t index = 0; index < std::size(kFunctionNames); ++index) {
    JumpSlot& slot = runtime->slots[index];
    slot.target = reinterpret_cast<void*>(gputlm_lazy_binding_stub);
    slot.name = kFunctionNames[index];
    slot.runtime = runtime;
  }
  return *runtime;
}

void write_jump(const JumpSlot& slot, Elf64_Addr address, std::size_t function_size) {
  // The runtime pads its few shorter functions to this alignment.
  constexpr Elf64_Addr kFunctionAlignment = 16;
  const char* object_name = slot.runtime->object_name;
  if (function_size < sizeof(JumpCode) && address % kFunctionAlignment != 0)
    exit_with_error(object_name, "one of its functions is too short for a jump");
  const std::size_t page_offset = address % getpagesize();
  auto* page = reinterpret_cast<char*>(address - page_offset);  // NOLINT(performance-no-int-to-ptr)
  const auto set_protection = [&](int protection) {
    if (mprotect(page, page_offset + sizeof(JumpCode), protection) != 0)
      exit_with_error(object_name, std::strerror(errno));
  };
  JumpCode code;
  code.slot = &slot;
  set_protection(PROT_READ | PROT_WRITE);
  std::memcpy(page + page_offset, &code, sizeof(code));
  set_protection(PROT_READ | PROT_EXEC);
}

/// The name of an object is not the file that was mapped if select_library replaced a path of the
/// search, or if the program was started as an argument of ld.so.
bool is_file_of_object(const ElfFile& file, const link_map& object) {
  const ElfTable<Elf64_Phdr> segments = file.get_segments();
  return std::any_of(segments.begin(), segments.end(), [&](const Elf64_Phdr& segment) {
    return segment.p_type == PT_DYNAMIC &&
           object.l_addr + segment.p_vaddr == reinterpret_cast<Elf64_Addr>(object.l_ld);
  });
}

}  // namespace

extern "C" __attribute__((used, visibility("hidden"))) void gputlm_bind_jump_slot(JumpSlot& slot) {
  const StaticRuntime& runtime = *slot.runtime;
  int version = 0;
  runtime.get_version(&version);
  char soname[32];
  std::snprintf(soname, sizeof(soname), "libcudart.so.%d", version / 1000);
  const char* path = select_library(soname);
  if (path == soname) exit_with_error(runtime.object_name, "it is not from CUDA 12 or 13");
  void* library = dlmopen(runtime.lmid, path, RTLD_LAZY);
  void* target = library != nullptr ? dlsym(library, slot.name) : nullptr;
  if (target == nullptr) exit_with_error(runtime.object_name, dlerror());
  slot.target = target;
}

void redirect_static_runtime(const link_map& object, Lmid_t lmid) {
  const bool is_program = *object.l_name == '\0';
  if (!is_program && std::strchr(object.l_name, '/') == nullptr) return;  // The vDSO.
  const ElfFile file(is_program ? "/proc/self/exe" : object.l_name);
  const Elf64_Sym* version_function = find_version_function(file);
  if (version_function == nullptr || !is_file_of_object(file, object)) return;
  StaticRuntime& runtime = create_runtime(is_program ? program_invocation_name : object.l_name,
                                          lmid, object.l_addr + version_function->st_value);
  for (const Elf64_Sym& symbol : file.get_symbols()) {
    if (!is_hidden_function(symbol)) continue;
    if (const JumpSlot* slot = find_jump_slot(runtime, file.get_symbol_name(symbol)))
      write_jump(*slot, object.l_addr + symbol.st_value, symbol.st_size);
  }
}

}  // namespace gputlm::audit

#else

void gputlm::audit::redirect_static_runtime(const link_map& /*object*/, Lmid_t /*lmid*/) {}

#endif
