#include "modules/isa/memory/address_generator.h"

#include <fmt/core.h>

#include <algorithm>

namespace gputlm::isa {
namespace {

constexpr unsigned kAddressWords = 2;

Space space_of(Word high) {
  switch (high) {
    case kSharedWindow: return Space::kCluster;
    case kLocalWindow: return Space::kLocal;
    case kParameterWindow: return Space::kParameter;
    case kRayWindow: return Space::kRays;
    default: return Space::kGlobal;
  }
}

template <typename Predicate>
unsigned first_lane_where(const WarpAccess& access, Predicate predicate) {
  LaneMask lanes = access.lanes;
  while (!predicate(access.low[lowest_bit(lanes)])) lanes &= lanes - 1;
  return lowest_bit(lanes);
}

[[noreturn]] void throw_misaligned(WarpAccess& access) {
  const unsigned lane =
      first_lane_where(access, [&](Word low) { return low % access.size() != 0; });
  if (access.space == Space::kGeneric) access.space = space_of(access.high[lane]);
  throw access_fault(Fault::kMisalignedAddress, access, lane, "is misaligned");
}

[[noreturn]] void throw_outside(const WarpAccess& access, Bytes size, const char* memory) {
  const unsigned lane =
      first_lane_where(access, [&](Word low) { return low + access.size() > size; });
  throw access_fault(Fault::kIllegalAddress, access, lane,
                     fmt::format("is outside the {} bytes of {}", size, memory));
}

inline void check_within(const WarpAccess& access, Bytes size, const char* memory) {
  if (access.greatest_low + access.size() > size) throw_outside(access, size, memory);
}

void drop_ranks(WarpAccess& access) {
  for (unsigned lane = 0; lane < access.width; ++lane) access.low[lane] &= kSharedOffsetMask;
  set_addresses(access, access.low.data(), access.high.data(), 0);
}

inline void check_shared(WarpAccess& access, const Warp& warp) {
  if (access.greatest_low > kSharedOffsetMask && warp.block().has_ranks()) drop_ranks(access);
  const Bytes size = warp.block().launch().shared_bytes();
  const Bytes end = access.greatest_low + access.size();
  if (end > size && (access.kind != Opcode::kLoad || end > readable_shared_bytes(size)))
    throw_outside(access, size, "shared memory");
}

}  // namespace

void resolve_addresses(WarpAccess& access, const Warp& warp, Operand low, Operand high,
                       std::int64_t offset) {
  if (!set_addresses(access, warp.row(low), warp.row(high), offset, access.op->address_shift))
    throw_misaligned(access);
  if (access.space == Space::kGeneric && access.one_high) access.space = space_of(access.high[0]);
  if (access.space == Space::kCluster && !warp.block().has_ranks()) access.space = Space::kShared;
  if (access.space == Space::kShared) check_shared(access, warp);
}

AddressGenerator::AddressGenerator(const MicroOp& op, Warp& warp, LaneMask lanes) : warp_(warp) {
  whole_.op = &op;
  whole_.kind = op.opcode;
  whole_.space = op.space;
  whole_.width = warp.width();
  whole_.lanes = lanes;
  whole_.destination.size = op.access_size;
  whole_.destination.sign_extend = op.type == Type::kS32;
  for (unsigned i = 0; i < op.results.size(); ++i)
    whole_.destination.rows[i] = warp.result_row(op.results[i]);
  for (unsigned i = kAddressWords; i < op.sources.size(); ++i)
    whole_.data[i - kAddressWords] = warp.row(op.sources[i]);
  if (op.opcode != Opcode::kAtomic && op.as<Layout>() != Layout::kByLane) {
    whole_.layout = op.as<Layout>();
    const unsigned matrices = op.results.size() + op.sources.size() - kAddressWords;
    whole_.lanes = low_bits(Product::kTileRows * matrices);
  }
  resolve_addresses(whole_, warp, op.sources[0], op.sources[1], op.offset);
}

LaneMask AddressGenerator::lanes_in(Space space) const {
  if (whole_.space != Space::kGeneric) return whole_.space == space ? whole_.lanes : 0;
  LaneMask lanes = 0;
  for (const unsigned lane : SetBits(whole_.lanes)) {
    if (space_of(whole_.high[lane]) == space) lanes |= bit(lane);
  }
  return lanes;
}

bool AddressGenerator::split_off(Space space, WarpAccess& part) const {
  const LaneMask lanes = lanes_in(space);
  if (lanes == 0) return false;
  part = whole_;
  part.space = space;
  part.lanes = lanes;
  set_addresses(part, part.low.data(), part.high.data(), 0);
  return true;
}

void AddressGenerator::split_off_block(LaneMask lanes, WarpAccess& part) const {
  const Block& block = warp_.block();
  const auto rank_of = [&](unsigned lane) { return block.rank_in(whole_.low[lane]); };
  const unsigned rank = rank_of(lowest_bit(lanes));
  part = whole_;
  part.lanes = 0;
  for (const unsigned lane : SetBits(lanes)) part.lanes |= rank_of(lane) == rank ? bit(lane) : 0;
  part.space = rank == block.rank() ? Space::kShared : Space::kCluster;
  part.rank = rank;
  set_addresses(part, part.low.data(), part.high.data(), 0);
  if (rank >= block.launch().blocks_per_cluster())
    throw access_fault(
        Fault::kIllegalAddress, part, lowest_bit(part.lanes),
        fmt::format(
            "is outside the cluster: it is for block rank {}, and the cluster has {} blocks", rank,
            block.launch().blocks_per_cluster()));
  check_shared(part, warp_);
}

bool AddressGenerator::local_word(unsigned word, WarpAccess& part) const {
  if (word * sizeof(Word) >= whole_.size() || !split_off(Space::kLocal, part)) return false;
  if (part.kind == Opcode::kAtomic)
    throw access_fault(Fault::kInvalidAddressSpace, part, lowest_bit(part.lanes),
                       "is in local memory, which does not support atomics");
  const Launch& launch = warp_.block().launch();
  check_within(part, launch.local_bytes(),
               launch.kernel().needs_stack
                   ? "local memory: a stack overflow? cudaLimitStackSize sets its size"
                   : "local memory");

  part.space = Space::kGlobal;
  part.destination.size = std::min<Bytes>(whole_.size(), sizeof(Word));
  part.destination.rows[0] = whole_.destination.rows[word];
  if (part.kind == Opcode::kStore) part.data[0] = whole_.data[word];
  for (const unsigned lane : SetBits(part.lanes)) {
    const Address address = local_address(warp_, lane, whole_.low[lane] + word * sizeof(Word));
    part.low[lane] = static_cast<Word>(address);
    part.high[lane] = static_cast<Word>(address >> 32);
  }
  set_addresses(part, part.low.data(), part.high.data(), 0);
  return true;
}

void AddressGenerator::read_parameters(const WarpAccess& part) const {
  const std::vector<Byte>& parameters = warp_.block().launch().parameters();
  if (part.kind != Opcode::kLoad)
    throw access_fault(Fault::kInvalidAddressSpace, part, lowest_bit(part.lanes),
                       "is in the kernel's parameters, which are read-only");
  check_within(part, parameters.size(), "parameters");
  // Lane by lane, since the parameters do not fill whole lines.
  for (const unsigned lane : SetBits(part.lanes))
    load_lanes(part.destination, part.low.data(), kWholeOffset, bit(lane), parameters.data());
}

}  // namespace gputlm::isa
