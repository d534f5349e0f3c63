// Accel-Sim's traces. doc/traces.md describes what is made of them.
#pragma once

#include <filesystem>
#include <vector>

#include "modules/common/types.h"

namespace gputlm {
class Driver;
}

namespace gputlm::trace {

/// A line of kernelslist.g: a kernel's file, or else a copy to the device.
struct Command {
  std::string where;
  std::filesystem::path kernel;
  Address address = 0;
  Bytes size = 0;
};

bool is_list(const std::filesystem::path& path);

// Both throw InputError, naming the file and line.
std::vector<Command> read_list(const std::filesystem::path& path);
void replay(const std::vector<Command>& commands, Driver& driver);

}  // namespace gputlm::trace
