#include "modules/mmu/tlb_stage.h"

namespace gputlm {

Cycles TlbStage::delay_request(unsigned input, Address address, Cycles cycle) {
  const unsigned sm = input < sm_by_input_.size() ? sm_by_input_[input] : kNoSm;
  return sm != kNoSm ? tlbs_.translate(sm, address, cycle) : cycle;
}

}  // namespace gputlm
