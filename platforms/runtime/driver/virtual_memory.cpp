#include "platforms/runtime/driver/virtual_memory.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace gputlm {
namespace {

template <typename... Values>
void check_argument(bool condition, fmt::format_string<Values...> message, Values&&... values) {
  if (!condition) throw VirtualMemoryError(fmt::format(message, std::forward<Values>(values)...));
}

void check_size(Bytes size, Bytes granularity) {
  check_argument(size != 0 && size % granularity == 0,
                 "size is {}; expected a positive multiple of {}", size, granularity);
}

/// The value of `ranges` whose `address` and `size` contain `address`, or null.
template <typename Range>
const Range* find_containing_range(const std::map<Address, Range>& ranges, Address address) {
  const auto after = ranges.upper_bound(address);
  if (after == ranges.begin()) return nullptr;
  const Range& range = std::prev(after)->second;
  return address - range.address < range.size ? &range : nullptr;
}

/// Whether contiguous values of `ranges`, each of which satisfies `is_valid`, cover these bytes.
template <typename Range, typename Predicate>
bool is_range_covered(const std::map<Address, Range>& ranges, Address address, Bytes size,
                      Predicate is_valid) {
  for (Address next = address; next - address < size;) {
    const Range* range = find_containing_range(ranges, next);
    if (range == nullptr || !is_valid(*range)) return false;
    next = range->address + range->size;
  }
  return true;
}

template <typename Range>
bool has_overlap(const std::map<Address, Range>& ranges, Address address, Bytes size) {
  const auto next = ranges.lower_bound(address);
  return find_containing_range(ranges, address) != nullptr ||
         (next != ranges.end() && next->first - address < size);
}

}  // namespace

MemoryAccess VirtualMemory::Mapping::get_access(GpuIndex user) const {
  const auto found = access.find(user);
  return found != access.end() ? found->second : MemoryAccess::kNone;
}

std::optional<Address> VirtualMemory::reserve_addresses(Bytes size, Bytes alignment, Address hint,
                                                        GpuIndex preferred_gpu) {
  constexpr Bytes kHostPageBytes = 4 * kKiB;
  check_size(size, kHostPageBytes);
  check_argument((alignment & (alignment - 1)) == 0, "alignment is {}; expected 0 or a power of 2",
                 alignment);
  check_argument(hint % kHostPageBytes == 0, "address is {:#x}; expected a multiple of {}", hint,
                 kHostPageBytes);
  if (std::max(size, alignment) > PageTable::kSpan) return std::nullopt;
  for (GpuIndex offset = 0; offset < devices_.size(); ++offset) {
    const auto gpu = static_cast<GpuIndex>((preferred_gpu + offset) % devices_.size());
    const std::optional<Address> address = devices_[gpu].reserve_range(
        round_up(size, kGranularity), std::max(alignment, kGranularity), hint);
    if (!address) continue;
    reservations_[*address] = {*address, size, gpu};
    return address;
  }
  return std::nullopt;
}

void VirtualMemory::free_addresses(Address address, Bytes size) {
  const auto found = reservations_.find(address);
  check_argument(found != reservations_.end() && found->second.size == size,
                 "there is no reservation of {} bytes at {:#x}", size, address);
  check_argument(!has_overlap(mappings_, address, size),
                 "the reservation of {} bytes at {:#x} still has mappings", size, address);
  devices_[found->second.gpu].release_range({address, round_up(size, kGranularity)});
  reservations_.erase(found);
}

std::optional<VirtualMemory::Handle> VirtualMemory::create_allocation(Bytes size, GpuIndex gpu,
                                                                      int shareable_handle_types) {
  check_size(size, kGranularity);
  if (size > devices_[gpu].free_bytes()) return std::nullopt;
  PhysicalAllocation allocation{gpu, shareable_handle_types};
  allocation.pages.resize(size / kGranularity);
  for (Address& page : allocation.pages) page = devices_[gpu].take_page().value_or(0);
  allocations_.emplace(next_identifier_, std::move(allocation));
  return next_identifier_++;
}

VirtualMemory::Handle VirtualMemory::retain_handle(Address address) {
  const Mapping* mapping = find_mapping(address);
  check_argument(mapping != nullptr, "no allocation is mapped at {:#x}", address);
  ++allocations_.at(mapping->handle).reference_count;
  return mapping->handle;
}

void VirtualMemory::release_handle(Handle handle) {
  --find_referenced_allocation(handle).reference_count;
  free_if_unused(handle);
}

const VirtualMemory::PhysicalAllocation& VirtualMemory::get_allocation(Handle handle) const {
  const auto found = allocations_.find(handle);
  check_argument(found != allocations_.end(), "{:#x} is not an allocation handle", handle);
  return found->second;
}

VirtualMemory::PhysicalAllocation& VirtualMemory::find_referenced_allocation(Handle handle) {
  check_argument(get_allocation(handle).reference_count != 0, "handle {:#x} has been released",
                 handle);
  return allocations_.at(handle);
}

void VirtualMemory::free_if_unused(Handle handle) {
  const PhysicalAllocation& allocation = allocations_.at(handle);
  if (allocation.reference_count != 0 || allocation.mapping_count != 0) return;
  // The free list is a stack, so this keeps the pages in order for the next allocation.
  std::for_each(allocation.pages.rbegin(), allocation.pages.rend(),
                [&](Address page) { devices_[allocation.gpu].give_back_page(page); });
  allocations_.erase(handle);
}

void VirtualMemory::map_allocation(Address address, Bytes size, Handle handle) {
  PhysicalAllocation& allocation = find_referenced_allocation(handle);
  check_size(size, kGranularity);
  check_argument(address % kGranularity == 0, "address is {:#x}; expected a multiple of {}",
                 address, kGranularity);
  check_argument(size / kGranularity <= allocation.pages.size(),
                 "size is {}; expected at most the allocation's {}", size,
                 allocation.pages.size() * kGranularity);
  check_argument(
      is_range_covered(reservations_, address, size, [](const Reservation&) { return true; }),
      "the {} bytes at {:#x} are not all reserved", size, address);
  check_argument(!has_overlap(mappings_, address, size),
                 "the {} bytes at {:#x} overlap an existing mapping", size, address);
  mappings_.emplace(address, Mapping{address, size, handle, allocation.gpu, next_identifier_++});
  ++allocation.mapping_count;
}

std::vector<VirtualMemory::Mapping> VirtualMemory::list_mappings(Address address,
                                                                 Bytes size) const {
  check_size(size, kGranularity);
  std::vector<Mapping> mappings;
  for (Bytes offset = 0; offset < size; offset += mappings.back().size) {
    const auto found = mappings_.find(address + offset);
    check_argument(found != mappings_.end() && found->second.size <= size - offset,
                   "the {} bytes at {:#x} do not consist of whole mappings", size, address);
    mappings.push_back(found->second);
  }
  return mappings;
}

std::vector<MapCommand> VirtualMemory::list_page_mappings(const Mapping& mapping) const {
  const std::vector<Address>& pages = allocations_.at(mapping.handle).pages;
  std::vector<MapCommand> commands;
  for (Bytes offset = 0; offset < mapping.size; offset += kGranularity)
    append_page_mapping(commands, mapping.address + offset, pages[offset / kGranularity]);
  return commands;
}

void VirtualMemory::unmap_range(Address address, Bytes size) {
  for (const Mapping& mapping : list_mappings(address, size)) {
    for (const auto& [user, access] : mapping.access)
      mapper_.unmap_pages(user, list_page_mappings(mapping));
    mappings_.erase(mapping.address);
    --allocations_.at(mapping.handle).mapping_count;
    free_if_unused(mapping.handle);
  }
}

/// A read-only page is mapped but not claimed, so only writes fault if gpu.bounds is `writes`.
void VirtualMemory::set_access(Address address, Bytes size, GpuIndex user, MemoryAccess access) {
  for (const Mapping& mapping : list_mappings(address, size)) {
    const MemoryAccess old_access = mapping.get_access(user);
    if (access == old_access) continue;
    if (access == MemoryAccess::kNone) {
      mappings_.at(mapping.address).access.erase(user);
      mapper_.unmap_pages(user, list_page_mappings(mapping));
      continue;
    }
    mappings_.at(mapping.address).access[user] = access;
    mapper_.map_pages(user, mapping.gpu, list_page_mappings(mapping));
    if (access == MemoryAccess::kReadWrite)
      mapper_.claim_bytes(user, mapping.address, mapping.size, true);
  }
}

const VirtualMemory::Reservation* VirtualMemory::find_reservation(Address address) const {
  return find_containing_range(reservations_, address);
}

const VirtualMemory::Mapping* VirtualMemory::find_mapping(Address address) const {
  return find_containing_range(mappings_, address);
}

bool VirtualMemory::is_accessible(Address address, Bytes size, GpuIndex user,
                                  MemoryAccess access) const {
  return is_range_covered(mappings_, address, size, [&](const Mapping& mapping) {
    return mapping.get_access(user) >= access;
  });
}

std::map<Address, Bytes> VirtualMemory::list_readable_ranges(GpuIndex user) const {
  std::map<Address, Bytes> ranges;
  for (const auto& [address, mapping] : mappings_) {
    if (mapping.get_access(user) == MemoryAccess::kNone) continue;
    const bool is_contiguous =
        !ranges.empty() && ranges.rbegin()->first + ranges.rbegin()->second == address;
    (is_contiguous ? ranges.rbegin()->second : ranges[address]) += mapping.size;
  }
  return ranges;
}

std::optional<std::string> VirtualMemory::describe_fault(Address address, GpuIndex user) const {
  if (const Mapping* mapping = find_mapping(address)) {
    const MemoryAccess access = mapping->get_access(user);
    return fmt::format(
        "the address is {} bytes into a mapping of {} bytes at {:#x}, to which device {} has {} "
        "access (cuMemSetAccess)",
        address - mapping->address, mapping->size, mapping->address, user,
        access == MemoryAccess::kNone   ? "no"
        : access == MemoryAccess::kRead ? "read-only"
                                        : "read-write");
  }
  if (const Reservation* reservation = find_reservation(address)) {
    return fmt::format(
        "the address is {} bytes into a reservation of {} bytes at {:#x}, and is not mapped",
        address - reservation->address, reservation->size, reservation->address);
  }
  const Reservation* preceding = find_reservation(address - DeviceAllocator::kAlignment);
  if (preceding == nullptr) return std::nullopt;
  return fmt::format("the address is {} bytes past the end of a reservation of {} bytes at {:#x}",
                     address - preceding->address - preceding->size, preceding->size,
                     preceding->address);
}

}  // namespace gputlm
