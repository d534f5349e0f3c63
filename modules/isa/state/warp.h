#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "modules/common/preload.h"
#include "modules/isa/graphics/ray_walk.h"
#include "modules/isa/ir/micro_op.h"
#include "modules/isa/state/block.h"
#include "modules/isa/state/divergence.h"
#include "modules/isa/state/fault.h"
#include "modules/isa/state/launch.h"
#include "modules/isa/state/recording.h"
#include "modules/isa/state/spin_watch.h"

namespace gputlm::isa {

/// The architectural state of one warp. It can be started again and again without allocating.
class Warp {
 public:
  /// `slot` numbers the warp within its SM, and `gpu_slot` among all that are resident at once.
  void start(Block& block, unsigned slot, std::uint64_t gpu_slot);

  unsigned width() const { return width_; }
  const MicroOp& next_op() const { return ops_[flow.pc()]; }
  const MicroOp& op_at(std::uint32_t pc) const { return ops_[pc]; }

  const Word* row(Operand operand) const {
    return files_[static_cast<unsigned>(operand.file)] + std::size_t{operand.index} * width_;
  }
  Word* result_row(Operand operand) { return const_cast<Word*>(get_register_row(operand.index)); }
  const Word* get_register_row(std::size_t index) const { return files_[0] + index * width_; }
  const LaneMask* get_predicates() const { return predicates_; }

  void preload_operands(const MicroOp& op) const {
    for (const std::size_t index : op.preloaded) preload(get_register_row(index), kLineBytes);
  }

  LaneMask predicate(Operand operand) const {
    return predicates_[operand.index] ^ (LaneMask{0} - static_cast<LaneMask>(operand.negated));
  }
  void set_predicate(Operand operand, LaneMask value, LaneMask lanes) {
    LaneMask& predicate = predicates_[operand.index];
    predicate = (predicate & ~lanes) | (value & lanes);
  }
  void write(Operand result, const Word* values, LaneMask lanes);
  /// Gives every lane in `lanes` the same value.
  void broadcast(Operand result, Word value, LaneMask lanes);

  void leave_barrier(unsigned votes) {
    barrier_votes = votes;
    arrival = {};
    spin.note_barrier_passed();
    flow.leave_block_barrier();
  }

  Block& block() const { return *block_; }
  unsigned index_in_block() const { return index_in_block_; }
  unsigned slot() const { return slot_; }
  Address local_memory() const { return local_memory_; }

  /// The position in its block of the thread in `lane`.
  Dim3 thread(unsigned lane) const;
  /// A digest of the registers and predicates.
  std::uint32_t fingerprint() const;
  /// `fault`, with where in the grid and the kernel it arose.
  Fault locate(const Fault& fault, const MicroOp& op) const;

  // The members are in the order of how often they are used, which saves host cache misses.
 private:
  const MicroOp* ops_ = nullptr;
  std::array<const Word*, 2> files_{};  // By File.
  LaneMask* predicates_ = nullptr;
  Block* block_ = nullptr;
  unsigned width_ = 0;
  unsigned slot_ = 0;

 public:
  std::unique_ptr<Playback> playback;  // Null unless the kernel is replayed.
  Divergence flow;
  Block::Arrival arrival;      // At the barrier that the warp is entering.
  unsigned barrier_votes = 0;  // Counted at the barrier that it last left.

 private:
  unsigned index_in_block_ = 0;

 public:
  SpinWatch spin;
  const MicroOp* last_poll = nullptr;
  std::uint32_t cluster_arrivals = 0;
  unsigned granted_registers = 0;        // For each thread, as setmaxnreg counts.
  std::vector<rays::Query> ray_queries;  // By lane, once the RT core's window has been used.

 private:
  Address local_memory_ = 0;
  std::vector<LaneMask> predicate_storage_;
  Rows registers_;
};

}  // namespace gputlm::isa
