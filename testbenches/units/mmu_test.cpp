#include "modules/mmu/mmu.h"

#include <fmt/core.h>
#include "modules/common/bus_map.h"

#include "interconnect/verification/recorder.h"
#include "modules/host/host.h"
#include "testbenches/support/bench.h"

namespace gputlm::test {
namespace {

class MmuBench : public Bench {
 protected:
  MmuBench() {
    commands.socket.bind(mmu.from_command_processor);
    sm.port.bind(mmu.faulting);
    mmu.replayed.bind(device.socket);
    mmu.to_host.bind(host.memory);
    host.to_device.bind(registers.socket);
    mmu.replayed.monitors.add(Recorder(csv).monitor("replayed"));
    sc_core::sc_start(sc_core::SC_ZERO_TIME);
  }
  const Requester::Exchange& read(Bytes offset, Cycles cycle) {
    const Requester::Exchange& exchange = sm.read(bus::kManaged + base + offset, 4, cycle);
    Request request = to_request(*exchange.transaction);
    mmu.translate(request);
    exchange.transaction->set_address(request.address);
    exchange.transaction->extension.performed = request.is_performed;
    return exchange;
  }
  std::vector<Address> faults_after(Cycles wait) {
    sc_core::sc_start(cycles(wait));
    std::vector<Address> faults;
    ResidencyMessage collect{ResidencyMessage::kCollect};
    collect.faults = &faults;
    commands.socket.send(collect);
    for (Address& page : faults) page = bus::offset_of(page) - base;
    return faults;
  }

  std::ostringstream csv;
  Mmu::Config config;
  Mmu mmu{"mmu", clock, config};
  Host host{"host", clock, {}};
  std::vector<Byte> bytes = pattern(2 * config.page);
  Address base = host.map(bytes.data(), bytes.size(), false, config.page);
  Stub<UnitInitiator<ResidencyMessage>> commands{"commands"};
  Requester sm{"sm", clock};
  PlainMemory device{"device", 4 * config.page, PlainMemory::Style::kCompleted, {}};
  PlainMemory registers{"registers", 8, PlainMemory::Style::kCompleted, {}};
};

TEST_F(MmuBench, FaultsAreReportedOncePerPageInABatch) {
  const Cycles fault_time = clock.cycles_in(config.fault_time);
  read(8, 0);
  read(16, 1);
  read(config.page, fault_time / 2);
  EXPECT_THAT(faults_after(fault_time), testing::IsEmpty());
  EXPECT_THAT(faults_after(1), testing::ElementsAre(0, config.page));
  EXPECT_THAT(faults_after(fault_time), testing::IsEmpty());
}

TEST_F(MmuBench, ARequestWaitsUntilItsPageIsResident) {
  const auto& first = read(config.page + 8, 0);
  EXPECT_EQ(first.data[0], bytes[config.page + 8]);
  sc_core::sc_start(cycles(500));
  ResidencyMessage resident{ResidencyMessage::kReside, base, 2 * config.page, 2 * config.page};
  commands.socket.send(resident);
  sc_core::sc_start(cycles(1));
  EXPECT_EQ(first.answered_at, 500);
  EXPECT_THAT(csv.str(), testing::HasSubstr(fmt::format(",read,{:#x},4,", 3 * config.page + 8)));
  EXPECT_EQ(read(4, clock.now()).transaction->get_address(), 2 * config.page + 4);
}

}  // namespace
}  // namespace gputlm::test
