#pragma once

#include "modules/common/types.h"

namespace gputlm {

inline constexpr Bytes kHostLineBytes = 64;

/// Starts loading bytes into the host's cache.
[[gnu::always_inline]] inline void preload(const void* first, Bytes size = 1) {
  for (Bytes offset = 0; offset < size; offset += kHostLineBytes)
    __builtin_prefetch(static_cast<const char*>(first) + offset);
  asm volatile("");  // Or GCC drops calls to a function that does nothing else.
}

/// The same for every line from `first` up to `end`, which need not be aligned.
[[gnu::always_inline]] inline void preload_range(const void* first, const void* end) {
  const auto* const bytes = static_cast<const char*>(first);
  const Bytes offset = reinterpret_cast<std::uintptr_t>(first) % kHostLineBytes;
  preload(bytes - offset, static_cast<const char*>(end) - bytes + offset);
}

/// Loads every line from `first` up to `end`, which must be readable. Use it for more than a few
/// dozen lines at once: the host overlaps these loads, whereas it would drop most such prefetches.
inline void load_range(const void* first, const void* end) {
  const auto* const last = static_cast<const volatile char*>(end) - 1;
  for (const auto* byte = static_cast<const volatile char*>(first); byte < last;
       byte += kHostLineBytes)
    (void)*byte;
  (void)*last;
}

}  // namespace gputlm
