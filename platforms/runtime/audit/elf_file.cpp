#include "platforms/runtime/audit/elf_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

namespace gputlm::audit {

ElfFile::ElfFile(const char* path) {
  const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  const off_t size = lseek(descriptor, 0, SEEK_END);
  void* const mapping =
      size > 0 ? mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0) : MAP_FAILED;
  close(descriptor);
  if (mapping == MAP_FAILED) return;
  mapping_ = mapping;
  size_ = size;
  read_tables();
}

ElfFile::~ElfFile() {
  if (mapping_ != nullptr) munmap(mapping_, size_);
}

template <typename Element>
ElfTable<Element> ElfFile::get_table(std::size_t offset, std::size_t count) const {
  if (offset > size_ || count > (size_ - offset) / sizeof(Element)) return {};
  return {reinterpret_cast<const Element*>(static_cast<const char*>(mapping_) + offset), count};
}

void ElfFile::read_tables() {
  const Elf64_Ehdr* header = get_table<Elf64_Ehdr>(0, 1).data;
  if (header == nullptr || std::memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
      header->e_ident[EI_CLASS] != ELFCLASS64)
    return;
  segments_ = get_table<Elf64_Phdr>(header->e_phoff, header->e_phnum);
  const ElfTable<Elf64_Shdr> sections = get_table<Elf64_Shdr>(header->e_shoff, header->e_shnum);
  for (const Elf64_Shdr& section : sections) {
    if (section.sh_type == SHT_GNU_verdef) version_count_ = section.sh_info;
    if (section.sh_type != SHT_SYMTAB || section.sh_link >= sections.size) continue;
    const Elf64_Shdr& string_section = sections.data[section.sh_link];
    symbol_names_ = get_table<char>(string_section.sh_offset, string_section.sh_size);
    if (symbol_names_.size > 0 && symbol_names_.end()[-1] == '\0')
      symbols_ = get_table<Elf64_Sym>(section.sh_offset, section.sh_size / sizeof(Elf64_Sym));
  }
}

const char* ElfFile::get_symbol_name(const Elf64_Sym& symbol) const {
  return symbol.st_name < symbol_names_.size ? symbol_names_.data + symbol.st_name : "";
}

}  // namespace gputlm::audit
