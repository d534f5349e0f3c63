#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "modules/common/preload_queue.h"
#include "modules/isa/ir/micro_op.h"
#include "modules/sm/stall_reason.h"

namespace gputlm {

/// A cycle and the reason for waiting until it, packed so that the later of two is their maximum.
class Wait {
 public:
  Wait() = default;
  Wait(Cycles until, Stall reason) : bits_(until << kReasonBits | static_cast<unsigned>(reason)) {}

  Cycles until() const { return bits_ >> kReasonBits; }
  Stall reason() const { return static_cast<Stall>(bits_ & low_bits(kReasonBits)); }
  bool is_open_ended() const { return until() >= kNever; }
  friend Wait later(Wait a, Wait b) {
    a.bits_ = a.bits_ < b.bits_ ? b.bits_ : a.bits_;
    return a;
  }

 private:
  static constexpr unsigned kReasonBits = 4;
  std::uint64_t bits_ = 0;
};

/// When each of one warp's registers and predicates can be used, and when each of the counters that
/// machine code waits for is back at zero.
class Scoreboard {
 public:
  void reset(unsigned entries) {
    entries_.assign(entries, Wait());
    counter_waits_ = {};
    counter_parts_ = {};
  }

  /// The later of `wait` and what `op`'s operands impose.
  Wait wait_for(const isa::MicroOp& op, Wait wait) const {
    // Reading on past a short list, into the entry that is always ready, spares the host a branch.
    constexpr unsigned kAlwaysRead = 6;
    for (unsigned i = 0; i < kAlwaysRead; ++i) wait = later(wait, entries_[op.waits[i]]);
    for (unsigned i = kAlwaysRead; i < op.waits.size(); ++i)
      wait = later(wait, entries_[op.waits[i]]);
    if (op.opcode == isa::Opcode::kMatrixMultiply) {
      for (const unsigned entry : op.products[0].waits) wait = later(wait, entries_[entry]);
    }
    return wait;
  }

  void reserve(const isa::MicroOp& op, Wait wait) {
    // As in wait_for. That overwrites the entry that is always ready, so it is then restored.
    constexpr unsigned kAlwaysWritten = 4;
    for (unsigned i = 0; i < kAlwaysWritten; ++i) entries_[op.writes[i]] = wait;
    for (unsigned i = kAlwaysWritten; i < op.writes.size(); ++i) entries_[op.writes[i]] = wait;
    entries_[0] = Wait();
  }

  /// The results of `op` are unavailable until `parts` calls of complete_part.
  void reserve_for_memory(const isa::MicroOp& op, unsigned parts, Stall reason) {
    reserve(op, {kNever + parts - 1, reason});
  }
  void complete_part(const isa::MicroOp& op, Wait done) {
    const Cycles pending = entries_[op.writes[0]].until();
    reserve(op, pending == kNever ? done : Wait(pending - 1, done.reason()));
    if (op.control.write_counter != isa::Control::kNoCounter)
      raise(op.control.write_counter, done, -1);
  }

  /// Until `wait` is over, and until `parts` more calls of complete_part.
  void raise(unsigned number, Wait wait, int parts = 0) {
    counter_waits_[number] = later(counter_waits_[number], wait);
    counter_parts_[number] += parts;
    entries_[isa::entry_of_counter(number)] =
        counter_parts_[number] != 0 ? Wait(kNever, Stall::kGlobalMemory) : counter_waits_[number];
  }

  void preload_all_entries(PreloadQueue& queue) const {
    queue.add(entries_.data(), entries_.size() * sizeof(Wait));
  }
  /// Adds all entries of a small scoreboard, and of a large one those that `op` uses.
  void preload_entries(const isa::MicroOp& op, PreloadQueue& queue) const {
    constexpr std::size_t kMaxWholeEntries = 64;
    if (entries_.size() <= kMaxWholeEntries) return preload_all_entries(queue);
    queue.add(entries_.data());
    for (const unsigned entry : op.waits) queue.add(&entries_[entry]);
    if (op.opcode != isa::Opcode::kMatrixMultiply) return;
    // Fragments are mostly consecutive registers, whose entries share host cache lines.
    const std::vector<std::uint16_t>& waits = op.products[0].waits;
    for (std::size_t index = 0; index < waits.size(); index += kHostLineBytes / sizeof(Wait))
      queue.add(&entries_[waits[index]]);
  }

 private:
  // By counter: the latest of its known waits, and the parts that are outstanding.
  std::array<Wait, isa::kDependenceCounters> counter_waits_{};
  std::array<std::uint16_t, isa::kDependenceCounters> counter_parts_{};
  std::vector<Wait> entries_;
};

}  // namespace gputlm
