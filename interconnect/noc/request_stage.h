#pragma once

#include "modules/common/types.h"

namespace gputlm {

/// A pipeline stage between the inputs and the outputs of a Router, which only delays requests.
class RequestStage {
 public:
  virtual ~RequestStage() = default;

  /// Returns the cycle at which a request that enters from `input` at `cycle` leaves the stage.
  /// The requests of one input for one address must stay in order.
  virtual Cycles delay_request(unsigned input, Address address, Cycles cycle) = 0;
};

}  // namespace gputlm
