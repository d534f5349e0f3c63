// Loads, stores and conversions of elements in a kernel that is being generated.
#pragma once

#include "platforms/runtime/kernels/data_type.h"
#include "platforms/runtime/kernels/ptx_value.h"

namespace gputlm::kernels {

/// A byte address: `base` + `offset`. A 64-bit base is global, and a 32-bit base is shared.
struct Address {
  Value base;
  std::int64_t offset = 0;
};
/// "[base+offset]"
std::string format_address(const Address& address);

/// The register type of the arithmetic type of `type`.
Type get_register_type(DataType type);

// An access is 1, 2, 4, 8 or 16 bytes, and is aligned to its size. Its data is a list of 32-bit
// words; an access of 1 or 2 bytes uses the low bits of one word. A load gives zeros in a thread
// whose `guard` is false.

Values load_words(const Address& address, int size, const Value& guard = true);
void store_words(const Address& address, int size, const Values& words, const Value& guard = true);

/// The first `count` elements of `words`, converted to the arithmetic type.
Values unpack_elements(DataType type, const Values& words, int count);
/// Rounds each value to nearest even. fp8 and s8 saturate.
Values pack_elements(DataType type, const Values& values);

/// Consecutive elements, in accesses of at most 16 bytes. `count` is a power of two.
Values load_elements(DataType type, const Address& address, int count, const Value& guard = true);
void store_elements(DataType type, const Address& address, const Values& values,
                    const Value& guard = true);

inline Value load_element(DataType type, const Address& address, const Value& guard = true) {
  return load_elements(type, address, 1, guard)[0];
}
inline void store_element(DataType type, const Address& address, const Value& value,
                          const Value& guard = true) {
  store_elements(type, address, {value}, guard);
}

/// Loads a pointer or a 64-bit integer.
Value load_int64(const Address& address);

}  // namespace gputlm::kernels
