// Virtual memory management: address ranges and physical memory that a program maps itself.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "modules/common/error.h"
#include "platforms/runtime/driver/memory_access.h"
#include "platforms/runtime/driver/page_mapper.h"

namespace gputlm {

/// An invalid address range, size or handle. The call has changed nothing.
class VirtualMemoryError : public InputError {
 public:
  using InputError::InputError;
};

/// Nothing here belongs to a context, so all of it survives a reset. Functions that take a range
/// or a handle throw VirtualMemoryError.
class VirtualMemory {
 public:
  static constexpr Bytes kGranularity = PageTable::kPageBytes;
  /// Handles and mapping identifiers start here, and are never reused.
  static constexpr std::uint64_t kFirstIdentifier = std::uint64_t{1} << 48;
  using Handle = std::uint64_t;

  struct Reservation {
    Address address;
    Bytes size;
    GpuIndex gpu;  // From whose addresses it was taken. Any GPU's memory can be mapped into it.
  };
  struct PhysicalAllocation {
    GpuIndex gpu;
    int shareable_handle_types;
    std::vector<Address> pages{};
    unsigned reference_count = 1;
    unsigned mapping_count = 0;
  };
  struct Mapping {
    Address address;
    Bytes size;
    Handle handle;
    GpuIndex gpu;  // That holds the physical memory.
    std::uint64_t id;
    std::map<GpuIndex, MemoryAccess> access{};  // Has no kNone entries.

    MemoryAccess get_access(GpuIndex user) const;
  };

  VirtualMemory(std::deque<DeviceAllocator>& devices, PageMapper mapper)
      : devices_(devices), mapper_(mapper) {}

  /// `alignment` and `hint` may be zero. Returns nullopt if the address space is exhausted.
  std::optional<Address> reserve_addresses(Bytes size, Bytes alignment, Address hint,
                                           GpuIndex preferred_gpu);
  void free_addresses(Address address, Bytes size);

  /// Returns nullopt if `gpu` has too few free pages.
  std::optional<Handle> create_allocation(Bytes size, GpuIndex gpu, int shareable_handle_types);
  /// The handle of the allocation that is mapped at `address`, with one more reference.
  Handle retain_handle(Address address);
  /// The memory is freed when it has no references and no mappings.
  void release_handle(Handle handle);
  /// Also accepts a released handle that is still mapped.
  const PhysicalAllocation& get_allocation(Handle handle) const;

  /// Maps the first `size` bytes of an allocation, with no access from any GPU.
  void map_allocation(Address address, Bytes size, Handle handle);
  // The range of these three must consist of whole, contiguous mappings. No GPU may still use an
  // access that they remove.
  std::vector<Mapping> list_mappings(Address address, Bytes size) const;
  void unmap_range(Address address, Bytes size);
  void set_access(Address address, Bytes size, GpuIndex user, MemoryAccess access);

  // These accept any address, and return null if nothing contains it.
  const Reservation* find_reservation(Address address) const;
  const Mapping* find_mapping(Address address) const;
  /// Whether every byte of the range is mapped, and gives `user` at least `access`.
  bool is_accessible(Address address, Bytes size, GpuIndex user, MemoryAccess access) const;
  /// The maximal contiguous ranges that `user` can read, by address.
  std::map<Address, Bytes> list_readable_ranges(GpuIndex user) const;
  /// Explains a fault of `user` at an address in or just after a reservation.
  std::optional<std::string> describe_fault(Address address, GpuIndex user) const;

 private:
  PhysicalAllocation& find_referenced_allocation(Handle handle);
  void free_if_unused(Handle handle);
  std::vector<MapCommand> list_page_mappings(const Mapping& mapping) const;

  std::deque<DeviceAllocator>& devices_;
  PageMapper mapper_;
  std::map<Address, Reservation> reservations_;
  std::map<Handle, PhysicalAllocation> allocations_;
  std::map<Address, Mapping> mappings_;
  std::uint64_t next_identifier_ = kFirstIdentifier;
};

}  // namespace gputlm
