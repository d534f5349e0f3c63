#pragma once

#include <tlm_utils/simple_initiator_socket.h>

#include "interconnect/kernel/process.h"
#include "interconnect/verification/protocol_checker.h"
#include "interconnect/verification/random_memory.h"
#include "platforms/gpu/gpu_device.h"
#include "testbenches/support/system_bench.h"

namespace gputlm::test {

/// A GpuDevice with an awkward memory behind its DMA socket, and a driver written from
/// doc/device.md.
template <unsigned kWidth = 32>
class DeviceBench : public sc_core::sc_module {
 public:
  // In the host's memory.
  static constexpr Address kRing = 0x1000, kSignal = 0x3000, kText = 0x4000, kHostData = 0x10000;
  static constexpr Bytes kRingSize = 0x1000, kHostSize = 2 * kMiB;
  /// The virtual address of the first physical page, which start() maps.
  static constexpr Address kData = PageTable::kFirstAddress;
  static constexpr Address kWindow = bus::kMemoryOffset;

  tlm_utils::simple_initiator_socket<DeviceBench, kWidth> cpu{"cpu"};
  GpuDevice<kWidth> device;
  RandomMemory host;
  sc_core::sc_signal<bool> interrupt{"interrupt"};
  sc_core::sc_signal<bool> reset{"reset"};

  explicit DeviceBench(const sc_core::sc_module_name& name, unsigned seed = 1,
                       const GpuOptions& options = {})
      : sc_module(name),
        device("device", small_config(), options),
        host("host", kHostSize, seed, {40, sc_core::SC_NS}) {
    cpu.bind(device.target);
    cpu.register_invalidate_direct_mem_ptr(this, &DeviceBench::on_invalidate);
    device.target_monitors().add(ProtocolChecker::make("target"));
    device.dma.bind(narrow_.in);
    narrow_.out.bind(host.socket);
    device.interrupt.bind(interrupt);
    device.reset.bind(reset);
    spawn_thread("software", [this] {
      script_();
      script_ = nullptr;
    });
  }

  /// Runs `script` in a thread, which must end.
  void run(std::function<void()> script) {
    script_ = std::move(script);
    sc_core::sc_start(20, sc_core::SC_MS);
    EXPECT_FALSE(script_) << "the script still waits";
  }

  tlm::tlm_response_status access(tlm::tlm_command command, Address address, void* data,
                                  Bytes size) {
    Payload payload;
    prepare(payload, command, address, static_cast<Byte*>(data), size);
    sc_core::sc_time delay;
    cpu->b_transport(payload, delay);
    wait(delay);
    return payload.get_response_status();
  }
  template <typename T = Word>
  T read(Address address) {
    T value{};
    EXPECT_EQ(access(tlm::TLM_READ_COMMAND, address, &value, sizeof(value)), tlm::TLM_OK_RESPONSE);
    return value;
  }
  template <typename T>
  void write(Address address, T value) {
    EXPECT_EQ(access(tlm::TLM_WRITE_COMMAND, address, &value, sizeof(value)), tlm::TLM_OK_RESPONSE);
  }
  std::uint64_t get(Register which) { return read<std::uint64_t>(static_cast<Address>(which)); }
  void set(Register which, std::uint64_t value) { write(static_cast<Address>(which), value); }
  Word* host_words() { return reinterpret_cast<Word*>(host.data() + kHostData); }

  /// Sets up the ring, and maps the host's data at `kHostData` too.
  void start() {
    written_ = 0;
    set(Register::kRingBase, kRing);
    set(Register::kRingSize, kRingSize);
    set(Register::kInterruptEnable, kInterruptSignal | kInterruptError | kInterruptResetDone);
    submit(MapCommand{kData, 0, 1});
    submit(ClaimCommand{kData, PageTable::kPageBytes, 1});
    submit(MapHostCommand{kHostData, 2 * kHostSize, kHostData});
  }
  template <typename Body>
  void submit(const Body& body, const std::vector<Byte>& tail = {}, QueueId queue = 1) {
    for (const Byte byte : encode(queue, body, tail))
      host.data()[kRing + written_++ % kRingSize] = byte;
  }
  /// Loads and launches module_with(body). Only one may be waiting to load.
  void launch(const std::string& body, Address data, Word blocks = 1, Word threads = 32) {
    const std::string ptx = module_with(body);
    std::copy(ptx.begin(), ptx.end(), host.data() + kText);
    submit(LoadCommand{LoadCommand::kFirstKernel, kText, ptx.size()}, {'k'});
    submit(LaunchCommand{LoadCommand::kFirstKernel, {{blocks}, {threads}}}, bytes_of(data));
  }
  void ring() { write(static_cast<Address>(Register::kDoorbell), static_cast<Word>(written_)); }
  /// Returns the causes, and clears them.
  std::uint64_t await_interrupt() {
    if (!interrupt) wait(interrupt.posedge_event());
    if (on_interrupt) on_interrupt();
    const std::uint64_t causes = get(Register::kInterruptStatus);
    set(Register::kInterruptStatus, causes);
    return causes;
  }
  /// Waits for all that has been submitted, and returns the error register.
  std::uint64_t finish() {
    submit(SignalCommand{kSignal, written_});
    ring();
    while ((await_interrupt() & kInterruptSignal) == 0) continue;
    return get(Register::kError);
  }

  /// Optional. Called the moment that an awaited interrupt rises.
  std::function<void()> on_interrupt;
  unsigned invalidations = 0;
  std::pair<Address, Address> invalidated_range;  // Of the last DMI invalidation.

 private:
  void on_invalidate(sc_dt::uint64 start, sc_dt::uint64 end) {
    ++invalidations;
    invalidated_range = {start, end};
  }

  Probe<kWidth, 32> narrow_{"narrow"};
  std::function<void()> script_;
  std::uint64_t written_ = 0;
};

}  // namespace gputlm::test
