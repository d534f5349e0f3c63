#pragma once

#include <map>
#include <optional>
#include <vector>

#include "modules/common/range_allocator.h"

namespace gputlm {

class Host;

/// The host memory that holds managed bytes, and a way to tell which of it the program has touched.
///
/// Each arena is mapped twice: for the program, and for the model. Dropping the program's page
/// table entries loses no data, and any access of its own, or a system call's, brings them back,
/// which /proc/self/pagemap shows. Protecting the pages instead would make read and write fail on
/// them. Addresses here are those of the bus.
class ManagedArenas {
 public:
  ManagedArenas(Host& host, Bytes page);
  ManagedArenas(const ManagedArenas&) = delete;
  ManagedArenas& operator=(const ManagedArenas&) = delete;
  ~ManagedArenas();

  /// Whole pages, which read as zero.
  std::optional<Address> allocate(Bytes size);
  void free(Address address, Bytes size);
  Byte* pointer_of(Address address) const;

  /// From now on, none of these pages has been touched.
  void watch(Address address, Bytes size) const;
  /// For each page of a range in one arena; nothing if the operating system does not tell.
  std::optional<std::vector<bool>> touched(Address address, Bytes size) const;
  /// False only if nothing can have been touched since the last call. It is cheap.
  bool may_be_touched();

 private:
  struct Arena {
    Byte* program_view;
    Byte* model_view;
    Bytes size;
  };

  bool add_arena(Bytes size);

  Host& host_;
  Bytes page_;
  std::map<Address, Arena> arenas_;
  RangeAllocator free_;
  long page_faults_ = 0;
};

}  // namespace gputlm
