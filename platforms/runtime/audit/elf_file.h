#pragma once

#include <elf.h>

#include <cstddef>

namespace gputlm::audit {

template <typename Element>
struct ElfTable {
  const Element* begin() const { return data; }
  const Element* end() const { return data + size; }

  const Element* data = nullptr;
  std::size_t size = 0;
};

/// A read-only mapping of a 64-bit ELF file. Any other file, or a missing one, has empty tables, as
/// has a table that extends past the end of the file. libelf is not used, because every process of
/// a run would load it.
class ElfFile {
 public:
  explicit ElfFile(const char* path);
  ElfFile(const ElfFile&) = delete;
  ElfFile& operator=(const ElfFile&) = delete;
  ~ElfFile();

  ElfTable<Elf64_Phdr> get_segments() const { return segments_; }
  /// The entries of .symtab, which `strip` removes.
  ElfTable<Elf64_Sym> get_symbols() const { return symbols_; }
  const char* get_symbol_name(const Elf64_Sym& symbol) const;
  /// The number of symbol versions that the file defines, such as GLIBCXX_3.4.30.
  unsigned get_version_count() const { return version_count_; }

 private:
  template <typename Element>
  ElfTable<Element> get_table(std::size_t offset, std::size_t count) const;
  void read_tables();

  void* mapping_ = nullptr;
  std::size_t size_ = 0;
  ElfTable<Elf64_Phdr> segments_;
  ElfTable<Elf64_Sym> symbols_;
  ElfTable<char> symbol_names_;
  unsigned version_count_ = 0;
};

}  // namespace gputlm::audit
