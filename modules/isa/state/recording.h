// What the warps of one launch did on a real GPU, for them to do again with no data.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "modules/common/os/scratch_file.h"
#include "modules/common/types.h"
#include "modules/isa/ir/operand.h"
#include "modules/isa/state/block.h"

namespace gputlm::isa {

// Where each op of a recorded kernel finds its lanes and its addresses.
inline constexpr Operand kRecordedLanes{1, File::kPredicate};
inline constexpr Operand kRecordedLow{0, File::kRegister};
inline constexpr Operand kRecordedHigh{1, File::kRegister};

/// It is kept on disk, so only a few kilobytes of each resident warp are ever in memory.
class Recording {
 public:
  static constexpr unsigned kLanes = 32;
  static constexpr std::uint32_t kMostInstructions = 1 << 28;

  struct Step {
    std::uint32_t instruction;
    Word lanes;
    bool takes_effect;         // If not, it is only counted.
    const Address* addresses;  // One for each of the lanes, in order; or null.
  };

  /// Warps are numbered through the grid, and may be added in any order.
  bool has_warp(std::uint64_t warp) const { return extent_of(warp).end != 0; }
  void add(const Step& step);
  /// What has been added since the last call is this warp's.
  void end_warp(std::uint64_t warp);

  /// By instruction. A warp that has no step executes `idle_pc`.
  std::vector<std::uint32_t> pcs;
  std::uint32_t idle_pc = 0;

 private:
  friend class Playback;
  struct Extent {
    Bytes begin;
    Bytes end;
  };
  Extent extent_of(std::uint64_t warp) const;
  void flush();

  ScratchFile steps_;
  ScratchFile extents_;
  std::vector<Word> unwritten_;
  Bytes warp_begin_ = sizeof(Word);  // So that no warp ends at zero.
  Bytes written_ = sizeof(Word);
};

/// One warp's place in a recording.
class Playback {
 public:
  void start(const Recording& recording, std::uint64_t warp_number, Warp& warp);
  /// Counts the op that the warp has just executed, and sets it up for its next, or ends it.
  void advance(Warp& warp);

 private:
  bool at_end() const { return next_ == count_ && unread_.begin == unread_.end; }
  void load_step(Warp& warp);
  Word take();

  const Recording* recording_ = nullptr;
  Recording::Extent unread_{};
  Retired counted_;
  unsigned next_ = 0;
  unsigned count_ = 0;
  std::array<Word, 512> buffer_;
};

}  // namespace gputlm::isa
