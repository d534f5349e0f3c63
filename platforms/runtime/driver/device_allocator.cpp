#include "platforms/runtime/driver/device_allocator.h"

#include <fmt/core.h>

#include <algorithm>

namespace gputlm {
namespace {

constexpr Bytes kPage = PageTable::kPageBytes;
/// Left after each allocation, so that running off its end does not land in the next.
constexpr Bytes kGuard = DeviceAllocator::kAlignment;
/// So many freed ranges are held back, so that a stale pointer faults instead of hitting new data.
constexpr std::size_t kFreedKept = 16;

}  // namespace

void append_page_mapping(std::vector<MapCommand>& changes, Address page, Address physical) {
  if (!changes.empty()) {
    MapCommand& last = changes.back();
    const Bytes span = last.pages * kPage;
    const Address next_physical =
        last.physical_address + (last.physical_address == PageTable::kUnmapped ? 0 : span);
    if (page == last.virtual_address + span && physical == next_physical) {
      ++last.pages;
      return;
    }
  }
  changes.push_back({page, physical, 1});
}

DeviceAllocator::DeviceAllocator(Bytes capacity, Address first, Bytes span, DeviceAllocator* parent)
    : parent_(parent), page_count_(capacity / kPage) {
  addresses_.add_range(first, span);
}

std::optional<Address> DeviceAllocator::allocate(Bytes size, std::vector<MapCommand>& changes,
                                                 Address at) {
  if (at % kAlignment != 0 || size == 0 || size > page_count_ * kPage) return std::nullopt;
  std::optional<Address> found;
  while (!(found = allocate_addresses(size + kGuard, at)) && !lately_freed_.empty())
    release_oldest_freed();
  if (!found) return std::nullopt;
  const Address address = *found;
  const Address first_page = address - address % kPage;
  Bytes new_pages = 0;
  for (Address page = first_page; page < address + size; page += kPage)
    new_pages += 1 - pages_.count(page);
  if (new_pages * kPage > free_bytes()) {
    addresses_.free(address);
    return std::nullopt;
  }

  allocations_[address] = size;
  for (Address page = first_page; page < address + size; page += kPage) {
    Page& entry = pages_[page];
    if (entry.users++ == 0)
      append_page_mapping(changes, page, entry.physical = take_page().value_or(0));
  }
  return address;
}

/// A pool aligns large allocations to pages, so that the page count depends only on the size.
std::optional<Address> DeviceAllocator::allocate_addresses(Bytes size, Address at) {
  if (at == 0 && parent_ != nullptr && size > kPage) at = find_aligned_gap(size, kPage).value_or(0);
  return at != 0 ? addresses_.allocate_at(at, size, kAlignment)
                 : addresses_.allocate(size, kAlignment);
}

std::optional<Address> DeviceAllocator::find_aligned_gap(Bytes size, Bytes alignment) {
  const std::optional<Address> gap = addresses_.allocate(size + alignment, kAlignment);
  if (!gap) return std::nullopt;
  addresses_.free(*gap);
  return round_up(*gap, alignment);
}

void DeviceAllocator::release_oldest_freed() {
  if (parent_ == nullptr) addresses_.free(lately_freed_.front().address);
  lately_freed_.pop_front();
}

std::optional<Address> DeviceAllocator::reserve_range(Bytes size, Bytes alignment, Address hint) {
  std::optional<Address> start;
  if (hint != 0 && hint % alignment == 0) {
    // A range may extend another one, and then replaces its guard.
    const bool is_guard = range_guards_.count(hint) != 0;
    if (is_guard) addresses_.free(hint);
    start = addresses_.allocate_at(hint, size, kAlignment);
    if (is_guard && !start) addresses_.allocate_at(hint, kGuard, kAlignment);
    if (start) range_guards_.erase(hint);
  }
  if (!start) {
    start = find_aligned_gap(size + kGuard, alignment);
    if (!start) return std::nullopt;
    addresses_.allocate_at(*start, size, kAlignment);
  }
  if (addresses_.allocate_at(*start + size, kGuard, kAlignment))
    range_guards_.insert(*start + size);
  return start;
}

void DeviceAllocator::release_range(Allocation range) {
  const Address end = range.address + range.size;
  addresses_.free(range.address);
  if (range_guards_.erase(end) != 0) addresses_.free(end);
}

void DeviceAllocator::trim_pages(Bytes min_size) {
  std::size_t count = 0;
  for (; count < recycled_pages_.size() && get_held_bytes() - kPage >= min_size; ++count) {
    parent_->give_back_page(recycled_pages_[count]);
    --pages_ever_used_;
  }
  recycled_pages_.erase(recycled_pages_.begin(),
                        recycled_pages_.begin() + static_cast<std::ptrdiff_t>(count));
}

std::optional<Address> DeviceAllocator::take_page() {
  if (recycled_pages_.empty() && parent_ != nullptr) {
    if (free_bytes() == 0) return std::nullopt;
    ++pages_ever_used_;
    return parent_->take_page();
  }
  if (recycled_pages_.empty())
    return pages_ever_used_ < page_count_ ? std::optional(pages_ever_used_++ * kPage)
                                          : std::nullopt;
  const Address physical = recycled_pages_.back();
  recycled_pages_.pop_back();
  return physical;
}

std::vector<MapCommand> DeviceAllocator::mappings() const {
  std::vector<MapCommand> all;
  for (const auto& [address, page] : pages_) append_page_mapping(all, address, page.physical);
  return all;
}

void DeviceAllocator::free(Address address, std::vector<MapCommand>& changes) {
  const Bytes size = allocations_.extract(address).mapped();
  const std::size_t first_recycled = recycled_pages_.size();
  for (Address page = address - address % kPage; page < address + size; page += kPage) {
    if (--pages_[page].users != 0) continue;
    recycled_pages_.push_back(pages_[page].physical);
    pages_.erase(page);
    append_page_mapping(changes, page, PageTable::kUnmapped);
  }
  // They are taken from the back, and should come out in the order they went in.
  std::reverse(recycled_pages_.begin() + static_cast<std::ptrdiff_t>(first_recycled),
               recycled_pages_.end());

  lately_freed_.push_back({address, size});
  if (parent_ != nullptr) addresses_.free(address);
  if (lately_freed_.size() > kFreedKept) release_oldest_freed();
}

std::optional<Address> DeviceAllocator::allocate_remappable(Bytes size) {
  if (size > page_count_ * kPage) return std::nullopt;
  const std::optional<Address> found = addresses_.allocate(size + kPage + kGuard, kAlignment);
  if (!found) return std::nullopt;
  return remappable_ranges_.emplace(round_up(*found, kPage), RemappableRange{*found, size})
      .first->first;
}

void DeviceAllocator::remap(Address address, const std::vector<Address>& physical_pages,
                            std::vector<MapCommand>& changes) {
  const Bytes size = remappable_ranges_.at(address).size;
  const bool unmaps = physical_pages.empty();
  unmaps ? void(allocations_.erase(address)) : void(allocations_[address] = size);
  for (Bytes offset = 0; offset < size; offset += kPage) {
    const Address physical = unmaps ? PageTable::kUnmapped : physical_pages.at(offset / kPage);
    unmaps ? void(pages_.erase(address + offset)) : void(pages_[address + offset] = {physical, 1});
    append_page_mapping(changes, address + offset, physical);
  }
}

void DeviceAllocator::free_remappable(Address address) {
  addresses_.free(remappable_ranges_.extract(address).mapped().unaligned_address);
}

std::optional<DeviceAllocator::Allocation> DeviceAllocator::find(Address address) const {
  if (const auto next = remappable_ranges_.upper_bound(address);
      next != remappable_ranges_.begin()) {
    const auto& [start, range] = *std::prev(next);
    if (address - start < range.size) return Allocation{start, range.size};
  }
  const auto after = allocations_.upper_bound(address);
  if (after == allocations_.begin()) return std::nullopt;
  const auto& [start, size] = *std::prev(after);
  return address - start < size ? std::optional(Allocation{start, size}) : std::nullopt;
}

Bytes DeviceAllocator::free_bytes() const {
  const Bytes unused = (page_count_ - pages_ever_used_) * kPage;
  return (parent_ != nullptr ? std::min(unused, parent_->free_bytes()) : unused) +
         recycled_pages_.size() * kPage;
}

std::string DeviceAllocator::describe(Address address) const {
  if (!PageTable::covers(address)) {
    return address < kMiB
               ? "the address is null, or near it"
               : "the address is not a device pointer; is it host memory that is not pinned?";
  }
  std::string nearest = "nothing is allocated";
  Bytes least = ~Bytes{0};
  const auto consider = [&](Address start, Bytes size, const char* state) {
    const bool inside = address - start < size;
    const Bytes distance = inside            ? 0
                           : address < start ? start - address
                                             : address - start - size + 1;
    if (distance >= least) return;
    least = distance;
    nearest = fmt::format("the address is {} bytes {} the nearest allocation, {} bytes at {:#x}{}",
                          inside            ? address - start
                          : address < start ? distance
                                            : distance - 1,
                          inside            ? "into"
                          : address < start ? "before"
                                            : "past the end of",
                          size, start, state);
  };
  for (const auto& [start, size] : allocations_) consider(start, size, "");
  for (const Allocation& freed : lately_freed_)
    consider(freed.address, freed.size, ", which has been freed");
  return nearest;
}

}  // namespace gputlm
