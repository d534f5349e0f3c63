#include "platforms/runtime/driver/memory.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "modules/host/host.h"
#include "platforms/config/config.h"
#include "platforms/runtime/driver/device_pools.h"
#include "platforms/runtime/driver/virtual_memory.h"

namespace gputlm {
namespace {

constexpr Bytes kGranule = PageTable::kGranuleBytes;

/// The distance from the start of the first row to the end of the last. It saturates on overflow.
Bytes get_extent(Memory::Rows rows, Bytes row_size, std::uint64_t row_count) {
  Bytes extent = 0;
  if (row_count == 0) return 0;
  const bool overflows = __builtin_mul_overflow(row_count - 1, rows.pitch, &extent) ||
                         __builtin_add_overflow(extent, row_size, &extent);
  return overflows ? ~Bytes{0} : extent;
}

}  // namespace

Memory::Memory(Host& host, Streams& streams, const Config& config)
    : host_(host),
      streams_(streams),
      config_(config),
      mapper_(host, streams),
      pools_(std::make_unique<DevicePools>(devices_, mapper_)),
      virtual_memory_(std::make_unique<VirtualMemory>(devices_, mapper_)),
      managed_(host, streams, config, devices_),
      copy_scheduler_(host, streams, config.host, [this](Address address, Bytes size) {
        managed_.note_written(address, size);
      }) {
  const Bytes span = PageTable::span_of_one(config.system.gpus);
  for (GpuIndex gpu = 0; gpu < config.system.gpus; ++gpu)
    devices_.emplace_back(config.dram.size, PageTable::kFirstAddress + gpu * span, span);
}

Memory::~Memory() = default;

std::optional<Address> Memory::allocate(Bytes size, GpuIndex gpu, Address at) {
  std::vector<MapCommand> changes;
  std::optional<Address> address = devices_[gpu].allocate(size, changes, at);
  while (!address && size <= config_.dram.size && release_cached_pages(gpu))
    address = devices_[gpu].allocate(size, changes, at);
  for (GpuIndex user = 0; address && user < devices_.size(); ++user) {
    if (!reaches(user, gpu)) continue;
    mapper_.map_pages(user, gpu, changes);
    mapper_.claim_bytes(user, *address, size, true);
  }
  return address;
}

bool Memory::release_cached_pages(GpuIndex gpu) {
  return pools_->trim_pools(gpu) || managed_.vacate(gpu);
}

bool Memory::points_to_host(const std::vector<Byte>& parameters) const {
  for (Bytes offset = 0; offset + sizeof(Address) <= parameters.size(); offset += sizeof(Address)) {
    Address address = 0;
    std::memcpy(&address, &parameters[offset], sizeof(address));
    if (find(address).is_mapped_host()) return true;
  }
  return false;
}

void Memory::open_peer(GpuIndex gpu, GpuIndex peer) {
  if (gpu != peer && peers_[{gpu, peer}]++ == 0) mapper_.map_allocations(gpu, peer, devices_[peer]);
}

void Memory::close_peer(GpuIndex gpu, GpuIndex peer) {
  const auto opened = peers_.find({gpu, peer});
  if (opened == peers_.end() || --opened->second != 0) return;
  peers_.erase(opened);
  std::vector<MapCommand> mappings = devices_[peer].mappings();
  streams_.synchronize_gpu(gpu);
  mapper_.unmap_pages(gpu, std::move(mappings));
}

bool Memory::set_peer_access(GpuIndex gpu, GpuIndex peer, bool enabled) {
  if (has_peer_access(gpu, peer) == enabled || gpu == peer) return false;
  enabled ? void(peer_access_.emplace(gpu, peer)) : void(peer_access_.erase({gpu, peer}));
  enabled ? open_peer(gpu, peer) : close_peer(gpu, peer);
  return true;
}

void Memory::map_host(Address address, Bytes size, Address bus_address) {
  for (GpuIndex gpu = 0; gpu < devices_.size(); ++gpu)
    streams_.submit_at_once(gpu, MapHostCommand{address, size, bus_address});
}

std::optional<Address> Memory::allocate_on_host(Bytes size, Kind kind, GpuIndex owner) {
  if (kind == Kind::kManaged) {
    const std::optional<Address> on_bus = managed_.allocate(size);
    if (!on_bus) return std::nullopt;
    const Address address = address_of(managed_.pointer_of(*on_bus));
    host_regions_[address] = {kind, size, *on_bus, owner};
    map_host(address, round_up(size, kGranule), bus::kManaged + *on_bus);
    return address;
  }
  void* bytes = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (bytes == MAP_FAILED) return std::nullopt;
  register_host(address_of(bytes), size, kind, owner);
  return address_of(bytes);
}

/// Calls `visit(start, size)` for the partial granules at either end, and for all between.
template <typename Visitor>
void Memory::for_each_window(Address address, Bytes size, Visitor visit) {
  const Address whole_begin = round_up(address, kGranule);
  const Address whole_end = (address + size) / kGranule * kGranule;
  if (whole_begin != address) visit(whole_begin - kGranule, kGranule);
  if (whole_begin < whole_end) visit(whole_begin, whole_end - whole_begin);
  if (whole_end != address + size && whole_end >= whole_begin) visit(whole_end, kGranule);
}

bool Memory::register_host(Address address, Bytes size, Kind kind, GpuIndex owner) {
  const auto next = host_regions_.lower_bound(address);
  if (find(address).kind != Kind::kPageable ||
      (next != host_regions_.end() && next->first - address < size))
    return false;
  host_regions_[address] = {kind, size, host_.map(pointer_to(address), size), owner};
  for_each_window(address, size, [this](Address start, Bytes length) {
    Window& window = windows_[start];
    if (window.users++ != 0) return;
    window.bus_address = host_.map(pointer_to(start), length);
    map_host(start, length, window.bus_address);
  });
  return true;
}

void Memory::free(Address address) {
  const Region region = find(address);
  if (region.kind == Kind::kDevice) {
    std::vector<MapCommand> changes;
    devices_[region.gpu].free(address, changes);
    for (GpuIndex user = 0; user < devices_.size(); ++user) {
      if (!reaches(user, region.gpu)) continue;
      mapper_.claim_bytes(user, address, region.size, false);
      mapper_.map_pages(user, region.gpu, changes);
    }
    return;
  }
  const Address on_bus = host_regions_.extract(address).mapped().bus_address;
  if (region.kind == Kind::kManaged) {
    map_host(address, region.size, PageTable::kUnmapped);
    return managed_.free(on_bus, region.size);
  }
  host_.unmap(on_bus);
  for_each_window(address, region.size, [this](Address start, Bytes length) {
    if (--windows_[start].users != 0) return;
    host_.unmap(windows_.extract(start).mapped().bus_address);
    map_host(start, length, PageTable::kUnmapped);
  });
  if (region.kind == Kind::kPinned) munmap(pointer_to(address), region.size);
}

void Memory::free_all(GpuIndex owner, const std::set<Address>& kept) {
  for (const auto& [address, size] : std::map(devices_[owner].allocations())) {
    if (kept.count(address) == 0 && !devices_[owner].is_remappable(address)) free(address);
  }
  std::vector<Address> owned;
  for (const auto& [address, region] : host_regions_) {
    if (region.owner == owner) owned.push_back(address);
  }
  if (!owned.empty()) streams_.synchronize();
  for (const Address address : owned) free(address);
}

void Memory::remap(Address address, const std::vector<Address>& physical_pages) {
  const Region region = find(address);
  std::vector<MapCommand> changes;
  devices_[region.gpu].remap(address, physical_pages, changes);
  for (GpuIndex user = 0; user < devices_.size(); ++user) {
    if (!reaches(user, region.gpu)) continue;
    if (physical_pages.empty()) mapper_.claim_bytes(user, address, region.size, false);
    mapper_.map_pages(user, region.gpu, changes);
    if (!physical_pages.empty()) mapper_.claim_bytes(user, address, region.size, true);
  }
}

std::vector<Address> Memory::allocate_physical_pages(Bytes size, GpuIndex gpu) {
  while (devices_[gpu].free_bytes() < size) {
    if (!release_cached_pages(gpu)) return {};
  }
  std::vector<Address> pages(size / PageTable::kPageBytes);
  for (Address& page : pages) page = *devices_[gpu].take_page();
  return pages;
}

void Memory::free_physical_pages(const std::vector<Address>& pages, GpuIndex gpu) {
  // In reverse, so that they are allocated again in the same order.
  for (auto page = pages.rbegin(); page != pages.rend(); ++page)
    devices_[gpu].give_back_page(*page);
}

std::optional<GpuIndex> Memory::holder_of(Address address) const {
  if (!PageTable::covers(address)) return std::nullopt;
  return std::min<Bytes>(
      (address - PageTable::kFirstAddress) / PageTable::span_of_one(devices_.size()),
      devices_.size() - 1);
}

Memory::Region Memory::find(Address address) const {
  if (const std::optional<GpuIndex> gpu = holder_of(address)) {
    if (const VirtualMemory::Mapping* mapping = virtual_memory_->find_mapping(address))
      return {Kind::kDevice, mapping->address, mapping->size, mapping->gpu};
    const DevicePool* pool = pools_->find_pool(address);
    const auto allocation = (pool != nullptr ? pool->allocator : devices_[*gpu]).find(address);
    return allocation ? Region{Kind::kDevice, allocation->address, allocation->size, *gpu}
                      : Region{Kind::kUnallocatedDevice, address, 0, *gpu};
  }
  if (const auto after = host_regions_.upper_bound(address); after != host_regions_.begin()) {
    const auto& [start, region] = *std::prev(after);
    if (address - start < region.size) return {region.kind, start, region.size, region.owner};
  }
  return {Kind::kPageable, address, 0};
}

MemoryAccess Memory::get_access(Address address, GpuIndex gpu) const {
  if (const VirtualMemory::Mapping* mapping = virtual_memory_->find_mapping(address))
    return mapping->get_access(gpu);
  const Region region = find(address);
  const DevicePool* pool = pools_->find_pool(address);
  const bool is_accessible = region.kind != Kind::kDevice ? region.is_mapped_host()
                             : pool != nullptr            ? pool->users.count(gpu) != 0
                                                          : reaches(gpu, region.gpu);
  return is_accessible ? MemoryAccess::kReadWrite : MemoryAccess::kNone;
}

std::map<Address, Bytes> Memory::list_allocations(GpuIndex gpu) const {
  std::map<Address, Bytes> sizes = virtual_memory_->list_readable_ranges(gpu);
  const auto add_allocations = [&sizes](const DeviceAllocator& allocator) {
    sizes.insert(allocator.allocations().begin(), allocator.allocations().end());
  };
  add_allocations(devices_[gpu]);
  for (const auto& [address, pool] : pools_->get_pools()) {
    if (pool.gpu == gpu) add_allocations(pool.allocator);
  }
  return sizes;
}

bool Memory::is_usable(Rows place, Bytes size, std::uint64_t rows, MemoryAccess access) const {
  if (virtual_memory_->find_mapping(place.address) != nullptr)
    return find_copying_gpu({place, get_extent(place, size, rows), access}).has_value();
  const Region region = find(place.address);
  if (region.kind == Kind::kPageable) return place.address != 0;
  const Bytes room = region.size - (place.address - region.start);
  return size <= room &&
         (rows <= 1 || (place.pitch != 0 && rows - 1 <= (room - size) / place.pitch));
}

std::string Memory::describe(Address address, GpuIndex gpu) const {
  const GpuIndex holder = holder_of(address).value_or(gpu);
  if (std::optional<std::string> text = virtual_memory_->describe_fault(address, gpu))
    return std::move(*text);
  if (const DevicePool* pool = pools_->find_pool(address)) {
    if (pool->users.count(gpu) != 0) return pool->allocator.describe(address);
    return fmt::format(
        "the address is in a memory pool of device {}, to which device {} has no access "
        "(cudaMemPoolSetAccess)",
        holder, gpu);
  }
  if (reaches(gpu, holder) || !devices_[holder].find(address))
    return devices_[holder].describe(address);
  return fmt::format(
      "the address is in the memory of device {}, and device {} has no peer access to it", holder,
      gpu);
}

Address Memory::bus_address_of(Address address) const {
  const Address start = find(address).start;
  return host_regions_.at(start).bus_address + (address - start);
}

/// Whether the program has given `gpu` access to an operand in device memory.
bool Memory::can_copy_directly(GpuIndex gpu, const Operand& operand) const {
  const Address address = operand.rows.address;
  if (virtual_memory_->find_mapping(address) != nullptr)
    return virtual_memory_->is_accessible(address, operand.extent, gpu, operand.access);
  const DevicePool* pool = pools_->find_pool(address);
  return pool != nullptr ? pool->users.count(gpu) != 0 : has_peer_access(gpu, find(address).gpu);
}

/// The GPU that holds the operand's first byte, unless only another one has access to it.
std::optional<GpuIndex> Memory::find_copying_gpu(const Operand& operand) const {
  const GpuIndex holder = find(operand.rows.address).gpu;
  if (can_copy_directly(holder, operand)) return holder;
  for (GpuIndex gpu = 0; gpu < devices_.size(); ++gpu) {
    if (can_copy_directly(gpu, operand)) return gpu;
  }
  return std::nullopt;
}

CopyScheduler::Endpoint Memory::make_endpoint(const Operand& operand) const {
  using EndpointKind = CopyScheduler::Endpoint::Kind;
  const Rows rows = operand.rows;
  const Region region = find(rows.address);
  if (!region.is_mapped_host())
    return {region.kind == Kind::kPageable ? EndpointKind::kPageable : EndpointKind::kDevice,
            rows.address, rows.pitch, find_copying_gpu(operand).value_or(region.gpu)};
  return {region.kind == Kind::kManaged ? EndpointKind::kManaged : EndpointKind::kPinned,
          rows.address, rows.pitch, region.gpu, bus_address_of(rows.address)};
}

void Memory::copy(StreamId stream, Rows to, Rows from, Bytes size, std::uint64_t rows,
                  Pageable pageable) {
  const Operand destination{to, get_extent(to, size, rows), MemoryAccess::kReadWrite};
  const Operand source{from, get_extent(from, size, rows), MemoryAccess::kRead};
  const CopyScheduler::Transfer transfer{make_endpoint(destination), make_endpoint(source), size,
                                         rows};
  copy_scheduler_.copy(
      stream, transfer,
      {pageable == Pageable::kStaged, can_copy_directly(transfer.from.gpu, destination),
       can_copy_directly(transfer.to.gpu, source)});
}

void Memory::fill(StreamId stream, Rows to, Word pattern, Bytes size, std::uint64_t rows) {
  const Operand destination{to, get_extent(to, size, rows), MemoryAccess::kReadWrite};
  copy_scheduler_.fill(stream, make_endpoint(destination), pattern, size, rows);
}

void Memory::prefetch(StreamId stream, Address address, Bytes size, std::optional<GpuIndex> gpu) {
  managed_.prefetch(stream, bus_address_of(address), size, gpu);
}

}  // namespace gputlm
