#include "modules/sampling/kernel_traits.h"

#include "modules/isa/ir/micro_op.h"

namespace gputlm {
namespace {

bool depends_on_other_blocks(const isa::MicroOp& op) {
  return (op.opcode == isa::Opcode::kSystemCall &&
          op.as<isa::SystemCall>() != isa::SystemCall::kAssertFail) ||
         (op.opcode == isa::Opcode::kAtomic && op.space != isa::Space::kShared &&
          !op.results.empty() && op.as<isa::AtomicOp>() < isa::AtomicOp::kArrive);
}

bool is_memory_read(const isa::MicroOp& op) {
  switch (op.opcode) {
    case isa::Opcode::kLoad: return op.space != isa::Space::kParameter;
    case isa::Opcode::kAtomic:
    case isa::Opcode::kCopyAsync:
    case isa::Opcode::kCopyBulk:
    case isa::Opcode::kSample: return true;
    default: return depends_on_other_blocks(op);
  }
}

}  // namespace

KernelTraits KernelTraits::analyze_kernel(const isa::Kernel& kernel) {
  KernelTraits traits;
  for (const isa::MicroOp& op : kernel.ops) {
    traits.has_polling_loop |= op.polls && op.cost.pipe != isa::Pipe::kMemory;
    traits.has_dependent_blocks |= depends_on_other_blocks(op);
    traits.reads_device_memory |= is_memory_read(op);
  }
  return traits;
}

}  // namespace gputlm
