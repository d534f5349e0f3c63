// %tid and the other names that PTX predefines.
#pragma once

#include <optional>
#include <string_view>

#include "modules/isa/ir/words.h"

namespace gputlm::isa::ptx {

class Builder;

/// The value of register `name`: constants, or the results of ops that this appends to `out`.
/// `component` is the x of %tid.x. Returns nullopt, and appends nothing, for an unknown name.
std::optional<Words> read_special_register(Builder& out, std::string_view name,
                                           std::string_view component);

/// Whether compilers and libraries that read `name` assume warps of 32 lanes.
bool assumes_32_lanes(std::string_view name);

/// For a name that read_special_register does not know: whether it belongs to a family that PTX
/// defines, such as the performance counters.
bool is_unsupported_special_register(std::string_view name);

}  // namespace gputlm::isa::ptx
