#include "platforms/runtime/driver/managed_memory.h"

#include <algorithm>

#include "modules/host/host.h"
#include "platforms/config/config.h"

namespace gputlm {
namespace {

using Side = CopyMessage::Side;

constexpr Bytes kLongestRun = PageTable::kPageBytes;

CopyMessage::Place physical(Side side, Address address) { return {side, address, 0, true}; }

}  // namespace

ManagedMemory::ManagedMemory(Host& host, Streams& streams, const Config& config,
                             std::deque<DeviceAllocator>& devices)
    : host_(host),
      streams_(streams),
      config_(config),
      page_(config.mmu.page),
      allocators_(devices),
      devices_(config.system.gpus),
      arenas_(host, page_) {
  streams.on_page_faults = [this](GpuIndex gpu, Pages pages) {
    serve_faults(gpu, std::move(pages));
  };
  streams.before_work = [this] { serve_host_accesses(); };
}

StreamId ManagedMemory::stream_of(GpuIndex gpu) {
  std::optional<StreamId>& stream = devices_[gpu].stream;
  if (!stream) stream = streams_.create(false, 0, gpu);
  return *stream;
}

ManagedMemory::Pages ManagedMemory::pages_of(Address address, Bytes size) const {
  Pages pages;
  for (Address page = address - address % page_; page < address + size; page += page_)
    pages.push_back(page);
  return pages;
}

ManagedMemory::Pages ManagedMemory::resident_in(Address address, Bytes size) const {
  Pages pages;
  for (auto page = resident_.lower_bound(address - address % page_);
       page != resident_.end() && page->first < address + size; ++page)
    pages.push_back(page->first);
  return pages;
}

void ManagedMemory::free(Address address, Bytes size) {
  streams_.free_of_charge([&] {
    for (const Address page : resident_in(address, size)) release(page);
    for (auto entry = policies_.lower_bound(address);
         entry != policies_.end() && entry->first < address + size; entry = policies_.erase(entry))
      remove_secondary_mappings(entry->first);
    for (GpuIndex gpu = 0; gpu < devices_.size(); ++gpu) {
      if (devices_[gpu].reaches_host)
        streams_.submit(stream_of(gpu), ResideCommand{address, size, PageTable::kUnmapped});
    }
  });
  written_.erase(written_.lower_bound(address), written_.lower_bound(address + size));
  arenas_.free(address, size);
  for (GpuIndex gpu = 0; gpu < devices_.size(); ++gpu) return_frames(gpu);
}

void ManagedMemory::note_written(Address address, Bytes size) {
  for (const Address page : pages_of(address, size)) written_.insert(page);
}

void ManagedMemory::prefetch(StreamId stream, Address address, Bytes size,
                             std::optional<GpuIndex> gpu) {
  streams_.call_on_host(stream, [=, ends = std::optional<std::vector<Streams::Event>>()]() mutable {
    if (!ends) {
      streams_.free_of_charge([&] {
        if (gpu) move_to(*gpu, pages_of(address, size));
        ends.emplace();
        Pages to_host = gpu ? Pages() : resident_in(address, size);
        to_host.erase(std::remove_if(to_host.begin(), to_host.end(),
                                     [this](Address page) { return is_read_mostly(page); }),
                      to_host.end());
        for (const GpuIndex mover : gpu ? std::set{*gpu} : move_to_host(to_host))
          ends->push_back(streams_.mark(stream_of(mover)));
      });
    }
    for (; !ends->empty() && streams_.reached(ends->back()); ends->pop_back())
      streams_.forget(ends->back());
    return ends->empty();
  });
}

void ManagedMemory::advise(Address address, Bytes size, Advice advice, Location location) {
  streams_.free_of_charge([&] {
    for (const Address page : pages_of(address, size)) {
      PagePolicy& policy = policies_[page];
      switch (advice) {
        case Advice::kSetReadMostly:
          if (!std::exchange(policy.is_read_mostly, true)) remove_secondary_mappings(page);
          break;
        case Advice::kUnsetReadMostly:
          if (std::exchange(policy.is_read_mostly, false)) remove_secondary_mappings(page);
          break;
        case Advice::kSetPreferredLocation: policy.preferred_location.emplace(location); break;
        case Advice::kUnsetPreferredLocation: policy.preferred_location.reset(); break;
        case Advice::kSetAccessedBy:
          policy.accessors.insert(location);
          if (location && prefers_remote_access(*location, page)) map_remotely(*location, page);
          break;
        case Advice::kUnsetAccessedBy: policy.accessors.erase(location); break;
      }
    }
  });
}

bool ManagedMemory::is_read_mostly(Address page) const {
  const auto policy = policies_.find(page);
  return policy != policies_.end() && policy->second.is_read_mostly;
}

/// Whether the page's advice keeps it where it is when `gpu` accesses it.
bool ManagedMemory::prefers_remote_access(GpuIndex gpu, Address page) const {
  const auto entry = policies_.find(page);
  if (entry == policies_.end() || entry->second.is_read_mostly) return false;
  const PagePolicy& policy = entry->second;
  const auto residence = resident_.find(page);
  const auto is_at = [&](const Location& location) {
    return residence != resident_.end() ? location == residence->second.gpu : !location;
  };
  if (is_at(gpu)) return false;
  if (policy.preferred_location && is_at(*policy.preferred_location)) return true;
  return policy.accessors.count(gpu) != 0 && is_populated(page);
}

void ManagedMemory::map_remotely(GpuIndex gpu, Address page) {
  const auto residence = resident_.find(page);
  const Address target = residence != resident_.end() ? get_bus_address(residence->second)
                                                      : PageTable::kBusAperture + page;
  secondary_mappings_[page].try_emplace(gpu);
  streams_.submit(stream_of(gpu), ResideCommand{page, page_, target});
}

/// Gives `gpu` its own copy of a read-mostly page that another GPU holds. It must have a free
/// frame.
bool ManagedMemory::duplicate_page(GpuIndex gpu, Address page) {
  const auto holder = resident_.find(page);
  if (holder == resident_.end() || !is_read_mostly(page)) return false;
  std::optional<Address>& frame = secondary_mappings_[page][gpu];
  if (frame) return true;
  frame = devices_[gpu].free_frames.front();
  devices_[gpu].free_frames.pop_front();
  streams_.wait_in(stream_of(gpu), streams_.end_of(stream_of(holder->second.gpu)));
  bring_in(gpu, {page, page_, *frame, physical(Side::kPeer, get_bus_address(holder->second))});
  return true;
}

void ManagedMemory::remove_secondary_mappings(Address page) {
  const auto entry = secondary_mappings_.extract(page);
  if (!entry) return;
  for (const auto& [gpu, frame] : entry.mapped()) {
    if (frame) devices_[gpu].free_frames.push_back(*frame);
    streams_.submit(stream_of(gpu), ResideCommand{page, page_, PageTable::kUnmapped});
  }
}

void ManagedMemory::serve_faults(GpuIndex gpu, Pages pages) {
  std::sort(pages.begin(), pages.end());
  streams_.free_of_charge([&] {
    Pages migrating;
    for (const Address page : pages)
      prefers_remote_access(gpu, page) ? map_remotely(gpu, page) : migrating.push_back(page);
    move_to(gpu, migrating);
  });
}

/// The program has had its bytes already; now it pays for the faults that it would have taken.
void ManagedMemory::serve_host_accesses() {
  if (resident_.empty() || !arenas_.may_be_touched()) return;
  std::vector<Pages> faults;
  for (auto page = resident_.begin(); page != resident_.end();) {
    const Address first = page->first;
    Bytes size = 0;
    for (; page != resident_.end() && page->first == first + size; ++page) size += page_;
    const std::vector<bool> touched = arenas_.touched(first, size).value_or(std::vector<bool>());
    for (std::size_t i = 0; i < touched.size(); ++i) {
      const Address address = first + i * page_;
      if (!touched[i] || is_read_mostly(address)) continue;
      // One fault brings all touched pages of its large page.
      if (faults.empty() || faults.back().back() / kLongestRun != address / kLongestRun)
        faults.emplace_back();
      faults.back().push_back(address);
    }
  }
  for (const Pages& pages : faults) {
    std::set<GpuIndex> holders;
    streams_.free_of_charge([&] { holders = move_to_host(pages); });
    for (const GpuIndex gpu : holders) streams_.synchronize(stream_of(gpu));
    streams_.spend(config_.mmu.fault_time);
  }
}

void ManagedMemory::move_to(GpuIndex gpu, const Pages& pages) {
  std::deque<Address>& frames = devices_[gpu].free_frames;
  std::optional<Run> run;
  const auto end_run = [&] {
    if (run) bring_in(gpu, *std::exchange(run, std::nullopt));
  };
  for (const Address page : pages) {
    if (const auto found = resident_.find(page);
        found != resident_.end() && found->second.gpu == gpu)
      continue;
    if (frames.empty()) {
      end_run();
      find_frames(gpu);
    }
    if (frames.empty()) {  // Other allocations fill the GPU, so it reaches the page on the host.
      streams_.submit(stream_of(gpu), ResideCommand{page, page_, PageTable::kBusAperture + page});
      devices_[gpu].reaches_host = true;
      continue;
    }
    if (duplicate_page(gpu, page)) continue;
    remove_secondary_mappings(page);
    const Run next{page, page_, frames.front(), take_from_holder(page, gpu)};
    frames.pop_front();
    resident_[page] = {gpu, next.frame};
    devices_[gpu].arrivals.push_back(page);
    written_.insert(page);
    const bool follows =
        run && run->size < kLongestRun && page == run->address + run->size &&
        next.frame == run->frame + run->size &&
        (next.source && run->source ? next.source->address == run->source->address + run->size
                                    : !next.source && !run->source);
    if (follows) {
      run->size += page_;
    } else {
      end_run();
      run = next;
    }
  }
  end_run();
}

/// Where the page has to be copied from. One that nobody has used yet needs no copy.
std::optional<CopyMessage::Place> ManagedMemory::take_from_holder(Address page, GpuIndex taker) {
  if (const auto found = resident_.find(page); found != resident_.end()) {
    const Residence old = found->second;
    release(page);
    streams_.wait_in(stream_of(taker), streams_.end_of(stream_of(old.gpu)));
    return physical(Side::kPeer, get_bus_address(old));
  }
  return is_populated(page) ? std::optional(CopyMessage::Place{Side::kHost, page}) : std::nullopt;
}

bool ManagedMemory::is_populated(Address page) const {
  return written_.count(page) != 0 || arenas_.touched(page, page_).value_or(std::vector{true})[0];
}

/// Where another GPU finds the frame.
Address ManagedMemory::get_bus_address(Residence residence) const {
  return PageTable::kBusAperture + host_.window_of(residence.gpu) + bus::kMemoryOffset +
         residence.frame;
}

void ManagedMemory::bring_in(GpuIndex gpu, const Run& run) {
  arenas_.watch(run.address, run.size);
  if (run.source)
    streams_.submit(stream_of(gpu),
                    CopyCommand{{physical(Side::kDevice, run.frame), *run.source, run.size}});
  streams_.submit(stream_of(gpu), ResideCommand{run.address, run.size, run.frame});
}

/// Returns the GPUs that held any of the pages.
std::set<GpuIndex> ManagedMemory::move_to_host(const Pages& pages) {
  if (sink_.data() == nullptr) {
    sink_ = ZeroedMemory(kLongestRun);
    sink_address_ = host_.map(sink_.data(), kLongestRun);
  }
  std::set<GpuIndex> holders;
  std::vector<std::pair<Residence, Bytes>> runs;
  for (const Address page : pages) {
    const auto found = resident_.find(page);
    if (found == resident_.end()) continue;
    const Residence place = found->second;
    release(page);
    if (runs.empty() || runs.back().second == kLongestRun || runs.back().first.gpu != place.gpu ||
        runs.back().first.frame + runs.back().second != place.frame)
      runs.emplace_back(place, 0);
    runs.back().second += page_;
  }
  for (const auto& [place, size] : runs) {
    streams_.submit(
        stream_of(place.gpu),
        CopyCommand{{{Side::kHost, sink_address_}, physical(Side::kDevice, place.frame), size}});
    holders.insert(place.gpu);
  }
  return holders;
}

void ManagedMemory::release(Address page) {
  const auto entry = resident_.extract(page);
  if (!entry) return;
  remove_secondary_mappings(page);
  devices_[entry.mapped().gpu].free_frames.push_back(entry.mapped().frame);
  streams_.submit(stream_of(entry.mapped().gpu), ResideCommand{page, page_, PageTable::kUnmapped});
}

/// From the allocator, or else by sending the oldest pages to the host.
void ManagedMemory::find_frames(GpuIndex gpu) {
  Device& device = devices_[gpu];
  if (const std::optional<Address> borrowed = allocators_[gpu].take_page()) {
    device.borrowed.push_back(*borrowed);
    for (const Address frame : pages_of(*borrowed, PageTable::kPageBytes))
      device.free_frames.push_back(frame);
    return;
  }
  Pages oldest;
  for (; !device.arrivals.empty() && oldest.size() < kLongestRun / page_;
       device.arrivals.pop_front()) {
    const auto found = resident_.find(device.arrivals.front());
    if (found != resident_.end() && found->second.gpu == gpu) oldest.push_back(found->first);
  }
  move_to_host(oldest);
}

/// Gives them back to the allocator, if none is in use.
void ManagedMemory::return_frames(GpuIndex gpu) {
  Device& device = devices_[gpu];
  const auto all_free = [&] {
    return device.free_frames.size() * page_ == device.borrowed.size() * PageTable::kPageBytes;
  };
  if (device.borrowed.empty() || !all_free()) return;
  streams_.synchronize(stream_of(gpu));  // A copy into one may be under way.
  if (!all_free()) return;
  for (; !device.borrowed.empty(); device.borrowed.pop_back())
    allocators_[gpu].give_back_page(device.borrowed.back());
  device.free_frames.clear();
  device.arrivals.clear();
}

bool ManagedMemory::vacate(GpuIndex gpu) {
  if (devices_[gpu].borrowed.empty()) return false;
  Pages pages;
  for (const auto& [page, place] : resident_) {
    if (place.gpu == gpu) pages.push_back(page);
  }
  streams_.free_of_charge([&] {
    move_to_host(pages);
    while (!secondary_mappings_.empty())
      remove_secondary_mappings(secondary_mappings_.begin()->first);
  });
  return_frames(gpu);
  return devices_[gpu].borrowed.empty();
}

}  // namespace gputlm
