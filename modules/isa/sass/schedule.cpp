#include "modules/isa/sass/schedule.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "modules/isa/ir/micro_op.h"

namespace gputlm::isa::sass {
namespace {

using Time = std::int64_t;

/// What the compiler assumes, as the least distances that it leaves between instructions show.
PipeTimings assumed_timings(const CompilerTiming& timing) {
  PipeTimings pipes{};
  pipes[index_of(Pipe::kInt)] = {2, 4};
  pipes[index_of(Pipe::kFp32)] = {timing.fp32_interval, 4};
  pipes[index_of(Pipe::kMultiply)] = {2, 4};
  share_fp32_lanes(pipes, Pipe::kMultiply);
  pipes[index_of(Pipe::kFp64)] = {timing.fp64_interval, 8};
  pipes[index_of(Pipe::kFp16)] = {1, 5};
  pipes[index_of(Pipe::kSfu)] = {8, 0};
  pipes[index_of(Pipe::kUniform)] = {1, 2};
  return pipes;
}

TensorRules assumed_tensor_core(const CompilerTiming& timing) {
  TensorRules rules;
  rules.rates = {256, 256, 128, 16, 256, 512, 1024, 4096};
  for (std::uint64_t& rate : rules.rates) rate *= timing.tensor_rate_scale;
  rules.depth = 16;
  rules.step_latency = 8;
  return rules;
}

/// The issue times of one warp that runs straight through the code with nothing else to wait for.
class Timeline {
 public:
  Timeline(const PipeTimings& pipes, const TensorRules& tensor, unsigned entries)
      : pipes_(pipes), tensor_(tensor), ready_at_(entries) {}

  /// When `op` has its operands and its pipe.
  Time earliest(const MicroOp& op) const {
    auto time = static_cast<Time>(pipe_free_at_[index_of(op.cost.pipe)]);
    for (unsigned i = 0; i < op.source_waits; ++i) time = std::max(time, ready_at_[op.waits[i]]);
    for (const Product& product : op.products) {
      for (const unsigned entry : product.waits) time = std::max(time, ready_at_[entry]);
    }
    return time;
  }
  void issue(const MicroOp& op, bool has_fixed_latency, Time time) {
    for (const Product& product : op.products) {
      pipes_[index_of(Pipe::kTensor)] =
          product.form == Product::kWarpgroup ? PipeTiming{} : tensor_.get_timing(product);
    }
    const PipeTiming timing = pipes_[index_of(op.cost.pipe)];
    occupy(pipes_, op.cost, time, pipe_free_at_);
    for (const unsigned entry : op.writes)
      ready_at_[entry] = has_fixed_latency ? time + timing.latency : 0;
    last = time;
  }

  Time last = 0;

 private:
  PipeTimings pipes_;
  TensorRules tensor_;
  std::vector<Time> ready_at_;
  PipesFreeAt pipe_free_at_{};
};

/// Part of a stall count waits for a result or a pipe, at the timing that the compiler assumed.
/// That part is replaced by the wait at the configured timing, and the rest stays.
void set_stalls(Kernel& kernel, const std::vector<IssueFacts>& instructions,
                const CompilerTiming& timing, const IssueRules& rules) {
  PipeTimings configured_pipes = rules.pipes;
  const PipeTimings assumed_pipes = assumed_timings(timing);
  for (unsigned pipe = 0; pipe < kPipeCount; ++pipe) {
    if (assumed_pipes[pipe].interval == 0) configured_pipes[pipe] = {};
  }
  Timeline assumed(assumed_pipes, assumed_tensor_core(timing), kernel.scoreboard_entries());
  Timeline configured(configured_pipes, rules.tensor, kernel.scoreboard_entries());
  Time time = 1;
  Time padding = 0;
  MicroOp* previous = nullptr;
  for (const IssueFacts& instruction : instructions) {
    const Encoding encoding = instruction.encoding;
    MicroOp& op = kernel.ops[instruction.first_op];
    const Time stall = std::max(encoding.stall(), encoding.yields() ? 2U : 1U);
    if (instruction.is_padding) {
      ++padding;
    } else {
      const Time unexplained = time - std::max(assumed.last + padding + 1, assumed.earliest(op));
      const Time soonest = configured.last + std::exchange(padding, 0) + 1;
      const Time start =
          std::max(soonest, std::max(soonest, configured.earliest(op)) + unexplained);
      if (previous != nullptr)
        previous->control.stall = std::min<Time>(start - soonest + 1, Control::kLongestStall);
      const bool is_fixed =
          encoding.write_counter() == Encoding::kNoCounter &&
          (assumed_pipes[index_of(op.cost.pipe)].latency != 0 || !op.products.empty());
      assumed.issue(op, is_fixed, time);
      configured.issue(op, is_fixed, start);
    }
    time += stall;
    previous = &kernel.ops[instruction.last_op];
  }
}

void set_counters(Kernel& kernel, const IssueFacts& instruction) {
  const Encoding encoding = instruction.encoding;
  for (const unsigned counter : SetBits(encoding.awaited_counters()))
    kernel.ops[instruction.first_op].waits.push_back(entry_of_counter(counter));
  for (std::uint32_t pc = instruction.first_op; pc <= instruction.last_op; ++pc) {
    MicroOp& op = kernel.ops[pc];
    if (encoding.write_counter() < kDependenceCounters && !op.writes.empty())
      op.control.write_counter = encoding.write_counter();
    if (encoding.read_counter() < kDependenceCounters)
      op.control.read_counter = encoding.read_counter();
  }
}

/// The scoreboard makes a write wait for the one before. Where that was arithmetic on the only way
/// here, no load can be under way, and the pipes keep the order themselves.
void drop_needless_waits(Kernel& kernel) {
  std::vector<bool> is_entered(kernel.ops.size() + 1);
  for (std::uint32_t pc = 0; pc < kernel.ops.size(); ++pc) {
    const MicroOp& op = kernel.ops[pc];
    if (op.opcode == Opcode::kBranch) is_entered[op.target] = true;
    // Its targets are not known.
    if (op.opcode == Opcode::kJump) is_entered[pc + 1] = true;
  }
  std::vector<std::uint32_t> computed_in(kernel.scoreboard_entries());
  std::uint32_t stretch = 1;
  for (std::uint32_t pc = 0; pc < kernel.ops.size(); ++pc) {
    MicroOp& op = kernel.ops[pc];
    stretch += is_entered[pc] ? 1 : 0;
    const auto* end = std::remove_if(op.waits.begin() + op.source_waits, op.waits.end(),
                                     [&](unsigned entry) { return computed_in[entry] == stretch; });
    op.waits.shrink_to(end - op.waits.begin());
    for (const unsigned entry : op.writes)
      computed_in[entry] =
          op.cost.pipe != Pipe::kMemory && op.cost.pipe != Pipe::kTexture ? stretch : 0;
  }
}

/// The reuse cache has a slot for each bank and operand position.
void count_bank_reads(Kernel& kernel, const std::vector<IssueFacts>& instructions,
                      const IssueRules& rules) {
  constexpr unsigned kEmpty = ~0U;
  std::vector<std::array<unsigned, 3>> cache(rules.register_banks, {kEmpty, kEmpty, kEmpty});
  for (const IssueFacts& instruction : instructions) {
    MicroOp& op = kernel.ops[instruction.first_op];
    // The others read when the banks are idle.
    if (op.cost.pipe > Pipe::kFp16) continue;
    for (unsigned position = 0; position < instruction.reads.size(); ++position) {
      const IssueFacts::Read& read = instruction.reads[position];
      for (unsigned number = read.first; number < read.first + read.words; ++number) {
        const unsigned bank = number % rules.register_banks;
        const bool keeps = read.reused && rules.has_reuse_cache;
        const bool hits = std::exchange(cache[bank][position], keeps ? number : kEmpty) == number;
        const auto has_it = [&](const IssueFacts::Read& other) {
          return number - other.first < other.words;
        };
        // A register that is given twice is read once.
        if (std::any_of(instruction.reads.begin(), instruction.reads.begin() + position, has_it))
          continue;
        ++op.control.bank_reads[Control::kAfterAnotherWarp][bank];
        op.control.bank_reads[Control::kAfterOwnWarp][bank] += hits ? 0 : 1;
        op.control.reads_banks = true;
      }
    }
  }
}

}  // namespace

void schedule(Kernel& kernel, const std::vector<IssueFacts>& instructions,
              const CompilerTiming& timing, const IssueRules& rules) {
  if (rules.register_banks != 0) count_bank_reads(kernel, instructions, rules);
  if (!rules.follows_control_bits) return;
  set_stalls(kernel, instructions, timing, rules);
  drop_needless_waits(kernel);
  for (const IssueFacts& instruction : instructions) set_counters(kernel, instruction);
}

}  // namespace gputlm::isa::sass
