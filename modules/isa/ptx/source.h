#pragma once

#include <memory>

#include "modules/isa/ir/device_code.h"

namespace gputlm::isa::ptx {

struct Source {
  std::string text;
  std::string name;
};

/// Parses and links the files. Throws InputError.
std::shared_ptr<const DeviceCode> link_sources(std::vector<Source> files);

}  // namespace gputlm::isa::ptx
