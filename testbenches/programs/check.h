// Checks for the test programs, which print PASS at the end if none has failed.
#pragma once

#include "testbenches/workloads/common.h"

#define CHECK(condition)                                               \
  do {                                                                 \
    if (!(condition)) {                                                \
      std::printf("FAIL %s:%d: %s\n", __FILE__, __LINE__, #condition); \
      std::exit(EXIT_FAILURE);                                         \
    }                                                                  \
  } while (0)
