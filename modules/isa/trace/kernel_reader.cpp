#include "modules/isa/trace/kernel_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "modules/common/page_table.h"
#include "modules/common/text.h"
#include "modules/isa/ir/words.h"

namespace gputlm::isa::trace {
namespace {

constexpr unsigned kLanes = Recording::kLanes;
constexpr Bytes kWindowBytes = 16 * kMiB;
constexpr Bytes kWidestAccess = kMaxResults * sizeof(Word);
constexpr std::uint64_t kMostBlocks = std::uint64_t{1} << 32;
constexpr unsigned kMostThreads = 1024;

void read_field(const Lines& lines, std::string_view key, std::string_view value, Header& header) {
  if (key == "kernel name") header.name = value;
  if (key == "grid dim") header.shape.grid = lines.triple(value);
  if (key == "block dim") header.shape.block = lines.triple(value);
  if (key == "shmem") header.shape.dynamic_shared_bytes = lines.number<Word>(value, 10, "a size");
  if (key == "nregs") header.registers = lines.number<std::uint8_t>(value, 10, "a count up to 255");
  if (key == "shmem base_addr")
    header.shared_window = lines.number<Address>(value, 16, "an address");
  if (key == "local mem base_addr")
    header.local_window = lines.number<Address>(value, 16, "an address");
  if (key == "enable lineinfo")
    header.has_source_lines = lines.number<unsigned>(value, 10, "0 or 1") != 0;
  if (key == "accelsim tracer version") {
    header.version = lines.number<unsigned>(value, 10, "a version");
    if (header.version < 3 || header.version > 5)
      lines.fail(
          fmt::format("this is version {} of the format, and 3 to 5 can be read", header.version));
  }
  if (key != "grid dim" && key != "block dim") return;
  const Dim3 extent = lines.triple(value);
  const std::uint64_t most = key == "grid dim" ? kMostBlocks : kMostThreads;
  if (std::min({extent.x, extent.y, extent.z}) == 0 || std::uint64_t{extent.x} * extent.y > most ||
      extent.volume() > most)
    lines.fail(fmt::format("the {} is ({},{},{}); expected a product of 1 to {}", key, extent.x,
                           extent.y, extent.z, most));
}

class BlockReader {
 public:
  BlockReader(Lines& lines, const Header& header, const Translate& translate, Listing& listing,
              Recording& recording)
      : lines_(lines),
        header_(header),
        translate_(translate),
        listing_(listing),
        recording_(recording),
        warps_(ceil_div(header.shape.block.volume(), kLanes)) {}

  Reach read() {
    const std::uint64_t blocks = header_.shape.grid.volume();
    for (std::uint64_t count = 0; count < blocks; ++count) {
      if (count != 0 && !lines_.advance())
        lines_.fail(fmt::format("the trace is cut short: it has {} of {} blocks", count, blocks));
      if (lines_.rest != "#BEGIN_TB") lines_.fail_expecting("#BEGIN_TB", lines_.rest);
      read_block();
    }
    if (lines_.advance())
      lines_.fail(fmt::format("expected the end of the trace after its {} blocks", blocks));
    return reach_;
  }

 private:
  void read_block() {
    lines_.require_next("'thread block = ...'");
    const Dim3 at = lines_.triple(lines_.value_of("thread block"));
    const Dim3 grid = header_.shape.grid;
    if (at.x >= grid.x || at.y >= grid.y || at.z >= grid.z)
      lines_.fail(fmt::format("block ({},{},{}) is outside the grid ({},{},{})", at.x, at.y, at.z,
                              grid.x, grid.y, grid.z));
    const std::uint64_t first_warp =
        ((std::uint64_t{at.z} * grid.y + at.y) * grid.x + at.x) * warps_;
    if (recording_.has_warp(first_warp))
      lines_.fail(fmt::format("block ({},{},{}) is in the trace twice", at.x, at.y, at.z));
    std::uint64_t unseen = low_bits(warps_);
    for (lines_.require_next("a warp"); lines_.rest != "#END_TB";
         lines_.require_next("a warp or #END_TB")) {
      const auto warp = lines_.number<unsigned>(lines_.value_of("warp"), 10, "a warp's number");
      if (warp >= warps_ || (unseen & bit(warp)) == 0)
        lines_.fail(
            fmt::format("warp {} is repeated, or is outside the block of {} warps", warp, warps_));
      unseen &= ~bit(warp);
      read_warp(warp);
      recording_.end_warp(first_warp + warp);
    }
    if (unseen != 0) lines_.fail(fmt::format("the block has no warp {}", lowest_bit(unseen)));
  }

  void read_warp(unsigned warp) {
    lines_.require_next("'insts = ...'");
    auto left = lines_.number<std::uint64_t>(lines_.value_of("insts"), 10, "a count");
    const Word present =
        low_bits(std::min<std::uint64_t>(kLanes, header_.shape.block.volume() - warp * kLanes));
    Word alive = present;
    Word at_barrier = 0;
    while (left-- > 0) {
      lines_.require_next("another instruction");
      const auto source_line =
          header_.has_source_lines ? lines_.number<Word>(10, "a source line") : 0;
      const auto address = lines_.number<Word>(16, "an instruction's address");
      const auto lanes = lines_.number<Word>(16, "a mask of lanes");
      if ((lanes & ~present) != 0)
        lines_.fail(
            fmt::format("mask {:#x} has lanes outside the warp's threads, {:#x}", lanes, present));
      Listing::Instruction& instruction = listing_.take(lines_, address);
      instruction.source_line = source_line;
      Recording::Step step{instruction.number, lanes & instruction.addressing_lanes, true,
                           read_addresses(instruction, lanes)};
      if (header_.version >= 5 || (header_.version == 4 && !lines_.rest.empty())) skip_immediate();
      if (!lines_.rest.empty()) lines_.fail_expecting("the end of the line", lines_.rest);
      if (instruction.exits) alive &= ~lanes;
      // The paths of a warp that has diverged arrive one by one.
      if (instruction.opcode == Opcode::kBarrier) {
        at_barrier |= lanes;
        step.takes_effect = (alive & ~at_barrier) == 0 && left != 0;
        if (step.takes_effect) at_barrier = 0;
      }
      recording_.add(step);
    }
  }

  void skip_immediate() {
    std::string_view text = lines_.word();
    if (starts_with(text, "-")) text.remove_prefix(1);
    lines_.number<std::uint64_t>(text, 10, "an immediate");
  }

  /// Null if the op has no use for them.
  const Address* read_addresses(const Listing::Instruction& instruction, Word lanes) {
    enum { kListed, kStrided, kDeltas };
    if (instruction.width == 0) return nullptr;
    const auto mode = lines_.number<unsigned>(10, "an address mode");
    if (mode > kDeltas)
      lines_.fail(fmt::format("there is no address mode {}; expected 0, 1 or 2", mode));
    Address address = mode != kListed ? lines_.number<Address>(16, "an address") : 0;
    const auto stride = mode == kStrided ? lines_.number<std::int64_t>(10, "a stride") : 0;
    const bool is_used = instruction.access_size != 0;
    const unsigned used = is_used ? count_bits(lanes & instruction.addressing_lanes) : 0;
    for (unsigned i = 0, count = count_bits(lanes); i < count; ++i, address += stride) {
      if (mode == kListed) address = lines_.number<Address>(16, "an address for each lane");
      if (mode == kDeltas && i != 0)
        address += lines_.number<std::int64_t>(10, "a delta for each lane");
      if (i < used) addresses_[i] = place(address & ~(instruction.width - 1), instruction);
    }
    return is_used ? addresses_.data() : nullptr;
  }

  Address place(Address address, const Listing::Instruction& instruction) {
    const auto is_in = [&](Space space, Address window) {
      return instruction.space == space || (instruction.space == Space::kGeneric && window != 0 &&
                                            address - window < kWindowBytes);
    };
    const Bytes offset = address % kWindowBytes;
    if (instruction.opcode == Opcode::kCopyAsync)
      reach_.shared = std::max(reach_.shared, kWidestAccess);
    if (is_in(Space::kShared, header_.shared_window)) {
      reach_.shared = std::max(reach_.shared, offset + instruction.access_size);
      if (reach_.shared > header_.shape.dynamic_shared_bytes + kReservedSharedBytes)
        lines_.fail(
            fmt::format("offset {} is outside the block's shared memory: {} bytes and {} reserved",
                        offset, header_.shape.dynamic_shared_bytes, kReservedSharedBytes));
      return Address{kSharedWindow} << 32 | offset;
    }
    if (is_in(Space::kLocal, header_.local_window)) {
      // A stack is somewhere in its window. Only the parts that are used get memory.
      const auto [part, is_new] = local_parts_.try_emplace(offset / kWidestAccess, reach_.local);
      if (is_new) reach_.local += kWidestAccess;
      return Address{kLocalWindow} << 32 | (part->second + offset % kWidestAccess);
    }
    const Address page = address - address % PageTable::kPageBytes;
    if (page != last_page_.first) last_page_ = {page, translate_(page)};
    return last_page_.second + (address - page);
  }

  Lines& lines_;
  const Header& header_;
  const Translate& translate_;
  Listing& listing_;
  Recording& recording_;
  unsigned warps_;
  Reach reach_;
  std::array<Address, kLanes> addresses_{};
  std::unordered_map<Bytes, Bytes> local_parts_;
  std::pair<Address, Address> last_page_{1, 0};
};

}  // namespace

Header read_header(Lines& lines) {
  Header header;
  std::set<std::string_view> missing{"kernel name", "grid dim", "block dim",
                                     "shmem",       "nregs",    "accelsim tracer version"};
  for (lines.require_next("a header"); lines.rest != "#BEGIN_TB"; lines.require_next("#BEGIN_TB")) {
    if (starts_with(lines.rest, "#")) continue;
    if (!starts_with(lines.rest, "-")) {
      if (!missing.empty())
        lines.fail_expecting("a header such as '-kernel name = ...'", lines.rest);
      lines.fail("expected #BEGIN_TB; a raw .trace must first go through post-traces-processing");
    }
    std::string_view value = lines.rest.substr(1);
    const std::string_view key = trim(take_until(value, "="));
    read_field(lines, key, trim(value), header);
    missing.erase(key);
  }
  if (!missing.empty()) lines.fail(fmt::format("the header has no '-{}'", *missing.begin()));
  return header;
}

Reach read_blocks(Lines& lines, const Header& header, const Translate& translate, Listing& listing,
                  Recording& recording) {
  return BlockReader(lines, header, translate, listing, recording).read();
}

}  // namespace gputlm::isa::trace
