#pragma once

#include <optional>
#include <string>

#include "modules/common/error.h"
#include "modules/common/types.h"

namespace gputlm::isa {

/// Something that ends a kernel before its time.
class Fault : public SimulationError {
 public:
  enum Kind {
    // Hardware reports these to the program.
    kIllegalAddress,
    kMisalignedAddress,
    kInvalidAddressSpace,
    kInvalidPc,
    kIllegalInstruction,
    kTrap,
    kAssert,
    kBusError,
    kBadCommand,
    // Hardware would hang or run on; these end the simulation.
    kDeadlock,
    kCycleLimit,
  };

  Fault(Kind what, const std::string& message, std::optional<unsigned> in_lane = std::nullopt,
        std::optional<Address> at = std::nullopt)
      : SimulationError(message), kind(what), lane(in_lane), address(at) {}

  bool ends_simulation() const { return kind >= kDeadlock; }

  Kind kind;
  std::optional<unsigned> lane;
  std::optional<Address>
      address;  // In global memory; for kBusError, as the unit that met it saw it.
};

}  // namespace gputlm::isa
