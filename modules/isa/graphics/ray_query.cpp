#include "modules/isa/graphics/ray_query.h"

#include <fmt/core.h>

#include "modules/isa/state/warp.h"

namespace gputlm::isa {
namespace {

using Buffer = Traversal::Buffer;

template <typename Item>
Item item_in(const Buffer& buffer) {
  std::array<Word, sizeof(Item) / sizeof(Word)> words;
  for (unsigned i = 0; i < words.size(); ++i)
    words[i] = buffer.rows[i % kMaxResults][i / kMaxResults];
  return bit_cast<Item>(words);
}

}  // namespace

bool use_ray_window(const WarpAccess& access, Warp& warp) {
  const bool loads = access.kind == Opcode::kLoad;
  const Bytes first = loads ? rays::kHitOffset : 0;
  const Bytes end = loads ? first + sizeof(rays::Hit) : sizeof(rays::Query);
  if (access.kind == Opcode::kAtomic || access.layout != Layout::kByLane ||
      access.least_low < first || access.greatest_low + access.size() > end)
    throw access_fault(
        Fault::kIllegalAddress, access, lowest_bit(access.lanes),
        fmt::format("is invalid in the RT core's window; expected a plain {} of offsets {} to {}",
                    loads ? "read" : "write", first, end - 1));
  warp.ray_queries.resize(access.width);
  for (const unsigned lane : SetBits(access.lanes)) {
    rays::Query& query = warp.ray_queries[lane];
    if (!loads) {
      store_lanes(access, kWholeOffset, bit(lane), reinterpret_cast<Byte*>(&query));
    } else if (query.root % Buffer::kLaneBytes != 0) {
      throw Fault(Fault::kMisalignedAddress,
                  fmt::format("the root of a BVH, at {:#x}, is misaligned", query.root), lane);
    }
  }
  return loads;
}

void Traversal::start(const rays::Query& query) {
  walk_ = {query.ray, query.takes_any_hit != 0, stack_.data()};
  root_ = query.root;
}

void Traversal::prepare_load(const MicroOp& op, Buffer& buffer, WarpAccess& access) const {
  std::array<Address, sizeof(rays::Node) / Buffer::kLaneBytes> addresses;
  for (unsigned i = 0; i < addresses.size(); ++i) addresses[i] = address() + i * Buffer::kLaneBytes;
  Destination to{{}, Buffer::kLaneBytes};
  for (unsigned word = 0; word < kMaxResults; ++word) to.rows[word] = buffer.rows[word].data();
  make_load(access, op, addresses.data(),
            (wants_triangle() ? sizeof(rays::Triangle) : sizeof(rays::Node)) / Buffer::kLaneBytes,
            to);
}

void Traversal::visit(const Buffer& buffer) {
  const Address place = address();
  wants_triangle() ? walk_.visit(item_in<rays::Triangle>(buffer))
                   : walk_.visit(item_in<rays::Node>(buffer));
  if (walk_.is_broken())
    throw Fault(Fault::kTrap, fmt::format("the BVH node at {:#x} links backwards, or is deeper "
                                          "than {} levels",
                                          place, rays::kMaxDepth));
}

void Traversal::return_hit(const Destination& to, const Word* low, unsigned lane) const {
  load_lanes(to, low, sizeof(rays::Hit) - 1, bit(lane),
             reinterpret_cast<const Byte*>(&walk_.hit()));
}

}  // namespace gputlm::isa
