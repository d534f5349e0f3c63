#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "modules/common/bus_map.h"

namespace gputlm {

/// Maps a GPU's virtual addresses to physical ones, and knows which bytes are allocated.
/// What translation takes in time is the affair of Tlbs.
class PageTable {
 public:
  static constexpr Bytes kPageBytes = 2 * kMiB;
  /// Allocations start on these boundaries.
  static constexpr Bytes kGranuleBytes = 512;
  /// Device pointers lie where Linux puts no host memory, so a pointer tells which kind it is.
  static constexpr Address kFirstAddress = Address{0x2000} << 32;
  static constexpr Bytes kSpan = Bytes{1} << 45;
  /// The GPUs of a system share the span, in regions of this size.
  static constexpr Bytes kRegionBytes = kSpan / bus::kMaxGpus;
  /// Physical addresses from here on are this much more than addresses on the bus.
  static constexpr Address kBusAperture = Address{1} << 56;
  static constexpr Address kUnmapped = ~Address{0};

  /// Which accesses to a mapped page fault when they are outside every allocation. Hardware
  /// lets them all pass, and many programs read a little too far and come to no harm.
  enum class Checking { kWrites, kAll, kNone };

  struct Translation {
    Address physical;
    Bytes allowed;  // How many bytes from the start of the granule may be accessed.
  };

  explicit PageTable(Checking checking = Checking::kNone) : checking_(checking) {}

  /// The part of the span in which each of so many GPUs allocates.
  static constexpr Bytes span_of_one(unsigned gpus) { return bus::kMaxGpus / gpus * kRegionBytes; }
  static bool covers(Address address) { return address - kFirstAddress < kSpan; }

  /// `physical_page` may be kUnmapped. `page` must be covered, and none of it is allocated yet.
  void map(Address page, Address physical_page);
  /// Marks a range of mapped pages that starts a granule. Freed bytes cannot even be read.
  void set_allocated(Address address, Bytes size, bool allocated);
  void clear() { *this = PageTable(checking_); }
  /// Host memory, in whole granules. A `bus_address` of kUnmapped removes it.
  void map_host(Address address, Bytes size, Address bus_address);

  Translation translate(Address address, bool writes) const {
    if (!covers(address)) return translate_host(address);
    const std::vector<Page>& pages = regions_[region_of(address)];
    if (index_of(address) >= pages.size()) return {kUnmapped, 0};
    const Page& page = pages[index_of(address)];
    const Extent extent =
        page.granules.empty() ? page.uniform : page.granules[address % kPageBytes / kGranuleBytes];
    if (page.physical == kUnmapped) return {kUnmapped, 0};
    const bool lenient = checking_ == Checking::kNone ||
                         (checking_ == Checking::kWrites && !writes && extent != kFreed);
    return {page.physical + address % kPageBytes, lenient            ? kGranuleBytes
                                                  : extent == kFreed ? 0
                                                                     : extent};
  }

 private:
  /// A granule's allocated bytes, or kFreed.
  using Extent = std::uint16_t;
  static constexpr Extent kFreed = 0xffff;
  struct Page {
    Address physical = kUnmapped;
    Extent uniform = 0;
    std::vector<Extent> granules;  // Empty while all are the same.
  };
  struct HostRange {
    Bytes size;
    Address bus_address;
  };
  static std::size_t region_of(Address address) { return (address - kFirstAddress) / kRegionBytes; }
  static std::size_t index_of(Address address) { return address % kRegionBytes / kPageBytes; }
  Translation translate_host(Address address) const;

  Checking checking_;
  std::array<std::vector<Page>, bus::kMaxGpus> regions_;
  std::map<Address, HostRange> host_ranges_;
};

}  // namespace gputlm
