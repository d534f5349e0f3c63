#include "platforms/runtime/driver/managed_arenas.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "modules/host/host.h"

namespace gputlm {
namespace {

constexpr Bytes kLeastArena = 64 * kMiB;
constexpr Bytes kLargestArena = 16 * kKiB * kGiB;
constexpr std::uint64_t kPresentOrSwapped = bit(63) | bit(62);

}  // namespace

ManagedArenas::ManagedArenas(Host& host, Bytes page) : host_(host), page_(page) {}

ManagedArenas::~ManagedArenas() {
  for (const auto& [address, arena] : arenas_) {
    munmap(arena.program_view, arena.size);
    munmap(arena.model_view, arena.size);
  }
}

bool ManagedArenas::add_arena(Bytes size) {
  size += page_;  // To align it: the kernel maps the neighbours of a touched page, within 64 KiB.
  void* program = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (program == MAP_FAILED) return false;
  void* model = mremap(program, 0, size, MREMAP_MAYMOVE);
  if (model == MAP_FAILED) {
    munmap(program, size);
    return false;
  }
  madvise(program, size, MADV_NOHUGEPAGE);
  const Bytes skipped = -reinterpret_cast<std::uintptr_t>(program) % page_;
  const Arena arena{static_cast<Byte*>(program) + skipped, static_cast<Byte*>(model) + skipped,
                    size - page_};
  const Address address = host_.map(arena.model_view, arena.size, false, page_);
  arenas_[address] = arena;
  free_.add_range(address, arena.size);
  return true;
}

std::optional<Address> ManagedArenas::allocate(Bytes size) {
  if (size > kLargestArena) return std::nullopt;
  const std::optional<Address> address = free_.allocate(size, page_);
  if (address || !add_arena(std::max(round_up(size, page_), kLeastArena))) return address;
  return free_.allocate(size, page_);
}

void ManagedArenas::free(Address address, Bytes size) {
  madvise(pointer_of(address), round_up(size, page_), MADV_REMOVE);
  free_.free(address);
}

Byte* ManagedArenas::pointer_of(Address address) const {
  const auto& [start, arena] = *std::prev(arenas_.upper_bound(address));
  return arena.program_view + (address - start);
}

void ManagedArenas::watch(Address address, Bytes size) const {
  madvise(pointer_of(address), size, MADV_DONTNEED);
}

std::optional<std::vector<bool>> ManagedArenas::touched(Address address, Bytes size) const {
  const Bytes host_page = getpagesize();
  std::vector<std::uint64_t> entries(size / host_page);
  const auto length = static_cast<ssize_t>(entries.size() * sizeof(entries[0]));
  const Bytes first = reinterpret_cast<std::uintptr_t>(pointer_of(address)) / host_page;
  // No descriptor is kept, since the program may close it and reuse its number.
  const int page_map = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
  if (page_map < 0) return std::nullopt;
  const ssize_t read_length =
      pread(page_map, entries.data(), length, static_cast<off_t>(first * sizeof(entries[0])));
  close(page_map);
  if (read_length != length) return std::nullopt;
  std::vector<bool> pages(size / page_);
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if ((entries[i] & kPresentOrSwapped) != 0) pages[i * host_page / page_] = true;
  }
  return pages;
}

bool ManagedArenas::may_be_touched() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const long faults = usage.ru_minflt + usage.ru_majflt;
  return std::exchange(page_faults_, faults) != faults;
}

}  // namespace gputlm
