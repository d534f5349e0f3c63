#pragma once

#include <vector>

#include "modules/isa/ir/kernel.h"
#include "modules/isa/ir/micro_op.h"
#include "modules/isa/passes/code.h"
#include "modules/isa/target/issue_rules.h"

namespace gputlm::isa::passes {

/// One function of a kernel. Calls, and the kernel's call tables, name routines by number.
struct Routine {
  Code code;
  Bytes frame_bytes;
  std::vector<std::uint32_t> callees;
};

/// Runs the passes on each routine and joins them into the kernel's ops. Routine 0 is its entry.
/// A function's registers lie above those of its callers, so calls save nothing. Where there is
/// recursion that cannot work, and every function instead saves on the stack those that it uses.
/// Only a kernel that makes no calls spills.
void link(std::vector<Routine> routines, unsigned pinned_registers, const IssueRules& rules,
          Kernel& kernel);

}  // namespace gputlm::isa::passes
