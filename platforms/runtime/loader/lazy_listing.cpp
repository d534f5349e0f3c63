#include "platforms/runtime/loader/lazy_listing.h"

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "modules/common/text.h"
#include "modules/isa/sass/listing.h"
#include "platforms/runtime/loader/digest.h"
#include "platforms/runtime/loader/toolkit.h"

namespace gputlm::code {
namespace {

using isa::sass::Cubin;

// nvdisasm takes as long to start as to list about 256 KiB of code. Adjacent sections are listed
// together, which adds little to one invocation, and saves many if a program launches all of its
// small kernels.
constexpr Bytes kMaxSmallCubinCodeBytes = 512 * kKiB;
constexpr Bytes kMaxBatchCodeBytes = 64 * kKiB;

bool is_code_section(const Cubin::Section& section) { return starts_with(section.name, ".text."); }

/// Batches depend only on the cubin, so their cache entries serve any order of launches.
class LazyListing {
 public:
  explicit LazyListing(const Cubin& cubin) : name_(cubin.file), bytes_(cubin.contents) {
    std::map<std::size_t, std::size_t> function_symbols;  // By section index.
    for (std::size_t index = 0; index < cubin.symbols.size(); ++index) {
      const Cubin::Symbol& symbol = cubin.symbols[index];
      if (symbol.kind == Cubin::Symbol::kFunction &&
          is_code_section(cubin.sections[symbol.section]))
        function_symbols[symbol.section] = index;
    }
    Bytes batch_bytes = 0;
    for (const auto& [section_index, symbol_index] : function_symbols) {
      const Cubin::Section& section = cubin.sections[section_index];
      if (batches_.empty() || batch_bytes + section.bytes.size() > kMaxBatchCodeBytes) {
        batches_.emplace_back();
        batch_bytes = 0;
      }
      batch_bytes += section.bytes.size();
      batches_.back().symbol_indices.push_back(symbol_index);
      sections_[section_index] = {section.name, batches_.size() - 1};
    }
  }

  /// Empty for a section that defines no function.
  std::string_view load_section(std::size_t section_index) {
    const auto found = sections_.find(section_index);
    if (found == sections_.end()) return {};
    Batch& batch = batches_[found->second.batch_index];
    if (digest_.empty()) digest_ = digest_of(*bytes_);
    if (batch.listing.empty())
      batch.listing = disassemble_sections(*bytes_, digest_, batch.symbol_indices, name_);
    return isa::sass::split_listing(batch.listing)[found->second.name];
  }

 private:
  /// The sections that one invocation of nvdisasm lists.
  struct Batch {
    std::vector<std::size_t> symbol_indices;  // One function of each section.
    std::string listing;                      // Empty until it is needed.
  };
  struct CodeSection {
    std::string name;
    std::size_t batch_index;
  };

  std::string name_;
  std::shared_ptr<const std::string> bytes_;
  std::string digest_;
  std::vector<Batch> batches_;
  std::map<std::size_t, CodeSection> sections_;  // By section index.
};

}  // namespace

bool is_small_cubin(const Cubin& cubin) {
  Bytes code_bytes = 0;
  for (const Cubin::Section& section : cubin.sections) {
    if (is_code_section(section)) code_bytes += section.bytes.size();
  }
  return code_bytes <= kMaxSmallCubinCodeBytes;
}

void attach_lazy_listing(Cubin& cubin) {
  const auto listing = std::make_shared<LazyListing>(cubin);
  cubin.load_section_listing = [listing](std::size_t index) {
    return listing->load_section(index);
  };
}

}  // namespace gputlm::code
