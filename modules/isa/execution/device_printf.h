#pragma once

#include <functional>
#include <string>

#include "modules/common/types.h"

namespace gputlm::isa {

/// One thread's view of memory, by generic address.
using ByteReader = std::function<Byte(Address)>;

std::string read_string(const ByteReader& read, Address address, Bytes limit = kMiB);

/// Appends what printf prints. The arguments lie one after another at `arguments`, each at its
/// natural alignment. Returns how many there were, as CUDA's printf does.
int append_formatted(std::string& output, const ByteReader& read, Address format,
                     Address arguments);

}  // namespace gputlm::isa
