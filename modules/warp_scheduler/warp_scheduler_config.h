#pragma once

#include "modules/common/policy.h"

namespace gputlm {

struct WarpSchedulerConfig : ParamGroup {
  static constexpr const char* kPolicyKind = "scheduling";

  Param policy{this, "policy", policy_names(kPolicyKind, "oldest-block"),
               "Policy by which a warp scheduler selects among its eligible warps"};
};

}  // namespace gputlm
