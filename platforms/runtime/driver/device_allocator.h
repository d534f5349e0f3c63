#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "modules/command_processor/commands.h"
#include "modules/common/page_table.h"
#include "modules/common/range_allocator.h"

namespace gputlm {

/// Appends one page to `changes`, in the last command if the two are contiguous.
void append_page_mapping(std::vector<MapCommand>& changes, Address page, Address physical);

/// Hands out virtual addresses, and physical pages for them. The same calls give the same
/// addresses. Each call appends the page table changes that it needs to `changes`.
class DeviceAllocator {
 public:
  static constexpr Bytes kAlignment = PageTable::kGranuleBytes;
  struct Allocation {
    Address address;
    Bytes size;
  };

  /// Its virtual addresses are the `span` from `first` on. With a `parent` it is a pool: it takes
  /// up to `capacity` bytes of pages from the parent, and holds them until trim_pages.
  explicit DeviceAllocator(Bytes capacity, Address first = PageTable::kFirstAddress,
                           Bytes span = PageTable::kSpan, DeviceAllocator* parent = nullptr);

  /// `at` is where it must be, unless it is zero.
  std::optional<Address> allocate(Bytes size, std::vector<MapCommand>& changes, Address at = 0);
  /// `address` must be the start of an allocation.
  void free(Address address, std::vector<MapCommand>& changes);

  /// Virtual addresses with no pages, at `hint` if that is aligned and free. `size` and `alignment`
  /// are multiples of the page size.
  std::optional<Address> reserve_range(Bytes size, Bytes alignment, Address hint = 0);
  void release_range(Allocation range);

  /// For a pool: the pages that it holds, used or not.
  Bytes get_held_bytes() const { return pages_ever_used_ * PageTable::kPageBytes; }
  /// For a pool: returns unused pages to the parent, as long as `min_size` bytes stay held.
  void trim_pages(Bytes min_size);

  /// A physical page with no virtual address.
  std::optional<Address> take_page();
  void give_back_page(Address physical) { recycled_pages_.push_back(physical); }

  /// Whole pages of addresses, which `find` treats as an allocation, with no physical pages.
  std::optional<Address> allocate_remappable(Bytes size);
  /// Maps such a range to the first of `physical_pages`, or unmaps it if there are none.
  void remap(Address address, const std::vector<Address>& physical_pages,
             std::vector<MapCommand>& changes);
  /// It must be unmapped.
  void free_remappable(Address address);
  bool is_remappable(Address address) const { return remappable_ranges_.count(address) != 0; }

  /// The whole page table.
  std::vector<MapCommand> mappings() const;
  /// The allocation that holds `address`.
  std::optional<Allocation> find(Address address) const;
  const std::map<Address, Bytes>& allocations() const { return allocations_; }
  Bytes free_bytes() const;
  Bytes get_capacity() const { return page_count_ * PageTable::kPageBytes; }
  /// Where `address` lies in relation to the nearest allocation, live or lately freed.
  std::string describe(Address address) const;

 private:
  struct Page {
    Address physical;
    unsigned users;
  };

  struct RemappableRange {
    Address unaligned_address;
    Bytes size;
  };

  std::optional<Address> allocate_addresses(Bytes size, Address at);
  std::optional<Address> find_aligned_gap(Bytes size, Bytes alignment);
  void release_oldest_freed();

  DeviceAllocator* parent_;
  RangeAllocator addresses_;
  std::set<Address> range_guards_;  // The guard after each reserved range that has one.
  std::map<Address, Bytes> allocations_;
  std::deque<Allocation> lately_freed_;  // Only a pool reuses their addresses at once.
  std::map<Address, Page> pages_;
  std::map<Address, RemappableRange> remappable_ranges_;  // Also in allocations_ while mapped.
  Bytes page_count_;
  Bytes pages_ever_used_ = 0;
  std::vector<Address> recycled_pages_;
};

}  // namespace gputlm
