#pragma once

#include <link.h>

namespace gputlm::audit {

/// If the symbol table of `object` has a statically linked CUDA runtime, overwrites the start of
/// each public runtime function with a jump to the function of that name in our libcudart. The
/// first such call loads that library into the namespace `lmid`. No code of `object` may have run
/// yet.
///
/// Only x86-64 is supported. A runtime that is not redirected ends the run in cuGetExportTable.
void redirect_static_runtime(const link_map& object, Lmid_t lmid);

}  // namespace gputlm::audit
