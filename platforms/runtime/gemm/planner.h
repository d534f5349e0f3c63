// The choice of a kernel template, its tiles and its split of k.
#pragma once

#include <functional>

#include "platforms/runtime/gemm/machine.h"

namespace gputlm::gemm {

/// A coarse estimate of the cycles that `plan` takes. It only ranks plans: the time that a program
/// sees is simulated.
double estimate_cycles(const Contraction& contraction, const Plan& plan, const Machine& machine);

/// Calls `visit` with each plan that fits `machine` and `workspace_limit`.
void for_each_plan(const Contraction& contraction, const Machine& machine,
                   std::int64_t workspace_limit, const std::function<void(const Plan&)>& visit);

/// Among the plans whose estimate is within two launch latencies of the least, the one with the
/// fewest tiles. So a small product occupies few SMs, as it does with NVIDIA's cuBLAS. Throws
/// LibraryError if none fits.
Plan choose_plan(const Contraction& contraction, const Machine& machine,
                 std::int64_t workspace_limit);

}  // namespace gputlm::gemm
