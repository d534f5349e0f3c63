#pragma once

#include "platforms/gpu/build_context.h"

namespace gputlm {

class Sm;
class RecordTarget;

/// For each tensor core, L1, texture unit or RT core that is left out of SM `index`, derives that
/// unit's counters from the messages on the sockets of `sm` and, for the L1, from the requests at
/// `crossbar_input`. The sockets' callbacks own the counters.
void count_external_units(const BuildContext& context, unsigned index, Sm& sm,
                          RecordTarget& crossbar_input);

}  // namespace gputlm
