// The errors of NCCL's entry points.
#pragma once

#include <fmt/core.h>

#include <string>
#include <utility>

#include "platforms/runtime/nccl/include/nccl.h"

namespace gputlm::nccl {

/// Thrown inside an entry point, which prints `message` and returns `result`.
struct Failure {
  ncclResult_t result;
  std::string message;
};

template <typename... Values>
void require_argument(bool condition, fmt::format_string<Values...> message, Values&&... values) {
  if (!condition)
    throw Failure{ncclInvalidArgument, fmt::format(message, std::forward<Values>(values)...)};
}

template <typename... Values>
void require_usage(bool condition, fmt::format_string<Values...> message, Values&&... values) {
  if (!condition)
    throw Failure{ncclInvalidUsage, fmt::format(message, std::forward<Values>(values)...)};
}

}  // namespace gputlm::nccl
