#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "modules/common/types.h"
#include "modules/isa/ir/issue_cost.h"

namespace gputlm::isa {

/// An operand whose value is fixed once a launch is known.
struct Constant {
  enum class Kind : std::uint8_t {
    kImmediate,
    kBanked,     // `size` bytes at the offset in `value`'s lower half, of the bank in its upper.
    kBlockSize,  // Along axis `value`.
    kGridSize,   // Along axis `value`.
    kSmCount,    //
    kDynamicSharedSize,   //
    kDynamicSharedStart,  // Plus `value`.
    kSharedSize,          //
    kWarpSlots,           // Of one SM.
    kLaunchId,            // Word `value` of it, as for the next.
    kGridWorkspace,       //
    kLaneTable,           // Kernel::lane_tables[value].
    kStackTop,            // In local memory.
    kAfterShared,         // Where the reserved shared memory is, if it comes last.
    kClusterSize,         // Along axis `value`, or for 3 in all.
    kClusterCount,        // Along axis `value`.
    kClusterReciprocal,   // Of the size along axis `value`, as an f32 that is rounded up.
    kHasClusters,         //
  };
  Kind kind = Kind::kImmediate;
  Word value = 0;
  std::uint8_t size = sizeof(Word);
  bool sign_extend = false;
};

inline constexpr unsigned kConstantBanks = 8;
inline constexpr Bytes kConstantLineBytes = 64;
/// Numbers the lines of all banks, from 1.
constexpr std::uint16_t constant_line_of(unsigned bank, Bytes offset) {
  return 1 + (bank << 16 | (offset & 0xffff)) / kConstantLineBytes;
}
/// What the system keeps of a block's shared memory.
inline constexpr Bytes kReservedSharedBytes = kKiB;

/// Memory that machine code reads as operands. Bank 0 is the parameters.
struct ConstantBank {
  std::vector<Byte> bytes;
  Bytes start = 0;      // The offset in the bank of those.
  Address address = 0;  // If the program can change them: from where each launch reads them.
};
/// At most a word. What is outside the bank's bytes is zero.
Word read_constant(const ConstantBank& bank, Bytes offset, Bytes size, bool sign_extend);

struct Parameter {
  enum class Kind : std::uint8_t { kInteger, kFloat, kBits, kAggregate };
  std::string name;
  Kind kind = Kind::kBits;
  Bytes offset = 0;
  Bytes size = 0;
};

/// Where in the input an instruction stands, and where in the source that was compiled to it.
struct Origin {
  struct Line {
    std::string_view file;
    std::uint32_t number = 0;  // Zero if it is not known. In machine code, an offset.
  };
  std::string_view text;
  Line input;
  Line source;
  Line inlined_at;
};

/// The functions that one indirect call can reach: their entry points by their addresses.
using CallTable = std::map<Word, std::uint32_t>;

/// What a kernel's author demands of its clusters; zero where nothing is.
struct ClusterBounds {
  Dim3 shape{0, 0, 0};
  unsigned max_blocks = 0;
  bool is_required = false;
};

struct MicroOp;
class Recording;

/// A decoded kernel, ready to run on any number of warps.
struct Kernel {
  // Defined out of line, so that code which never reads `ops` does not depend on MicroOp.
  Kernel();
  Kernel(const Kernel& other);
  Kernel(Kernel&& other) noexcept;
  Kernel& operator=(const Kernel& other);
  Kernel& operator=(Kernel&& other) noexcept;
  ~Kernel();

  std::string name;
  std::string isa;
  std::string why_ptx;
  unsigned warp_size = 32;

  std::vector<MicroOp> ops;
  std::vector<Constant> constants;
  std::vector<std::array<Word, kMaxLanes>> lane_tables;
  std::array<ConstantBank, kConstantBanks> constant_banks;
  std::vector<Parameter> parameters;
  std::vector<CallTable> call_tables;
  std::vector<Origin> origins;
  std::shared_ptr<const void> input;  // Keeps alive the text that the origins point into.

  bool is_replayed = false;
  std::shared_ptr<const Recording>
      recording;  // Then its warps follow this instead of their branches.

  unsigned registers = 0;
  unsigned predicates = 1;
  // The first of each only carry values between the steps of one op, and so are never waited for.
  unsigned hidden_registers = 0;
  unsigned hidden_predicates = 1;
  unsigned machine_registers = 0;  // What the assembler gave each thread, if that is known.
  Bytes parameter_bytes = 0;
  Bytes static_shared_bytes = 0;    // Padded to where dynamic shared memory starts.
  Bytes reserved_shared_bytes = 0;  // If its code reaches into them.
  Bytes local_bytes = 0;            // For each thread.

  bool needs_stack = false;  // It recurses or calls alloca, so local_bytes is not enough.
  bool uses_heap = false;
  bool has_ranks_in_addresses = false;  // Those of shared memory; see kSharedOffsetBits.

  // The author's launch bounds; zero where none is given.
  std::uint64_t max_threads = 0;
  Dim3 required_block{0, 0, 0};
  unsigned max_registers = 0;
  unsigned min_blocks_per_sm = 0;
  ClusterBounds cluster;
  unsigned raised_registers = 0;  // The most that a warp asks for with setmaxnreg.

  /// The size of `ops`, for code that does not include micro_op.h.
  std::size_t get_op_count() const;
  unsigned scoreboard_entries() const { return kFirstOperandEntry + predicates + registers; }

  /// The instruction and where it is, for messages.
  std::string describe(const MicroOp& op) const;

  /// Gives each op its lane function, scoreboard entries and lines. A front end's last step.
  void link();
};

}  // namespace gputlm::isa
