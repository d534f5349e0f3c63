cmake_minimum_required(VERSION 3.22)
project(gputlm VERSION 0.1.0 LANGUAGES CXX)

option(GPUTLM_TOOLS "Build the command and the CUDA libraries, which need Boost, libelf, xxHash, zstd and lz4"
       ${PROJECT_IS_TOP_LEVEL})
option(GPUTLM_TESTS "Build the tests, which need GoogleTest" OFF)
option(GPUTLM_FUZZ "Build the fuzzers, and everything with sanitizers; needs clang" OFF)
set(GPUTLM_SANITIZE OFF CACHE STRING
    "ON for AddressSanitizer and UndefinedBehaviorSanitizer, or thread for ThreadSanitizer; needs GCC")
option(GPUTLM_UNITY "Compile each directory of the front ends, runtime and tools as one unit" ON)
option(GPUTLM_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
elseif(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  add_compile_options(-O3)  # The type is the parent's to choose, but unoptimised is many times slower.
endif()

include(platforms/package/systemc.cmake)
include(platforms/package/standard.cmake)
if(NOT CMAKE_CXX_STANDARD OR CMAKE_CXX_STANDARD LESS gputlm_standard)
  set(CMAKE_CXX_STANDARD ${gputlm_standard})
endif()
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET default)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)
find_path(GPUTLM_HIGHWAY_INCLUDE hwy/highway.h REQUIRED)

# Contracting a multiply and an add would make results depend on the host.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off
                    -fno-semantic-interposition $<$<BOOL:${GPUTLM_WERROR}>:-Werror>)

if(GPUTLM_FUZZ)
  add_compile_options(-O1 -g1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
elseif(GPUTLM_SANITIZE)
  if(GPUTLM_SANITIZE STREQUAL "thread")
    set(sanitizers thread)
    set(sanitizer_library libtsan.so)
  elseif(GPUTLM_SANITIZE MATCHES "^([Oo][Nn]|[Tt][Rr][Uu][Ee]|[Yy]([Ee][Ss])?|1)$")
    set(sanitizers address,undefined)
    set(sanitizer_library libasan.so)
  else()
    message(FATAL_ERROR "GPUTLM_SANITIZE is '${GPUTLM_SANITIZE}'; expected ON, OFF or thread")
  endif()
  add_compile_options(-O1 -g1 -fsanitize=${sanitizers} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${sanitizers})
  # A CUDA program is not instrumented, so it must preload the runtime that our libraries need.
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${sanitizer_library}
                  OUTPUT_VARIABLE sanitizer_runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
  set_source_files_properties(platforms/tools/cli/run_program.cpp PROPERTIES
                              COMPILE_DEFINITIONS GPUTLM_SANITIZER_RUNTIME="${sanitizer_runtime}")
endif()

include(platforms/package/compile_time.cmake)

# Every source file in the given directories.
function(gputlm_sources result)
  list(TRANSFORM ARGN APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

add_library(gputlm_base INTERFACE)
target_include_directories(gputlm_base INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(gputlm_base INTERFACE fmt::fmt)
add_library(gputlm_systemc_headers INTERFACE)
target_link_libraries(gputlm_systemc_headers INTERFACE gputlm::systemc)
if(GPUTLM_SC_CPLUSPLUS)
  target_compile_definitions(gputlm_systemc_headers INTERFACE SC_CPLUSPLUS=${GPUTLM_SC_CPLUSPLUS})
endif()

# Instruction semantics, free of SystemC.
gputlm_sources(sources modules/isa/execution modules/isa/graphics modules/isa/ir modules/isa/matrix
               modules/isa/memory modules/isa/semantics modules/isa/state modules/isa/target)
add_library(gputlm_isa OBJECT ${sources})
target_link_libraries(gputlm_isa PRIVATE gputlm_base)
target_include_directories(gputlm_isa SYSTEM PRIVATE ${GPUTLM_HIGHWAY_INCLUDE})
# These let the lane loops vectorise, and change no result.
target_compile_options(gputlm_isa PRIVATE -fno-math-errno -fno-trapping-math)
# AVX-512, AVX2 and the baseline are worth their compile time; the steps between them are not.
target_compile_definitions(gputlm_isa PRIVATE
                           "HWY_DISABLED_TARGETS=~(HWY_AVX3|HWY_AVX2|HWY_EMU128|HWY_SCALAR)")
gputlm_precompile_headers(gputlm_isa)

# The front ends, and what all modules share. They too are free of SystemC.
gputlm_sources(sources modules/common modules/common/cache modules/common/os modules/isa/passes
               modules/isa/ptx modules/isa/sass modules/isa/trace)
add_library(gputlm_front_ends OBJECT ${sources})
target_link_libraries(gputlm_front_ends PRIVATE gputlm_base)
gputlm_limit_optimization(gputlm_front_ends)
gputlm_precompile_headers(gputlm_front_ends)
gputlm_enable_unity_build(gputlm_front_ends)

# Optional. Without it, symbols of more than 1024 characters, such as CUTLASS's, stay mangled.
find_library(GPUTLM_IBERTY NAMES iberty_pic iberty)
find_path(GPUTLM_IBERTY_INCLUDE libiberty/demangle.h)
set(demangler "")
if(GPUTLM_IBERTY AND GPUTLM_IBERTY_INCLUDE)
  set(demangler ${GPUTLM_IBERTY})
  set_source_files_properties(modules/common/text.cpp PROPERTIES COMPILE_DEFINITIONS GPUTLM_HAS_LIBIBERTY)
  target_include_directories(gputlm_front_ends SYSTEM PRIVATE ${GPUTLM_IBERTY_INCLUDE})
  target_link_libraries(gputlm_front_ends INTERFACE ${demangler} Threads::Threads)
endif()

# The hardware units and what connects them.
gputlm_sources(sources interconnect interconnect/kernel interconnect/link interconnect/noc
               interconnect/tlm interconnect/verification modules/command_processor
               modules/copy_engine modules/dram modules/host modules/l1 modules/l2 modules/mmu
               modules/rt_core modules/sampling modules/sm modules/tensor_core modules/texture_unit
               modules/tma modules/warp_scheduler)
add_library(gputlm_units OBJECT ${sources})
target_link_libraries(gputlm_units PRIVATE gputlm_base gputlm_systemc_headers)
# Messages are written a field at a time, and reading two at once would wait for both writes.
target_compile_options(gputlm_units PRIVATE -fno-tree-slp-vectorize)
# Generic tuning clears and copies each message with a `rep` instruction, which is slow to start.
# This changes only the tuning, and not the instruction set.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_options(gputlm_units PRIVATE -mtune=skylake)
endif()
gputlm_precompile_headers(gputlm_units <tlm>)
gputlm_enable_unity_build(gputlm_units /modules/sampling/)

# The presets are compiled in, so the program works wherever it is copied.
file(GLOB preset_files CONFIGURE_DEPENDS platforms/presets/*.toml)
list(TRANSFORM preset_files REPLACE "\\.toml$" "")
list(SORT preset_files)
foreach(preset IN LISTS preset_files)
  cmake_path(GET preset FILENAME name)
  file(READ ${preset}.toml text)
  string(APPEND GPUTLM_PRESETS "{\"${name}\", R\"toml(${text})toml\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${preset}.toml)
endforeach()
configure_file(platforms/config/presets.cpp.in presets.cpp @ONLY)

# The model is one shared library, so that a program and its plugins have one registry of policies.
gputlm_sources(sources platforms/config platforms/driver platforms/gpu platforms/system
               platforms/runtime/driver platforms/runtime/launch_file platforms/runtime/session
               platforms/tools/json platforms/tools/report)
add_library(gputlm SHARED ${sources} ${PROJECT_BINARY_DIR}/presets.cpp $<TARGET_OBJECTS:gputlm_isa>
            $<TARGET_OBJECTS:gputlm_front_ends> $<TARGET_OBJECTS:gputlm_units>)
gputlm_limit_optimization(gputlm)
gputlm_precompile_headers(gputlm <tlm>)
gputlm_enable_unity_build(gputlm)
add_library(gputlm::gputlm ALIAS gputlm)
target_include_directories(gputlm PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>
                           $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/platforms/include>
                           $<INSTALL_INTERFACE:include/gputlm>)
target_compile_features(gputlm PUBLIC cxx_std_${gputlm_standard})
if(GPUTLM_SC_CPLUSPLUS)
  target_compile_definitions(gputlm PUBLIC SC_CPLUSPLUS=${GPUTLM_SC_CPLUSPLUS})
endif()
target_link_libraries(gputlm PRIVATE fmt::fmt tomlplusplus::tomlplusplus nlohmann_json::nlohmann_json
                      Threads::Threads ${demangler} ${CMAKE_DL_LIBS})
target_link_options(gputlm PRIVATE LINKER:-Bsymbolic-functions LINKER:--exclude-libs,libiberty.a)
set_target_properties(gputlm PROPERTIES LIBRARY_OUTPUT_DIRECTORY lib VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
if(gputlm_systemc_type STREQUAL STATIC_LIBRARY)
  # The one kernel must then be the application's.
  target_link_libraries(gputlm INTERFACE gputlm::systemc)
  target_include_directories(gputlm SYSTEM PRIVATE $<TARGET_PROPERTY:gputlm::systemc,INTERFACE_INCLUDE_DIRECTORIES>)
  if(GPUTLM_TOOLS)
    message(FATAL_ERROR "CUDA programs need a shared SystemC. For only the library, set -DGPUTLM_TOOLS=OFF.")
  endif()
else()
  target_link_libraries(gputlm PUBLIC gputlm::systemc)
endif()

if(GPUTLM_TOOLS)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(Compression REQUIRED IMPORTED_TARGET libzstd liblz4)
  pkg_check_modules(Elf REQUIRED IMPORTED_TARGET libelf)
  pkg_check_modules(Hash REQUIRED IMPORTED_TARGET libxxhash)
  find_package(Boost REQUIRED CONFIG COMPONENTS iostreams program_options)
  set(runtime_directory lib/gputlm)

  # Reading cubins, and choosing between them and PTX.
  gputlm_sources(sources platforms/runtime/loader)
  add_library(gputlm_loader STATIC ${sources})
  target_link_libraries(gputlm_loader PRIVATE gputlm fmt::fmt PkgConfig::Elf PkgConfig::Hash
                        PkgConfig::Compression tomlplusplus::tomlplusplus ${CMAKE_DL_LIBS})
  gputlm_limit_optimization(gputlm_loader)
  gputlm_enable_unity_build(gputlm_loader)

  foreach(asset style.css charts.js report.js sweep.js)
    cmake_path(GET asset STEM name)
    file(READ platforms/tools/report/pages/${asset} GPUTLM_${name})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS platforms/tools/report/pages/${asset})
  endforeach()
  configure_file(platforms/tools/report/pages/assets.cpp.in assets.cpp @ONLY)

  gputlm_sources(sources platforms/tools/cli platforms/tools/cli/process platforms/tools/compare
                 platforms/tools/report/pages platforms/tools/sweep platforms/runtime/trace_replay)
  add_executable(gputlm_cli ${sources} ${PROJECT_BINARY_DIR}/assets.cpp)
  add_executable(gputlm::cli ALIAS gputlm_cli)
  target_link_libraries(gputlm_cli PRIVATE gputlm gputlm_loader fmt::fmt Boost::iostreams
                        Boost::program_options PkgConfig::Elf
                        PkgConfig::Hash tomlplusplus::tomlplusplus nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
  gputlm_limit_optimization(gputlm_cli)
  gputlm_precompile_headers(gputlm_cli)
  gputlm_enable_unity_build(gputlm_cli)
  target_compile_definitions(gputlm_cli PRIVATE GPUTLM_VERSION="${PROJECT_VERSION}"
                             GPUTLM_RUNTIME_FROM_BIN="../${runtime_directory}")
  set_target_properties(gputlm_cli PROPERTIES OUTPUT_NAME gputlm EXPORT_NAME cli
                        RUNTIME_OUTPUT_DIRECTORY bin INSTALL_RPATH $ORIGIN/../lib)
  add_library(gputlm_exit_hook MODULE platforms/runtime/session/exit_hook/exit_hook.cpp)
  target_include_directories(gputlm_exit_hook PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(gputlm_exit_hook PRIVATE ${CMAKE_DL_LIBS})
  # It runs before the sanitizers have been initialised.
  target_compile_options(gputlm_exit_hook PRIVATE $<$<BOOL:${GPUTLM_SANITIZE}>:-fno-sanitize=all>)
  set_target_properties(gputlm_exit_hook PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${runtime_directory})
  add_dependencies(gputlm_cli gputlm_exit_hook)
  include(platforms/package/front_library.cmake)
  add_subdirectory(platforms/runtime/audit)
  add_subdirectory(platforms/runtime/cuda)
  add_subdirectory(platforms/runtime/kernels)
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(platforms/package/install.cmake)
endif()
if(GPUTLM_TESTS OR GPUTLM_FUZZ)
  add_subdirectory(testbenches/fuzz)
endif()
if(GPUTLM_TESTS)
  enable_testing()
  add_subdirectory(platforms/examples examples)
  add_subdirectory(testbenches)
endif()
