find_package(GTest REQUIRED)
include(GoogleTest)

# CUDA programs, built as users build theirs. Tests that need one skip if there is no compiler.
find_program(GPUTLM_NVCC nvcc)
set(program_directory ${CMAKE_CURRENT_BINARY_DIR}/cuda)
file(MAKE_DIRECTORY ${program_directory})
add_custom_target(cuda_programs ALL)
set(program_target cuda_programs)

function(cuda_program name source)
  if(NOT GPUTLM_NVCC)
    return()
  endif()
  add_custom_command(
    OUTPUT ${program_directory}/${name}
    COMMAND ${GPUTLM_NVCC} -O2 -I${PROJECT_SOURCE_DIR} ${source} ${ARGN}
            -o ${program_directory}/${name} -MMD -MF ${name}.d
    DEPENDS ${source} DEPFILE ${CMAKE_CURRENT_BINARY_DIR}/${name}.d)
  target_sources(${program_target} PRIVATE ${program_directory}/${name})
endfunction()

file(GLOB cuda_sources CONFIGURE_DEPENDS workloads/*.cu programs/*.cu probes/*.cu)
set(usual -arch=sm_80 -cudart shared)
# Other programs' PTX is assembled for sm_90 when they run.
set(for_hopper_too -gencode arch=compute_90,code=sm_90)
set(programs ${CMAKE_CURRENT_SOURCE_DIR}/programs)
set(calls_flags -Xptxas --suppress-stack-size-warning)
set(per_thread_streams_flags --default-stream per-thread)
set(faults_flags -lineinfo)
set(library_algorithms_flags ${for_hopper_too})
cuda_program(other_file.o ${programs}/separate/other_file.cu -arch=sm_80 ${for_hopper_too} -rdc=true -c)
set(separate_flags ${for_hopper_too} -rdc=true ${program_directory}/other_file.o)
set(hopper_forms_flags ${for_hopper_too})
set(mechanisms_flags -gencode arch=compute_90a,code=sm_90a -gencode arch=compute_80,code=sm_86
                     -gencode arch=compute_89,code=sm_89)
set(only_for_hopper clusters gemm_wgmma matrices semantics tensor_copies tensor_maps)
set(driver_api_flags -lcuda)
set(module_loading_flags -lcuda)
set(library_contracts_flags -std=c++17 -lcuda)
set(memory_contracts_flags -std=c++17 -lcuda)
set(mixed_isa_flags -Xptxas --suppress-stack-size-warning -gencode arch=compute_90,code=[sm_90,compute_90]
                    -gencode arch=compute_90a,code=[sm_90a,compute_90a])
set(nccl -I${PROJECT_BINARY_DIR}/include -L$<TARGET_FILE_DIR:gputlm_nccl_stub> -lnccl)
set(collectives_flags ${nccl})
set(communicators_flags ${nccl})
set(data_parallel_flags ${nccl})
set(links_flags ${nccl})
set(peers_flags -lcuda)
set(nvtx_ranges_flags -lcuda -ldl)
foreach(topic argument context graph graph_memory stream)
  set(${topic}_contracts_flags -std=c++17 -lcuda)
endforeach()
set(texture_objects_flags -Wno-deprecated-declarations)
add_dependencies(cuda_programs gputlm_nccl_stub)
# Those that draw need libraries that nothing else does, and their tests skip without them.
function(link_or_leave_out name)
  foreach(libraries IN LISTS ARGN)
    string(REPLACE "|" ";" names ${libraries})
    list(GET names 0 first)
    find_library(GPUTLM_${first} NAMES ${names})
    if(NOT GPUTLM_${first})
      message(STATUS "The program ${name} is left out, for want of the library ${first}")
      list(FILTER cuda_sources EXCLUDE REGEX "/${name}\\.cu$")
      file(REMOVE ${program_directory}/${name})
    endif()
    list(APPEND flags ${GPUTLM_${first}})
  endforeach()
  set(cuda_sources ${cuda_sources} PARENT_SCOPE)
  set(${name}_flags ${flags} PARENT_SCOPE)
endfunction()
link_or_leave_out(diffuse_shader stb)
link_or_leave_out(ray_trace stb tinyobjloader embree4|embree3)
link_or_leave_out(rays embree4|embree3)
# A program that includes `header`, one of NVIDIA's, and links the front libraries in ARGN. It is
# omitted without that header, and its tests skip.
function(link_math_libraries name header)
  cmake_path(GET header STEM stem)
  cmake_path(SET toolkit NORMALIZE "${GPUTLM_NVCC}/../..")
  find_path(GPUTLM_${stem}_DIRECTORY ${header} HINTS ${toolkit} ${PROJECT_SOURCE_DIR}/build/cuda-headers
            PATH_SUFFIXES include targets/x86_64-linux/include targets/sbsa-linux/include)
  if(NOT GPUTLM_${stem}_DIRECTORY)
    message(STATUS "The program ${name} is omitted, because ${header} was not found")
    list(FILTER cuda_sources EXCLUDE REGEX "/${name}\\.cu$")
    set(cuda_sources ${cuda_sources} PARENT_SCOPE)
    file(REMOVE ${program_directory}/${name})
    return()
  endif()
  # It has no kernels, so the host compiler's one pass suffices.
  set(flags -x c++ -std=c++17 -I${GPUTLM_${stem}_DIRECTORY}
            -Xlinker -rpath=$<TARGET_FILE_DIR:gputlm_math>)
  foreach(library IN LISTS ARGN ITEMS gputlm_math)
    list(APPEND flags -Xlinker $<TARGET_FILE:${library}>)
  endforeach()
  set(${name}_flags ${flags} PARENT_SCOPE)
endfunction()
foreach(name cublas_contracts cublas_random)
  link_math_libraries(${name} cublasLt.h gputlm_front_cublas_13 gputlm_front_cublasLt_13)
endforeach()
link_math_libraries(cudnn_calls cudnn.h gputlm_front_cudnn_9)
foreach(source IN LISTS cuda_sources)
  cmake_path(GET source STEM name)
  if(source MATCHES "/workloads/[^/]*$")
    list(APPEND ${name}_flags -gencode arch=compute_80,code=sm_86 -gencode arch=compute_80,code=sm_89
         ${for_hopper_too})
  endif()
  if(name IN_LIST only_for_hopper)
    cuda_program(${name} ${source} -gencode arch=compute_90a,code=[sm_90a,compute_90a] -cudart shared)
  else()
    cuda_program(${name} ${source} ${usual} ${${name}_flags})
  endif()
endforeach()
if(GPUTLM_NVCC)
  add_custom_command(OUTPUT ${program_directory}/separate APPEND DEPENDS ${program_directory}/other_file.o)
endif()
cuda_program(calls_debug ${programs}/calls.cu ${usual} ${calls_flags} -G)
cuda_program(mixed_isa_separate ${programs}/mixed_isa.cu ${usual} -rdc=true -maxrregcount=40
             -Xnvlink --suppress-stack-size-warning)
cuda_program(lane_waits_debug ${programs}/lane_waits.cu ${usual} ${for_hopper_too} -G)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/probes/cards ${program_directory}/cards SYMBOLIC)
set(empty ${programs}/empty.cu)
cuda_program(empty_static ${empty} -arch=sm_80)
cuda_program(libstatic_runtime.so ${programs}/libraries/static_runtime.cu -arch=sm_80 -shared -Xcompiler -fPIC)
cuda_program(empty_sm_90 ${empty} -arch=sm_90 -cudart shared)
cuda_program(empty_no_ptx ${empty} -gencode arch=compute_80,code=sm_80 -cudart shared)
cuda_program(empty_lz4 ${empty} -arch=sm_80 -cudart shared -Xfatbin -compress-all --compress-mode=speed)
cuda_program(empty_uncompressed ${empty} -arch=sm_80 -cudart shared --compress-mode=none)

# No test needs these, so they are built only by sampling/validate.py.
function(add_sampling_programs)
  set(program_target sampling_programs)
  add_custom_target(${program_target})
  foreach(name grids loops)
    cuda_program(sampling_${name} ${CMAKE_CURRENT_SOURCE_DIR}/sampling/${name}.cu ${usual} ${for_hopper_too} -std=c++17)
  endforeach()
endfunction()
add_sampling_programs()

include(studies/CMakeLists.txt)

# It forces each kernel template of our cuBLAS, so it links their objects, which the library hides.
add_executable(gemm_plans gemm/gemm_plans.cpp $<TARGET_OBJECTS:gputlm_math>)
target_link_libraries(gemm_plans PRIVATE gputlm_base gputlm_cuda)
gputlm_limit_optimization(gemm_plans)
add_executable(linear_layer gemm/linear_layer.cpp)
target_link_libraries(linear_layer PRIVATE gputlm_math gputlm_cuda)
set_target_properties(gemm_plans linear_layer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${program_directory})
add_dependencies(cuda_programs gemm_plans linear_layer)

add_library(lifetime_plugin MODULE plugins/lifetime.cpp)
target_link_libraries(lifetime_plugin PRIVATE gputlm)
target_compile_options(lifetime_plugin PRIVATE -O0)
set_source_files_properties(cli/process_test.cpp PROPERTIES COMPILE_DEFINITIONS
                            GPUTLM_LIFETIME_PLUGIN="$<TARGET_FILE:lifetime_plugin>")
if(demangler)
  set_source_files_properties(units/short_name_test.cpp PROPERTIES COMPILE_DEFINITIONS GPUTLM_HAS_LIBIBERTY)
endif()

file(GLOB test_sources CONFIGURE_DEPENDS support/*.cpp units/*.cpp isa/*.cpp system/*.cpp cli/*.cpp)
add_executable(gputlm_tests ${test_sources})
target_link_libraries(gputlm_tests PRIVATE gputlm gputlm_loader fmt::fmt GTest::gmock nlohmann_json::nlohmann_json)
target_link_libraries(gputlm_tests PRIVATE gputlm_cuda_archive)
# The benches are slow to compile and quick to run.
target_compile_options(gputlm_tests PRIVATE -O0)
gputlm_precompile_headers(gputlm_tests <tlm> <gmock/gmock.h> <nlohmann/json.hpp>)
target_compile_definitions(gputlm_tests PRIVATE
  SC_INCLUDE_DYNAMIC_PROCESSES
  GPUTLM_COMMAND="$<TARGET_FILE:gputlm_cli>"
  GPUTLM_FRONT_LIBRARY="$<TARGET_FILE:gputlm_cuda>"
  GPUTLM_CCWS_PLUGIN="$<TARGET_FILE:ccws>"
  GPUTLM_PLATFORM_PLUGIN="$<TARGET_FILE:own_platform>"
  GPUTLM_CACHE_DIRECTORY="${CMAKE_CURRENT_BINARY_DIR}/cache"
  GPUTLM_SOURCE_DIRECTORY="${PROJECT_SOURCE_DIR}"
  GPUTLM_PROGRAM_DIRECTORY="${program_directory}")
add_dependencies(gputlm_tests gputlm_cli cuda_programs ccws own_platform lifetime_plugin)

foreach(set_name launch_files programs)
  set(recorded ${CMAKE_CURRENT_BINARY_DIR}/golden/${set_name})
  add_test(NAME golden.${set_name} COMMAND sh -c [[
           rm -rf "$2" && "$0" "$1" "$2" && "$GPUTLM" compare --tolerance '*=0' "$3" "$2"]]
           ${PROJECT_SOURCE_DIR}/scripts/golden ${set_name} ${recorded}
           ${CMAKE_CURRENT_SOURCE_DIR}/golden/${set_name})
  set_tests_properties(golden.${set_name} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT
    "GPUTLM=$<TARGET_FILE:gputlm_cli>;GPUTLM_PROGRAMS=${program_directory};GPUTLM_NVCC=${GPUTLM_NVCC};GPUTLM_CACHE=${CMAKE_CURRENT_BINARY_DIR}/cache")
endforeach()

add_test(NAME lint.python COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/cli/lint_python_test)
set_tests_properties(lint.python PROPERTIES SKIP_RETURN_CODE 77)

# SystemC elaborates once in a process, so each test runs in its own.
gtest_discover_tests(gputlm_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 600)
