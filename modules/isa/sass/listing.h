// The lines of nvdisasm's listing: sections, labels, source positions and instructions.
#pragma once

#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "modules/isa/ir/kernel.h"

namespace gputlm::isa::sass {

/// The text of each section of code, by the section's name.
std::unordered_map<std::string_view, std::string_view> split_listing(std::string_view listing);

struct SectionListing {
  explicit SectionListing(std::string_view text);

  std::vector<Origin> instructions;
  /// The instruction that each label or function's name stands before.
  std::unordered_map<std::string_view, std::uint32_t> labels;
};

}  // namespace gputlm::isa::sass
