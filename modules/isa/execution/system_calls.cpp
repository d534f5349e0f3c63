#include "modules/isa/execution/system_calls.h"

#include <fmt/core.h>

#include "modules/isa/execution/device_printf.h"
#include "modules/isa/memory/address_generator.h"
#include "modules/isa/state/warp.h"

namespace gputlm::isa {
namespace {

constexpr Bytes kHeapAlignment = 16;

/// One thread's call.
struct Call {
  const MicroOp& op;
  Warp& warp;
  unsigned lane;

  Word word(unsigned index) const { return warp.row(op.sources[index])[lane]; }
  std::uint64_t pair(unsigned index) const {
    return std::uint64_t{word(index + 1)} << 32 | word(index);
  }
  void give(std::uint64_t value) const {
    for (unsigned i = 0; i < op.results.size(); ++i)
      warp.result_row(op.results[i])[lane] = value >> 32 * i;
  }
};

ByteReader reader_for(const Call& call, UntimedMemory& memory) {
  return [&call, &memory](Address address) {
    const Launch& launch = call.warp.block().launch();
    const auto offset = static_cast<Word>(address);
    if (address >> 32 == kParameterWindow && offset < launch.parameters().size())
      return launch.parameters()[offset];
    const bool local = address >> 32 == kLocalWindow && offset < launch.local_bytes();
    Byte byte = 0;
    if (memory.read(local ? local_address(call.warp, call.lane, offset) : address, &byte, 1))
      return byte;
    throw Fault(
        Fault::kIllegalAddress,
        fmt::format("a string or an argument at {:#x} is not in global or local memory", address),
        call.lane, address);
  };
}

/// Its arguments are the condition, the file, the line and the function.
std::string assertion_message(const Call& call, const ByteReader& read) {
  const Dim3 block = call.warp.block().position();
  const Dim3 thread = call.warp.thread(call.lane);
  return fmt::format("{}:{}: {}: block: [{},{},{}], thread: [{},{},{}] Assertion `{}` failed.\n",
                     read_string(read, call.pair(2)), call.word(4), read_string(read, call.pair(5)),
                     block.x, block.y, block.z, thread.x, thread.y, thread.z,
                     read_string(read, call.pair(0)));
}

}  // namespace

void SystemCalls::execute(const MicroOp& op, Warp& warp, LaneMask lanes) {
  for (const unsigned lane : SetBits(lanes)) {
    const Call call{op, warp, lane};
    switch (op.as<SystemCall>()) {
      case SystemCall::kPrintf:
        call.give(append_formatted(output, reader_for(call, memory_), call.pair(0), call.pair(2)));
        break;
      case SystemCall::kAssertFail:
        errors += assertion_message(call, reader_for(call, memory_));
        break;
      case SystemCall::kMalloc:
        call.give(heap.allocate(std::max<Bytes>(call.pair(0), 1), kHeapAlignment).value_or(0));
        break;
      case SystemCall::kFree:
        if (call.pair(0) != 0 && !heap.free(call.pair(0))) {
          throw Fault(Fault::kIllegalAddress,
                      fmt::format("free of {:#x}, which malloc did not return or is already free",
                                  call.pair(0)),
                      lane);
        }
    }
  }
  if (op.as<SystemCall>() == SystemCall::kAssertFail)
    throw Fault(Fault::kAssert, "an assertion failed", lowest_bit(lanes));
}

}  // namespace gputlm::isa
