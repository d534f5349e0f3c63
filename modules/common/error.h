#pragma once

#include <stdexcept>

namespace gputlm {

/// Bad usage, configuration or input. The command line exits with status 2.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The simulation cannot go on: a deadlock, a fault or an unsupported instruction. Status 3.
class SimulationError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace gputlm
