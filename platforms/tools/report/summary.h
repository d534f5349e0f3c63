#pragma once

#include <string>

namespace gputlm {

class Platform;
struct RunFacts;

/// Tables for people: the kernels and the NVTX ranges that take the most time, each summed over its
/// launches, and with several GPUs the busiest links.
std::string summary_text(const Platform& platform, const RunFacts& facts);

}  // namespace gputlm
