#include "modules/command_processor/control_registers.h"

#include <gmock/gmock.h>

#include <vector>

namespace gputlm::test {
namespace {

using testing::ElementsAre;
using testing::Pair;

class ControlRegistersTest : public testing::Test {
 protected:
  static constexpr Cycles kCycle = 9;

  template <typename Value>
  tlm::tlm_response_status access(tlm::tlm_command command, Register which, Value& value,
                                  Address offset = 0) {
    Payload payload;
    prepare(payload, command, static_cast<Address>(which) + offset, reinterpret_cast<Byte*>(&value),
            sizeof(value));
    return registers.access(payload, kCycle);
  }
  template <typename Value = std::uint64_t>
  tlm::tlm_response_status write(Register which, std::common_type_t<Value> value,
                                 Address offset = 0) {
    return access(tlm::TLM_WRITE_COMMAND, which, value, offset);
  }
  std::uint64_t read(Register which) {
    std::uint64_t value = 0;
    EXPECT_EQ(access(tlm::TLM_READ_COMMAND, which, value), tlm::TLM_OK_RESPONSE);
    return value;
  }

  ControlRegisters::Status status{};
  std::vector<std::pair<Address, Bytes>> fetches;
  std::vector<std::string> errors;
  std::vector<Cycles> release_cycles;
  std::vector<bool> interrupt_levels;
  CommandRing ring{[this](Address address, Byte* /*bytes*/, Bytes size, Cycles /*cycle*/) {
    fetches.emplace_back(address, size);
  }};
  ControlRegisters registers{
      kGiB,
      ring,
      {[this] { return status; }, [this] { status.is_resetting = true; },
       [this](const isa::Fault& fault, Cycles /*cycle*/) { errors.emplace_back(fault.what()); },
       [this](Cycles cycle) { release_cycles.push_back(cycle); },
       [this](bool level) { interrupt_levels.push_back(level); }}};
};

TEST_F(ControlRegistersTest, ShowsTheStatusAndHidesTheErrorDuringAReset) {
  const isa::Fault fault(isa::Fault::kBusError, "", std::nullopt, 0x1234);
  status = {true, false, &fault};
  EXPECT_EQ(read(Register::kMemorySize), kGiB);
  EXPECT_EQ(read(Register::kStatus), kStatusBusy);
  EXPECT_EQ(read(Register::kError), 8);
  EXPECT_EQ(read(Register::kErrorAddress), 0x1234);
  write(Register::kControl, kControlReset);
  EXPECT_EQ(read(Register::kStatus), kStatusBusy | kStatusResetting);
  EXPECT_EQ(read(Register::kError), 0);
}

TEST_F(ControlRegistersTest, RejectsABadOffsetSizeOrDirection) {
  EXPECT_EQ(write(Register::kErrorAddress, 0, 8), tlm::TLM_ADDRESS_ERROR_RESPONSE);
  EXPECT_EQ(write<std::uint16_t>(Register::kRingBase, 0), tlm::TLM_BURST_ERROR_RESPONSE);
  EXPECT_EQ(write(Register::kId, 0), tlm::TLM_COMMAND_ERROR_RESPONSE);
}

TEST_F(ControlRegistersTest, TheInterruptIsHighWhileAnEnabledCauseIsSet) {
  registers.raise_interrupt(kInterruptSignal | kInterruptError);
  EXPECT_THAT(interrupt_levels, ElementsAre());
  write(Register::kInterruptEnable, kInterruptError);
  write<Word>(Register::kInterruptStatus, ~Word{0}, sizeof(Word));
  EXPECT_THAT(interrupt_levels, ElementsAre(true));
  write(Register::kInterruptStatus, kInterruptError);
  EXPECT_THAT(interrupt_levels, ElementsAre(true, false));
  EXPECT_EQ(read(Register::kInterruptStatus), kInterruptSignal);
}

TEST_F(ControlRegistersTest, TheDoorbellStartsAFetchAndItsLowHalfCarries) {
  write(Register::kRingBase, 0x1000);
  write(Register::kRingSize, 8 * kGiB);
  write(Register::kDoorbell, 0xffff'fff0);
  write<Word>(Register::kDoorbell, 0x10);
  EXPECT_EQ(read(Register::kDoorbell), 0x1'0000'0010);
  EXPECT_THAT(fetches, ElementsAre(Pair(0x1000, kMiB)));
}

TEST_F(ControlRegistersTest, ADoorbellBeyondTheRingIsAFault) {
  write(Register::kRingSize, 64);
  write(Register::kDoorbell, 65);
  EXPECT_THAT(errors,
              ElementsAre("doorbell value 65 leaves 65 bytes to fetch; the ring size is 64"));
  EXPECT_TRUE(fetches.empty());
}

TEST_F(ControlRegistersTest, AReleaseAddsACommandToTheQueueThatItNames) {
  EXPECT_EQ(write<Signal>(Register::kRelease, {5, 0}), tlm::TLM_OK_RESPONSE);
  EXPECT_THAT(release_cycles, ElementsAre(kCycle));
  ASSERT_EQ(ring.next_cycle(), kCycle);
  EXPECT_EQ(ring.take().queue, 5);
}

}  // namespace
}  // namespace gputlm::test
