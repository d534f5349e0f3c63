#include "modules/isa/execution/functional.h"

#include <algorithm>

#include "modules/isa/execution/step.h"
#include "modules/isa/graphics/sampling.h"
#include "modules/isa/matrix/matrix.h"
#include "modules/isa/memory/async_copy.h"

namespace gputlm::isa {
namespace {

constexpr std::uint64_t kOpsInAWhile = 1 << 18;
/// A warp's turn. Taking turns keeps warps that walk the same data together in the host's cache.
constexpr unsigned kOpsInATurn = 256;
constexpr unsigned kPollsBeforePausing = 64;

}  // namespace

/// A cluster with its own storage, and the Machine on which its warps step.
class FunctionalGrid::Runner {
 public:
  struct Member {
    Block block;
    std::vector<Warp> warps;
    std::vector<Byte> shared;
    Block::WarpMask runnable = 0;
  };

  Runner(FunctionalGrid& grid, std::uint64_t first_slot)
      : members(grid.launch_.blocks_per_cluster()), grid_(grid), first_slot_(first_slot) {
    for (Member& member : members) {
      member.warps.resize(grid.launch_.warps_per_block());
      member.shared.resize(readable_shared_bytes(grid.launch_.shared_bytes()));
    }
  }
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner() { grid_.machine_.warp_slots.free(first_slot_); }

  void start_next() {
    std::uint64_t slot = first_slot_;
    for (Member& member : members) {
      member.block.start(grid_.launch_, grid_.blocks_.first + grid_.started_++, 0);
      for (unsigned i = 0; i < member.warps.size(); ++i)
        member.warps[i].start(member.block, i, slot++);
      member.runnable = low_bits(member.warps.size());
    }
  }

  State run_until(std::uint64_t clock) {
    for (unsigned polling_rounds = 0; !finished();) {
      if (grid_.clock_ >= clock) return State::kRunning;
      const std::uint64_t before = grid_.clock_;
      bool polled = false;
      for (Member& member : members) {
        running_ = &member;
        for (const unsigned index : SetBits(member.runnable))
          polled |= take_turn(member.warps[index]);
      }
      if ((polled || grid_.clock_ == before) && ++polling_rounds == kPollsBeforePausing &&
          !finished())
        return State::kPolling;
    }
    return State::kFinished;
  }

  void access(const WarpAccess& access) {
    if (access.space == Space::kGlobal) return grid_.machine_.memory.perform(access);
    Member& owner = access.space == Space::kShared ? *running_ : members[access.rank];
    perform(access, kWholeOffset, access.lanes, owner.shared.data());
  }
  void copy_async(const MicroOp& op, const Warp& warp, LaneMask lanes) {
    WarpAccess load;
    WarpAccess store;
    copy_.start(op, warp, lanes, load);
    if (load.lanes != 0) access(load);
    copy_.finish(store);
    access(store);
  }
  void copy_bulk(BulkCopy copy) {
    if (const std::optional<Address> address = copy.missing_map()) {
      TensorMap map;
      for (Bytes at = 0; at < TensorMap::kBytes; at += TensorMap::kAlignment)
        grid_.machine_.memory.transfer(false, *address + at, map.bytes() + at,
                                       TensorMap::kAlignment);
      copy.follow(map);
    }
    while (!copy.finished()) move(copy, copy.next());
  }
  void sample(const MicroOp& op, Warp& warp, LaneMask lanes) {
    sampling_.start(op, warp, lanes);
    for (unsigned index = 0; index < sampling_.loads(); ++index) {
      WarpAccess load;
      sampling_.prepare_load(index, load);
      load_for_unit(load);
    }
    sampling_.finish();
  }
  void trace(const WarpAccess& request, const Warp& warp) {
    Traversal ray;
    Traversal::Buffer buffer;
    WarpAccess load;
    for (const unsigned lane : SetBits(request.lanes)) {
      for (ray.start(warp.ray_queries[lane]); !ray.finished(); ray.visit(buffer)) {
        ray.prepare_load(*request.op, buffer, load);
        load_for_unit(load);
      }
      ray.return_hit(request.destination, request.low.data(), lane);
    }
  }
  void system_call(const MicroOp& op, Warp& warp, LaneMask lanes) {
    grid_.machine_.system_calls.execute(op, warp, lanes);
  }
  void multiply(const MicroOp& op, Warp& warp) {
    multiply_matrices(op, warp, running_->shared.data());
  }
  void sleep(Word nanoseconds) { slept_ += nanoseconds; }
  std::uint64_t read(Timer /*timer*/) const { return grid_.clock_ + slept_; }
  // Every access is complete and visible as soon as it is made.
  static void fence() {}
  static void use_group(AsyncGroup /*use*/, unsigned /*groups_left*/) {}

  std::vector<Member> members;

 private:
  bool finished() const {
    return std::all_of(members.begin(), members.end(),
                       [](const Member& member) { return member.block.finished(); });
  }

  void load_for_unit(const WarpAccess& load) {
    try {
      grid_.machine_.memory.perform(load);
    } catch (Fault& fault) {
      fault.lane.reset();  // It is none of the warp's.
      throw;
    }
  }

  void move(const BulkCopy& copy, const Piece& piece) {
    UntimedMemory& memory = grid_.machine_.memory;
    const BulkForm& form = copy.form();
    std::array<Byte, kLineBytes> bytes;
    if (form.route != BulkForm::kLoad) {
      copy.gather(piece, running_->shared.data(), bytes.data());
    } else if (!piece.is_outside) {
      memory.transfer(false, piece.address, bytes.data(), piece.size);
    }
    if (form.route != BulkForm::kStore) {
      const Deposit deposit = copy.deposit(piece, bytes.data());
      for (const unsigned rank : SetBits(copy.ranks())) deposit.apply(members[rank].shared.data());
    } else if (!piece.is_outside) {
      std::array<Byte, kLineBytes> combined;
      if (form.reduces) {
        memory.transfer(false, piece.address, combined.data(), piece.size);
        reduce(form, Space::kGlobal, bytes.data(), piece.size, combined.data());
      }
      memory.transfer(true, piece.address, (form.reduces ? combined : bytes).data(), piece.size);
    }
  }

  /// Returns whether the turn ended with the warp going round a polling loop.
  bool take_turn(Warp& warp) {
    const MicroOp* op = nullptr;
    try {
      for (unsigned count = 0; count < kOpsInATurn; ++count) {
        op = &warp.next_op();
        step(*op, warp, *this);
        ++grid_.clock_;
        if (warp.flow.active() == 0) return stop(warp), false;
        if (op->polls && op->opcode == Opcode::kBranch) return true;
      }
    } catch (const Fault& fault) {
      throw warp.locate(fault, *op);
    }
    return false;
  }

  void stop(Warp& warp) {
    Block& block = running_->block;
    const bool concerns_cluster = block.concerns_cluster(warp);
    running_->runnable &= ~bit(warp.index_in_block());
    running_->runnable |= block.on_stopped(warp);
    if (const auto arrivals = concerns_cluster ? block.take_cluster_arrivals() : std::nullopt) {
      for (Member& member : members) member.runnable |= member.block.hear(block.rank(), *arrivals);
    }
  }

  FunctionalGrid& grid_;
  std::uint64_t first_slot_;
  Member* running_ = nullptr;
  std::uint64_t slept_ = 0;
  AsyncCopy copy_;
  Sampling sampling_;
};

FunctionalGrid::FunctionalGrid(const Launch& launch, std::uint64_t resident_blocks,
                               const Machine& machine, std::optional<Blocks> blocks)
    : launch_(launch),
      max_runners_(resident_blocks / launch.blocks_per_cluster()),
      machine_(machine),
      blocks_(blocks.value_or(Blocks{0, launch.shape().grid.volume()})) {}

FunctionalGrid::~FunctionalGrid() = default;

FunctionalGrid::State FunctionalGrid::run_a_while() {
  try {
    const State state = run_until(clock_ + kOpsInAWhile);
    machine_.memory.write_back();
    return state;
  } catch (const Fault&) {
    machine_.memory.write_back();
    throw;
  }
}

FunctionalGrid::State FunctionalGrid::run_until(std::uint64_t clock) {
  const std::uint64_t blocks = blocks_.end - blocks_.first;
  while (finished_ < blocks) {
    if (polling_in_a_row_ >= runners_.size()) {
      const bool wants_more = started_ < blocks && runners_.size() < max_runners_;
      const unsigned warps = launch_.warps_per_block() * launch_.blocks_per_cluster();
      const auto slot = wants_more ? machine_.warp_slots.allocate(warps, 1) : std::nullopt;
      if (!slot) {
        polling_in_a_row_ = 0;
        return State::kPolling;
      }
      runners_.emplace_front(std::make_unique<Runner>(*this, *slot))->start_next();
    }
    Runner& runner = *runners_.front();
    const State state = runner.run_until(clock);
    if (state == State::kRunning) return state;
    if (state == State::kPolling) {
      ++polling_in_a_row_;
      runners_.push_back(std::move(runners_.front()));
      runners_.pop_front();
      continue;
    }
    finished_ += runner.members.size();
    for (const Runner::Member& member : runner.members) retired_ += member.block.retired;
    polling_in_a_row_ = 0;
    started_ < blocks ? runner.start_next() : runners_.pop_front();
  }
  return State::kFinished;
}

Retired FunctionalGrid::retired() const {
  Retired total = retired_;
  for (const Block* block : unretired_blocks()) total += block->retired;
  return total;
}

std::vector<Block*> FunctionalGrid::unretired_blocks() const {
  std::vector<Block*> blocks;
  for (const auto& runner : runners_) {
    for (Runner::Member& member : runner->members) blocks.push_back(&member.block);
  }
  return blocks;
}

std::vector<Block*> FunctionalGrid::resident_blocks() const {
  std::vector<Block*> blocks = unretired_blocks();
  blocks.erase(std::remove_if(blocks.begin(), blocks.end(), std::mem_fn(&Block::finished)),
               blocks.end());
  return blocks;
}

}  // namespace gputlm::isa
