#pragma once

#include <deque>
#include <map>
#include <set>

#include "modules/common/os/zeroed_memory.h"
#include "platforms/runtime/driver/device_allocator.h"
#include "platforms/runtime/driver/managed_arenas.h"
#include "platforms/runtime/driver/streams.h"

namespace gputlm {

/// Decides where each managed page is, and moves it over the links: to a GPU that faults on it or
/// prefetches it, and back to the host when the program has touched it or the GPU needs the room.
/// This only sets the time that accesses take; see Mmu. Addresses here are those of the bus.
class ManagedMemory {
 public:
  /// cudaMemoryAdvise.
  enum class Advice : int {
    kSetReadMostly = 1,
    kUnsetReadMostly,
    kSetPreferredLocation,
    kUnsetPreferredLocation,
    kSetAccessedBy,
    kUnsetAccessedBy
  };
  /// A GPU, or else the host.
  using Location = std::optional<GpuIndex>;

  /// `devices` lend it frames.
  ManagedMemory(Host& host, Streams& streams, const Config& config,
                std::deque<DeviceAllocator>& devices);

  std::optional<Address> allocate(Bytes size) { return arenas_.allocate(size); }
  void free(Address address, Bytes size);
  Byte* pointer_of(Address address) const { return arenas_.pointer_of(address); }
  /// A copy engine writes there, so there is something to migrate.
  void note_written(Address address, Bytes size);

  /// To a GPU, or else to the host.
  void prefetch(StreamId stream, Address address, Bytes size, std::optional<GpuIndex> gpu);
  void advise(Address address, Bytes size, Advice advice, Location location);
  /// Sends all of a GPU's pages to the host. False if that freed nothing.
  bool vacate(GpuIndex gpu);

 private:
  struct Residence {
    GpuIndex gpu;
    Address frame;
  };
  struct PagePolicy {
    bool is_read_mostly = false;
    std::optional<Location> preferred_location = std::nullopt;
    std::set<Location> accessors{};
  };
  struct Device {
    std::optional<StreamId> stream;
    std::vector<Address> borrowed;  // Pages of the allocator.
    std::deque<Address> free_frames;
    std::deque<Address> arrivals;  // Oldest first; some may have left since.
    bool reaches_host = false;     // It has lacked frames, and used pages where they were.
  };
  /// Pages that follow each other in every place, and so move in one copy.
  struct Run {
    Address address;
    Bytes size;
    Address frame;
    std::optional<CopyMessage::Place> source;
  };
  using Pages = std::vector<Address>;

  void serve_faults(GpuIndex gpu, Pages pages);
  void serve_host_accesses();
  void move_to(GpuIndex gpu, const Pages& pages);
  bool is_read_mostly(Address page) const;
  bool is_populated(Address page) const;
  bool prefers_remote_access(GpuIndex gpu, Address page) const;
  Address get_bus_address(Residence residence) const;
  void map_remotely(GpuIndex gpu, Address page);
  bool duplicate_page(GpuIndex gpu, Address page);
  void remove_secondary_mappings(Address page);
  std::optional<CopyMessage::Place> take_from_holder(Address page, GpuIndex taker);
  void bring_in(GpuIndex gpu, const Run& run);
  std::set<GpuIndex> move_to_host(const Pages& pages);
  void release(Address page);
  void find_frames(GpuIndex gpu);
  void return_frames(GpuIndex gpu);
  Pages pages_of(Address address, Bytes size) const;
  Pages resident_in(Address address, Bytes size) const;
  StreamId stream_of(GpuIndex gpu);

  Host& host_;
  Streams& streams_;
  const Config& config_;
  Bytes page_;
  std::deque<DeviceAllocator>& allocators_;
  std::vector<Device> devices_;
  ManagedArenas arenas_;
  std::map<Address, Residence> resident_;
  std::map<Address, PagePolicy> policies_;  // Of the pages that have had advice.
  /// For each page, the GPUs that map it without being its holder, each with its duplicate's frame
  /// if it has one.
  std::map<Address, std::map<GpuIndex, std::optional<Address>>> secondary_mappings_;
  std::set<Address> written_;  // Pages that hold data though the program may not have touched them.
  ZeroedMemory sink_;          // Takes the frames that go back, whose contents are not the data.
  Address sink_address_ = 0;
};

}  // namespace gputlm
