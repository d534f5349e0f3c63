#pragma once

#include <functional>
#include <map>

#include "interconnect/tlm/ports.h"
#include "modules/common/bus_map.h"
#include "modules/common/range_allocator.h"
#include "modules/host/host_config.h"

namespace gputlm {

/// The computer that GPUs are plugged into, as software on it sees the simulation. Its methods
/// may be called from an SC_THREAD, or from outside the simulation, which they then run.
/// Software takes no simulated time except what it spends explicitly.
class Host : public sc_core::sc_module {
  Wire port_wire_;

 public:
  InitiatorPort to_device;
  TargetPort memory;

  using Config = HostConfig;

  /// Where things are on a bus that is not ours, which subtracts each target's base from addresses.
  struct Layout {
    std::vector<Address> gpus;  // The base of each one's window.
    Address memory;             // That of the `memory` socket; a multiple of 2 MiB.
    Bytes memory_size;
  };

  /// With no layout, addresses are those of bus_map.h.
  Host(const sc_core::sc_module_name& name, Clock& clock, const Config& config,
       Layout layout = {{}, 0, bit(bus::kWindowBits)});

  Address window_of(GpuIndex gpu) const {
    return layout_.gpus.empty() ? bus::registers_of(gpu) : layout_.gpus.at(gpu);
  }

  /// Lets devices reach `size` bytes at `bytes`, and returns their address on the bus, which
  /// depends only on the calls made so far. A device's write to `watched` memory ends a wait.
  Address map(void* bytes, Bytes size, bool watched = false, Bytes alignment = 1);
  void unmap(Address address);

  /// Posts the write and returns at once. A bus may reorder writes, so with `after_earlier` this
  /// and later ones leave only when the earlier ones have been answered.
  void write_register(Address address, std::uint64_t value, bool after_earlier = false);

  const Clock& clock() const { return clock_; }
  static Picoseconds now() { return to_picoseconds(sc_core::sc_time_stamp()); }
  static void spend(Picoseconds time);
  /// Waits for a write to watched memory, or for `limit`. While nothing is scheduled, as during the
  /// estimated time of a sampled kernel, the timeout grows to 0.1% of the time that has been idle.
  void wait(Picoseconds limit);
  std::uint64_t get_watched_write_count() const { return watched_write_count_; }
  /// Nothing at all is left to happen, so waiting is useless.
  static bool is_starved();

 private:
  struct Mapping {
    Byte* bytes;
    Bytes size;
    bool watched;
    Address block;         // In free_.
    bool granted = false;  // Someone may hold a direct pointer to it.
  };
  using Mappings = std::map<Address, Mapping>;

  Mappings::iterator find(Address address, Bytes size);
  bool access(Payload& payload);
  bool on_direct(Address address, tlm::tlm_dmi& dmi);
  void send_writes();
  void tick(Cycles cycle);

  Clock& clock_;
  Mappings mappings_;
  Layout layout_;
  RangeAllocator free_;
  Fifo<Transaction*> held_writes_;
  unsigned writes_under_way_ = 0;
  Pool pool_;
  Wire memory_bus_;
  TimedQueue<Payload*> requests_;
  Ticker ticker_;
  sc_core::sc_event woken_;
  bool pause_when_woken_ = false;
  std::uint64_t watched_write_count_ = 0;
  std::uint64_t idle_interval_count_ = 0;  // Consecutive timeouts of wait() with no event due.
};

}  // namespace gputlm
