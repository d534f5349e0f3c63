// What the handlers of memory instructions share.
#pragma once

#include "modules/isa/ptx/decoder.h"

namespace gputlm::isa::ptx {

/// A memory operand, as kLoad, kStore and kAtomic take it.
struct MemoryOperand {
  Space space;
  Words base;
  std::int64_t offset;

  MemoryOperand operator+(Bytes bytes) const {
    return {space, base, static_cast<std::int64_t>(offset + bytes)};
  }
};

/// What stands in the brackets of operand `index`.
const Expression& bracketed(Decoder& d, unsigned index);
/// Takes the state space modifier, if there is one.
Space take_space(Decoder& d);
MemoryOperand memory_operand(Decoder& d, unsigned index, Space space);
inline MemoryOperand memory_operand(Decoder& d, unsigned index) {
  return memory_operand(d, index, take_space(d));
}

MicroOp& emit_access(Decoder& d, Opcode opcode, const MemoryOperand& address, Bytes size,
                     const Words& results, const Words& data);
void emit_fence(Decoder& d, FenceScope scope = FenceScope::kGpu);

/// The one word of a memory operand in shared memory.
Operand shared_address(Decoder& d, unsigned index);

MicroOp& emit_arrival(Decoder& d, AtomicOp operation, const MemoryOperand& barrier,
                      const Words& state, Operand arrivals, Operand bytes);
/// The mbarrier of st.async or red.async. Accesses to one block keep their order, so the bytes are
/// counted by a second.
std::optional<MemoryOperand> take_completion(Decoder& d, unsigned index);
void complete(Decoder& d, const std::optional<MemoryOperand>& barrier, Bytes bytes);

/// What an access says of its place among other threads' accesses.
struct Ordering {
  bool strong = false;  // Other SMs' writes must be seen, so the L1 cannot serve it.
  bool acquires = false;
  bool releases = false;
  FenceScope scope = FenceScope::kGpu;  // Of the release; to acquire, emptying the L1 is enough.
};
Ordering take_ordering(Decoder& d);

/// Eviction and prefetch hints never change a result, and the caches do not model them.
Retention take_cache_hints(Decoder& d, unsigned policy_operand);

/// The count of .v2, .v4 or .v8, or 1.
unsigned take_vector_width(Decoder& d);

}  // namespace gputlm::isa::ptx
