#pragma once

#include <string>

#include "modules/common/error.h"

namespace gputlm {

/// Runs `action`, putting `where` before the message of any InputError.
template <typename Action>
auto located(const std::string& where, Action&& action) {
  try {
    return action();
  } catch (const InputError& error) {
    throw InputError(where + ": " + error.what());
  }
}

}  // namespace gputlm
