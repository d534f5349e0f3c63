#include "platforms/runtime/loader/cubin_file.h"

#include <fmt/core.h>
#include <gelf.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "platforms/runtime/loader/image_error.h"

namespace gputlm::code {
namespace {

using isa::sass::Cubin;
using Cause = ImageError::Cause;

class Reader {
 public:
  Reader(std::string bytes, const std::string& name) : cubin_{name} {
    const auto contents = std::make_shared<std::string>(std::move(bytes));
    cubin_.contents = contents;
    elf_version(EV_CURRENT);
    elf_.reset(elf_memory(contents->data(), contents->size()));
  }

  Cubin read() {
    GElf_Ehdr header{};
    if (gelf_getehdr(elf_.get(), &header) == nullptr || header.e_machine != EM_CUDA)
      fail("it is not a cubin");
    if (header.e_type == ET_REL)
      fail("it was compiled with -rdc and has not been linked", Cause::kNoBinaryForGpu);
    require(header.e_type == ET_EXEC);
    std::size_t count = 0;
    std::size_t names = 0;
    require(elf_getshdrnum(elf_.get(), &count) == 0 && elf_getshdrstrndx(elf_.get(), &names) == 0 &&
            count != 0);
    for (std::size_t index = 0; index < count; ++index) read_section(index, names);
    for (const bool symbols : {true, false}) {
      for (std::size_t index = 0; index < count; ++index) {
        const GElf_Shdr section = header_of(index);
        if (symbols && section.sh_type == SHT_SYMTAB) read_symbols(index);
        if (!symbols && (section.sh_type == SHT_REL || section.sh_type == SHT_RELA))
          read_relocations(index);
      }
    }
    for (Cubin::Section& section : cubin_.sections) {
      std::stable_sort(section.relocations.begin(), section.relocations.end(),
                       [](const auto& a, const auto& b) { return a.offset < b.offset; });
    }
    read_architectures(header);
    return std::move(cubin_);
  }

 private:
  [[noreturn]] void fail(std::string_view reason, Cause cause = Cause::kInvalidImage) const {
    throw ImageError(cause, fmt::format("{}: {}", cubin_.file, reason));
  }
  void require(bool holds) const {
    if (!holds) fail("the cubin is damaged or cut short");
  }
  GElf_Shdr header_of(std::size_t index) const {
    GElf_Shdr header{};
    require(gelf_getshdr(elf_getscn(elf_.get(), index), &header) != nullptr);
    return header;
  }
  Elf_Data* data_of(std::size_t index) const {
    return elf_getdata(elf_getscn(elf_.get(), index), nullptr);
  }
  std::string string_at(std::size_t table, std::size_t offset) const {
    const char* text = elf_strptr(elf_.get(), table, offset);
    require(text != nullptr);
    return text;
  }

  /// CUDA 13 moved one to another byte of the flags, and the other into a note.
  void read_architectures(const GElf_Ehdr& header) {
    constexpr unsigned kOlderAbi = 0x33;
    constexpr std::size_t kPlaceInNote = 26;
    const bool is_older = header.e_ident[EI_OSABI] == kOlderAbi;
    cubin_.architecture = header.e_flags >> (is_older ? 0 : 8) & 0xff;
    cubin_.ptx_architecture = is_older ? header.e_flags >> 16 & 0xff : cubin_.architecture;
    for (const Cubin::Section& section : cubin_.sections) {
      if (section.name == ".note.nv.cuinfo" && section.bytes.size() > kPlaceInNote)
        cubin_.ptx_architecture = static_cast<Byte>(section.bytes[kPlaceInNote]);
    }
  }

  void read_section(std::size_t index, std::size_t names) {
    const GElf_Shdr header = header_of(index);
    Cubin::Section& section = cubin_.sections.emplace_back();
    section = {string_at(names, header.sh_name), "", header.sh_size,
               std::max<Bytes>(header.sh_addralign, 1)};
    if (index == 0 || header.sh_type == SHT_NOBITS || header.sh_size == 0) return;
    const std::string_view contents = *cubin_.contents;
    require(header.sh_offset <= contents.size() &&
            header.sh_size <= contents.size() - header.sh_offset);
    section.bytes = contents.substr(header.sh_offset, header.sh_size);
  }

  void read_symbols(std::size_t index) {
    constexpr unsigned kCudaObject = 13;
    Elf_Data* data = data_of(index);
    const std::size_t names = header_of(index).sh_link;
    GElf_Sym symbol{};
    for (int i = 0; gelf_getsym(data, i, &symbol) != nullptr; ++i) {
      const unsigned type = GELF_ST_TYPE(symbol.st_info);
      const bool is_object = type == STT_OBJECT || type == kCudaObject;
      cubin_.symbols.push_back(
          {string_at(names, symbol.st_name),
           type == STT_FUNC ? Cubin::Symbol::kFunction
           : is_object      ? Cubin::Symbol::kObject
                            : Cubin::Symbol::kOther,
           symbol.st_shndx < cubin_.sections.size() ? symbol.st_shndx : std::size_t{0},
           symbol.st_value, symbol.st_size, symbol.st_other});
    }
  }

  void read_relocations(std::size_t index) {
    const GElf_Shdr header = header_of(index);
    require(header.sh_info < cubin_.sections.size());
    Elf_Data* data = data_of(index);
    for (int i = 0;; ++i) {
      GElf_Rela full{};
      GElf_Rel plain{};
      if (header.sh_type == SHT_REL && gelf_getrel(data, i, &plain) != nullptr) {
        full = {plain.r_offset, plain.r_info, 0};
      } else if (header.sh_type == SHT_REL || gelf_getrela(data, i, &full) == nullptr) {
        return;
      }
      require(GELF_R_SYM(full.r_info) < cubin_.symbols.size());
      cubin_.sections[header.sh_info].relocations.push_back(
          {full.r_offset, static_cast<unsigned>(GELF_R_TYPE(full.r_info)), GELF_R_SYM(full.r_info),
           full.r_addend});
    }
  }

  std::unique_ptr<Elf, int (*)(Elf*)> elf_{nullptr, elf_end};
  Cubin cubin_;
};

/// Calls `edit` on the record at `offset`, if it lies within `bytes`.
template <typename Record, typename Edit>
void edit_record(std::string& bytes, Bytes offset, const Edit& edit) {
  if (offset > bytes.size() || bytes.size() - offset < sizeof(Record)) return;
  Record record{};
  std::memcpy(&record, &bytes[offset], sizeof(record));
  edit(record);
  std::memcpy(&bytes[offset], &record, sizeof(record));
}

}  // namespace

bool is_elf(const void* start) {
  return std::strncmp(static_cast<const char*>(start), ELFMAG, SELFMAG) == 0;
}

std::string_view elf_at(const void* start) {
  Elf64_Ehdr header{};
  std::memcpy(&header, start, sizeof(header));
  return {static_cast<const char*>(start),
          std::max(header.e_shoff + header.e_shnum * header.e_shentsize,
                   header.e_phoff + header.e_phnum * header.e_phentsize)};
}

bool is_complete_elf(std::string_view bytes) {
  return bytes.size() >= sizeof(Elf64_Ehdr) && is_elf(bytes.data()) &&
         elf_at(bytes.data()).size() <= bytes.size();
}

std::string remove_zero_data(const Cubin& cubin) {
  std::string bytes = *cubin.contents;
  const auto holds_zeros = [&](std::size_t section) {
    return section < cubin.sections.size() && cubin.sections[section].name == ".nv.global";
  };
  const auto edit_symbol = [&](Elf64_Sym& symbol) {
    if (holds_zeros(symbol.st_shndx)) symbol.st_value = symbol.st_size = 0;
  };
  Bytes section_table = 0;
  edit_record<Elf64_Ehdr>(bytes, 0, [&](Elf64_Ehdr& header) { section_table = header.e_shoff; });
  for (std::size_t index = 0; index < cubin.sections.size(); ++index) {
    const auto edit_section = [&](Elf64_Shdr& section) {
      if (holds_zeros(index)) section.sh_size = 0;
      for (std::size_t i = 0; section.sh_type == SHT_SYMTAB && i < cubin.symbols.size(); ++i)
        edit_record<Elf64_Sym>(bytes, section.sh_offset + i * sizeof(Elf64_Sym), edit_symbol);
    };
    edit_record<Elf64_Shdr>(bytes, section_table + index * sizeof(Elf64_Shdr), edit_section);
  }
  return bytes;
}

Cubin read_cubin(std::string bytes, const std::string& name) {
  return Reader(std::move(bytes), name).read();
}

}  // namespace gputlm::code
