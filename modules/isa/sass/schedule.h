// From the compiler's control bits to what the SM follows.
#pragma once

#include <vector>

#include "modules/isa/ir/kernel.h"
#include "modules/isa/sass/issue_facts.h"
#include "modules/isa/target/arch_traits.h"
#include "modules/isa/target/issue_rules.h"

namespace gputlm::isa::sass {

/// Sets each op's Control. The kernel has been linked.
void schedule(Kernel& kernel, const std::vector<IssueFacts>& instructions,
              const CompilerTiming& timing, const IssueRules& rules);

}  // namespace gputlm::isa::sass
