# What keeps the build short: precompiled headers, and outside the hot paths unity builds and less
# optimisation.

# Precompiles the standard headers that most sources include, and those in ARGN. Headers of the
# project are never precompiled, so editing one rebuilds only its own users.
function(gputlm_precompile_headers target)
  target_precompile_headers(${target} PRIVATE <algorithm> <array> <charconv> <chrono> <cmath> <deque>
    <filesystem> <fstream> <functional> <list> <map> <memory> <numeric> <optional> <set> <sstream>
    <string> <unordered_map> <variant> <vector> <fmt/core.h> ${ARGN})
endfunction()

# For code that does not run in each simulated cycle. Build types other than Release keep their own
# optimisation level, and so do the sanitizers.
function(gputlm_limit_optimization target)
  if(NOT GPUTLM_SANITIZE AND NOT GPUTLM_FUZZ)
    target_compile_options(${target} PRIVATE $<$<OR:$<CONFIG:Release>,$<CONFIG:>>:-O2>)
  endif()
endfunction()

# Compiles the sources of each directory of `target` as one translation unit, which instantiates each
# library template once. So names in anonymous namespaces must be unique within a directory.
# Instruction handlers and API entry points form units of their own, to keep a rebuild short.
# ARGN is an optional regular expression that limits this to some of the sources.
function(gputlm_enable_unity_build target)
  if(NOT GPUTLM_UNITY)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP
                        UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "${ARGN}.*\\.cpp$")
  foreach(source IN LISTS sources)
    cmake_path(IS_PREFIX PROJECT_BINARY_DIR ${source} is_generated)
    if(is_generated)
      continue()
    endif()
    cmake_path(GET source PARENT_PATH directory)
    cmake_path(GET directory FILENAME group)
    if(source MATCHES "(/lower_|/decode_|_api\\.cpp$)[^/]*$")
      string(APPEND group _handlers)
    endif()
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
