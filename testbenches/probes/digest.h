#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

template <typename T>
uint32_t digest_of(const T* values, size_t count) {
  uint64_t digest = 0;
  for (size_t i = 0; i < count; ++i)
    digest = (digest ^ digest >> 29 ^ values[i]) * 0x9e3779b97f4a7c15;
  return digest >> 32;
}
