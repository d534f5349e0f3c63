// A cubin as plain data. Reading the ELF file, and running nvdisasm on it, is left to the caller.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "modules/common/types.h"

namespace gputlm::isa::sass {

inline constexpr Bytes kInstructionBytes = 16;

struct Cubin {
  struct Relocation {
    Bytes offset;
    unsigned type;
    std::size_t symbol;
    std::int64_t addend;
  };
  struct Section {
    std::string name;
    std::string_view bytes;  // Within `contents`. Empty if it takes no room in the file.
    Bytes size;
    Bytes alignment;                        // At least 1.
    std::vector<Relocation> relocations{};  // In order of their offsets.
  };
  struct Symbol {
    enum Kind { kOther, kObject, kFunction };
    std::string name;
    Kind kind;
    std::size_t section;  // Zero if it is undefined.
    Bytes offset;
    Bytes size;
    std::uint8_t flags;  // ELF's st_other.
  };

  std::string file;
  unsigned architecture;
  unsigned ptx_architecture;      // The target of the PTX that it was assembled from.
  std::vector<Section> sections;  // These two are numbered as in the file.
  std::vector<Symbol> symbols;
  std::string listing;  // What nvdisasm prints when given kListingOptions.
  /// Optional, and replaces `listing`. Returns the listing of the code section with this index, as
  /// split_listing gives it. The text lives as long as the function.
  std::function<std::string_view(std::size_t)> load_section_listing = nullptr;
  std::shared_ptr<const std::string> contents = nullptr;  // The ELF file.
};

inline constexpr const char* kListingOptions[] = {"--print-code", "--no-dataflow",
                                                  "--print-line-info-inline"};

}  // namespace gputlm::isa::sass
