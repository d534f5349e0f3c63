#pragma once

namespace gputlm::cli {

/// Throws InputError if any write to standard output has failed.
void flush_standard_output();

}  // namespace gputlm::cli
