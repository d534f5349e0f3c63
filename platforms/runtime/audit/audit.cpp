// The entry points that the dynamic linker calls; see rtld-audit(7).
#include <link.h>

#include <cstdint>

#include "platforms/runtime/audit/library_search.h"
#include "platforms/runtime/audit/static_runtime.h"

#pragma GCC visibility push(default)
extern "C" {

unsigned la_version(unsigned version) {
  if (!gputlm::audit::initialize_library_search()) return 0;
  return version < LAV_CURRENT ? version : LAV_CURRENT;
}

/// Called with the requested name, and then with each path that the search tries.
char* la_objsearch(const char* name, std::uintptr_t* /*cookie*/, unsigned /*flag*/) {
  return const_cast<char*>(gputlm::audit::select_library(name));
}

/// Called after an object has been mapped, and before any of its code runs.
unsigned la_objopen(link_map* map, Lmid_t lmid, std::uintptr_t* /*cookie*/) {
  gputlm::audit::redirect_static_runtime(*map, lmid);
  return 0;
}
}
#pragma GCC visibility pop
