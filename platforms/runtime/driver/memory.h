#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "platforms/runtime/driver/copy_scheduler.h"
#include "platforms/runtime/driver/host_address.h"
#include "platforms/runtime/driver/managed_memory.h"
#include "platforms/runtime/driver/memory_access.h"
#include "platforms/runtime/driver/page_mapper.h"

namespace gputlm {

class DevicePools;
class VirtualMemory;
struct DevicePool;

/// The driver's memory: on the GPUs, and on the host where they can reach it. All of it shares one
/// address space, in which host memory is at the program's own pointer.
class Memory {
 public:
  enum class Kind { kPageable, kRegistered, kPinned, kManaged, kDevice, kUnallocatedDevice };
  /// Owns host memory that no reset frees.
  static constexpr GpuIndex kNoGpu = ~GpuIndex{0};
  struct Region {
    Kind kind;
    Address start;
    Bytes size;
    GpuIndex gpu = kNoGpu;  // That holds it; for host memory, for which it was allocated.

    /// Both the host and kernels can reach it.
    bool is_mapped_host() const { return kind != Kind::kPageable && kind < Kind::kDevice; }
  };
  /// How a copy treats pageable memory. In place, the call only enqueues, as a graph's must.
  enum class Pageable { kStaged, kInPlace };
  /// Rows of bytes, `pitch` apart.
  struct Rows {
    Address address;
    Bytes pitch = 0;
  };

  Memory(Host& host, Streams& streams, const Config& config);
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory();

  /// Nothing if there is no room. `at` is where it must be, unless it is zero.
  std::optional<Address> allocate(Bytes size, GpuIndex gpu = 0, Address at = 0);
  /// `kind` is kPinned or kManaged.
  std::optional<Address> allocate_on_host(Bytes size, Kind kind, GpuIndex owner = 0);
  /// False if part of the range is registered already.
  bool register_host(Address address, Bytes size, Kind kind = Kind::kRegistered,
                     GpuIndex owner = 0);
  /// For any kind. No work may still use it, and `address` must be a region's start.
  void free(Address address);
  /// Except the device allocations that start at `kept`.
  void free_all(GpuIndex owner, const std::set<Address>& kept);

  /// Device addresses whose physical pages are set later, and that no reset frees. Sizes are
  /// multiples of the page size. Several ranges may map the same pages.
  std::optional<Address> allocate_remappable(Bytes size, GpuIndex gpu) {
    return devices_[gpu].allocate_remappable(size);
  }
  /// As DeviceAllocator::remap. No work may still use the range.
  void remap(Address address, const std::vector<Address>& physical_pages);
  void free_remappable(Address address) { devices_[find(address).gpu].free_remappable(address); }
  /// Empty if there is no room.
  std::vector<Address> allocate_physical_pages(Bytes size, GpuIndex gpu);
  void free_physical_pages(const std::vector<Address>& pages, GpuIndex gpu);

  /// The functions that take an address also accept the memory of these two, except for `free`.
  DevicePools& get_pools() { return *pools_; }
  VirtualMemory& get_virtual_memory() { return *virtual_memory_; }
  /// Frees pages of `gpu` that pools retain, or else those of managed memory. False if none.
  bool release_cached_pages(GpuIndex gpu);

  /// Lets `gpu` reach what `allocate` gives on `peer`, until each such call has been undone.
  void open_peer(GpuIndex gpu, GpuIndex peer);
  void close_peer(GpuIndex gpu, GpuIndex peer);
  /// The same as a program's peer access, which copies use too. False if it was so already.
  bool set_peer_access(GpuIndex gpu, GpuIndex peer, bool enabled);
  bool has_peer_access(GpuIndex gpu, GpuIndex peer) const {
    return gpu == peer || peer_access_.count({gpu, peer}) != 0;
  }
  bool reaches(GpuIndex gpu, GpuIndex peer) const {
    return gpu == peer || peers_.count({gpu, peer}) != 0;
  }

  Region find(Address address) const;
  /// What the kernels of `gpu` may do at `address`.
  MemoryAccess get_access(Address address, GpuIndex gpu) const;
  /// The sizes of the allocations of `gpu` and its pools, and of the mappings that it can read.
  std::map<Address, Bytes> list_allocations(GpuIndex gpu) const;
  bool has_host_regions() const { return !host_regions_.empty(); }
  /// Whether any aligned word of a kernel's parameters points into memory that the host can see.
  bool points_to_host(const std::vector<Byte>& parameters) const;
  /// Whether `rows` rows of `size` bytes lie within one region, or in pageable memory. Contiguous
  /// mappings count as one region if one GPU has `access` to them all.
  bool is_usable(Rows place, Bytes size, std::uint64_t rows,
                 MemoryAccess access = MemoryAccess::kRead) const;
  const DeviceAllocator& device(GpuIndex gpu = 0) const { return devices_[gpu]; }
  /// Explains an address at which `gpu` faulted.
  std::string describe(Address address, GpuIndex gpu) const;

  /// It only enqueues, unless one side is pageable: that is no longer needed on return. The GPU
  /// that holds the source does the work if it can, whichever the stream belongs to.
  void copy(StreamId stream, Rows to, Rows from, Bytes size, std::uint64_t rows = 1,
            Pageable pageable = Pageable::kStaged);
  void fill(StreamId stream, Rows to, Word pattern, Bytes size, std::uint64_t rows = 1);
  /// Migrates managed memory to a GPU, or else to the host.
  void prefetch(StreamId stream, Address address, Bytes size, std::optional<GpuIndex> gpu);
  void advise(Address address, Bytes size, ManagedMemory::Advice advice,
              ManagedMemory::Location location) {
    managed_.advise(bus_address_of(address), size, advice, location);
  }
  /// Both use the default stream of the GPU that holds the memory.
  void copy_to_device(Address to, const void* from, Bytes size) {
    copy(Streams::default_of(find(to).gpu), {to}, {address_of(from)}, size);
  }
  void copy_to_host(void* to, Address from, Bytes size) {
    copy(Streams::default_of(find(from).gpu), {address_of(to)}, {from}, size);
  }

 private:
  struct HostRegion {
    Kind kind;
    Bytes size;
    Address bus_address;
    GpuIndex owner;
  };
  /// Whole granules that kernels can reach. Two registered ranges may share one at their ends.
  struct Window {
    Address bus_address;
    unsigned users;
  };

  template <typename Visitor>
  static void for_each_window(Address address, Bytes size, Visitor visit);
  void map_host(Address address, Bytes size, Address bus_address);
  std::optional<GpuIndex> holder_of(Address address) const;

  Address bus_address_of(Address address) const;
  /// A range of `extent` bytes, as one side of a copy needs it.
  struct Operand {
    Rows rows;
    Bytes extent;
    MemoryAccess access;
  };
  bool can_copy_directly(GpuIndex gpu, const Operand& operand) const;
  std::optional<GpuIndex> find_copying_gpu(const Operand& operand) const;
  CopyScheduler::Endpoint make_endpoint(const Operand& operand) const;

  Host& host_;
  Streams& streams_;
  const Config& config_;
  std::deque<DeviceAllocator> devices_;
  PageMapper mapper_;
  std::unique_ptr<DevicePools> pools_;
  std::unique_ptr<VirtualMemory> virtual_memory_;
  ManagedMemory managed_;
  CopyScheduler copy_scheduler_;
  std::map<Address, HostRegion> host_regions_;
  std::map<Address, Window> windows_;
  std::map<std::pair<GpuIndex, GpuIndex>, unsigned> peers_;  // How often each has been opened.
  std::set<std::pair<GpuIndex, GpuIndex>> peer_access_;
};

}  // namespace gputlm
