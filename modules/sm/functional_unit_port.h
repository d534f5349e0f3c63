#pragma once

#include <vector>

#include "modules/sm/cta_manager.h"

namespace gputlm {

class FunctionalUnitPort;

/// The functional units of one SM. Those with events in the same cycle advance in the order of
/// their construction.
class FunctionalUnitList {
 public:
  static constexpr unsigned kMaxPorts = 64;

  /// The references must outlive it.
  FunctionalUnitList(CtaManager& cta_manager, Ticker& window_ticker)
      : cta_manager_(cta_manager), window_ticker_(window_ticker) {}

  Cycles get_next_event() const { return next_event_; }
  // These call the member of the same name of each port that has started an operation.
  void advance(Cycles cycle);
  void publish(Cycles end);
  void invalidate(Cycles cycle);

 private:
  friend class FunctionalUnitPort;
  void update_next_event();

  Cycles next_event_ = kNever;
  std::uint64_t used_ports_ = 0;  // Bit n stands for ports_[n].
  std::vector<FunctionalUnitPort*> ports_;
  CtaManager& cta_manager_;
  Ticker& window_ticker_;
};

/// The SM's side of a unit whose operations can complete after they issue. A derived class speaks
/// the unit's protocol. This keeps each operation's block resident, advances the unit at the cycles
/// that it asks for, and on completion releases the scoreboard or the commit group.
class FunctionalUnitPort {
 public:
  /// Adds itself to `list`, which must outlive it. Waits for its results count as `stall_reason`.
  FunctionalUnitPort(FunctionalUnitList& list, Stall stall_reason);
  FunctionalUnitPort(const FunctionalUnitPort&) = delete;
  FunctionalUnitPort& operator=(const FunctionalUnitPort&) = delete;
  virtual ~FunctionalUnitPort() = default;

  Stall get_stall_reason() const { return stall_reason_; }
  /// Adds the members of this base class, for preloading.
  void list_base_members(PreloadQueue& queue) const { queue.add(this, sizeof(*this)); }

 protected:
  using OperationId = std::uint32_t;
  struct Operation {
    WarpSlot* slot;
    std::uint32_t pc;
    /// The issuer has reserved one part of the instruction's results for it; see Scoreboard.
    bool writes_registers;
    AsyncGroups* groups = nullptr;  // Unless null, it joins their open group.
    AsyncGroups::GroupId group = 0;
  };

  /// Makes the unit do what is due at `cycle`, and calls set_next_event.
  virtual void advance(Cycles cycle) = 0;
  /// The window that ends at `end` is over, so the unit's requests may enter the crossbar.
  virtual void publish(Cycles /*end*/) {}
  /// A fence or a new kernel invalidates whatever the unit caches of global memory.
  virtual void invalidate(Cycles /*cycle*/) {}

  OperationId begin_operation(Operation operation);
  /// What begin_operation will return, for a unit that decides in its reply to complete later.
  OperationId get_next_operation_id() const { return operations_.get_next_index(); }
  const Operation& get_operation(OperationId id) const { return operations_[id]; }
  /// For an operation that the unit rejects as it starts. It must be in no commit group.
  void cancel_operation(OperationId id);
  /// The unit reports at `cycle` that the results are usable at `done_at`. `fault` may be null.
  void complete_operation(OperationId id, Cycles cycle, Cycles done_at, const isa::Fault* fault);

  /// For a reply of the unit, while the SM runs. kNever cancels the next advance.
  void set_next_event(Cycles cycle);
  /// For a request of the unit from outside the SM's window.
  void wake_at(Cycles cycle);

 private:
  friend class FunctionalUnitList;

  FunctionalUnitList& list_;
  unsigned index_;
  Stall stall_reason_;
  Cycles next_event_ = kNever;
  Slab<Operation> operations_;
};

}  // namespace gputlm
