// A cluster's barrier and addresses, and setmaxnreg.
#include "modules/isa/ptx/memory_operand.h"

namespace gputlm::isa::ptx {
namespace {

constexpr unsigned kRankBits = 32 - kSharedOffsetBits;

void map_address(Decoder& d) {
  d.take("shared::cluster");
  const ScalarType type = d.take_type();
  Words address = d.source(1, type);
  address[0] = d.out.compute(
      Opcode::kInsertBits, Type::kU32,
      {d.source(2, kB32), address[0], d.immediate(kSharedOffsetBits), d.immediate(kRankBits)})[0];
  d.assign(d.operand(0), type, address);
}

void find_rank(Decoder& d) {
  d.take("shared::cluster");
  d.out.emit(Opcode::kShiftRight, Type::kU32, d.result(0, kB32),
             {d.source(1, d.take_type())[0], d.immediate(kSharedOffsetBits)});
}

/// Registers are allocated here for the warps that ask for the most, so none has to wait.
void set_registers(Decoder& d) {
  d.require_one_of({"inc", "dec"});
  for (const char* modifier : {"sync", "aligned", "u32"}) d.refuse_unless(d.take(modifier));
  const std::uint64_t count = d.operand(0).value;
  if (!d.operand(0).is_literal() || count < 24 || count > 256 || count % 8 != 0)
    d.malformed("the register count must be a constant multiple of 8 from 24 to 256");
  unsigned& most = d.out.kernel().raised_registers;
  most = std::max<unsigned>(most, count);
}

}  // namespace

void lower_cluster_barrier(Decoder& d) {
  d.take("aligned");
  const bool arrives = d.require_one_of({"arrive", "wait"}) == 0;
  const bool is_relaxed = d.take_one_of({"relaxed", "release", "acquire"}) == 0U;
  if (arrives && !is_relaxed) emit_fence(d);
  d.out.emit(Opcode::kBarrier, Type::kU32, {}, {})
      .set_variant(arrives ? BarrierUse::kArriveInCluster : BarrierUse::kWaitInCluster);
  if (!arrives) emit_fence(d);
}

void add_cluster_handlers(Handlers& handlers) {
  handlers.insert(
      {{"mapa", map_address}, {"getctarank", find_rank}, {"setmaxnreg", set_registers}});
}

}  // namespace gputlm::isa::ptx
