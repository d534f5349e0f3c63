#include "modules/isa/sass/modifiers.h"

namespace gputlm::isa::sass {
namespace {

/// An SM performs its own accesses in order, so .CTA and .SM need neither a fence nor a bypass.
std::optional<FenceScope> take_scope(ModifierList& modifiers) {
  if (modifiers.take_one_of({"CTA", "SM"})) return std::nullopt;
  if (modifiers.take("SYS")) return FenceScope::kSystem;
  modifiers.take_one_of({"GPU", "VC"});
  return FenceScope::kGpu;
}

}  // namespace

bool take_cache_modifiers(ModifierList& modifiers, MicroOp& access) {
  modifiers.remove({"E", "U", "EL", "EU", "CONSTANT", "PRIVATE", "LTC64B", "LTC128B", "LTC256B"});
  const Retention retention = modifiers.take_one_of({"EF", "LU"}) ? Retention::kEvictFirst
                              : modifiers.take("NA")              ? Retention::kNoAllocation
                                                                  : Retention::kNormal;
  const bool is_beyond_sm = take_scope(modifiers).has_value();
  const bool is_strong = modifiers.take_one_of({"STRONG", "MMIO"}).has_value();
  // As from PTX, an atomic or an asynchronous copy takes no hint, and the copy has its own bypass.
  if (access.opcode == Opcode::kCopyAsync) {
    access.bypass_l1 = modifiers.take("BYPASS");
  } else if (access.opcode != Opcode::kAtomic) {
    access.bypass_l1 = is_strong && is_beyond_sm;
    access.retention = retention;
  }
  return is_strong;
}

std::optional<FenceScope> take_fence_scope(std::string_view mnemonic, ModifierList& modifiers) {
  if (mnemonic == "MEMBAR") {
    modifiers.remove({"SC", "ALL"});
    return take_scope(modifiers);
  }
  if (mnemonic == "CCTL" && modifiers.take("IVALL")) return FenceScope::kGpu;
  if (mnemonic == "FENCE") {
    // Shared memory is the same through every proxy, but bulk copies bypass the L1.
    modifiers.remove({"VIEW", "ASYNC", "S"});
    if (modifiers.take("G")) return FenceScope::kGpu;
  }
  return std::nullopt;
}

}  // namespace gputlm::isa::sass
