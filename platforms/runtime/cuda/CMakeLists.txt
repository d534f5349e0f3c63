set(CMAKE_CXX_VISIBILITY_PRESET hidden)

# libcuda.so.1 holds every entry point, so that a program can mix the runtime and the driver API.
# libcudart and libnccl are front libraries that load it.
set(directory ${PROJECT_BINARY_DIR}/${runtime_directory})

include(entry_points.cmake)
file(CONFIGURE OUTPUT exports.map
     CONTENT "{ global: cu*; __cuda*; nccl*; pnccl*; gputlm_*; InitializeInjectionNvtx2; sc_main; local: *; };\n")

file(READ ../nccl/kernel.ptx GPUTLM_NCCL_KERNEL)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ../nccl/kernel.ptx)
configure_file(../nccl/kernel_template.cpp.in kernel_template.cpp @ONLY)

file(GLOB sources CONFIGURE_DEPENDS *.cpp ../nccl/*.cpp)
add_library(gputlm_cuda SHARED ${sources} ${CMAKE_CURRENT_BINARY_DIR}/entry_points.cpp
            ${CMAKE_CURRENT_BINARY_DIR}/kernel_template.cpp)
target_link_libraries(gputlm_cuda PRIVATE gputlm gputlm_loader fmt::fmt
                      Boost::headers PkgConfig::Compression Threads::Threads ${CMAKE_DL_LIBS})
gputlm_limit_optimization(gputlm_cuda)
gputlm_precompile_headers(gputlm_cuda <mutex> <thread>)
gputlm_enable_unity_build(gputlm_cuda)
target_link_options(gputlm_cuda PRIVATE LINKER:--no-undefined LINKER:-Bsymbolic-functions
                    LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map)
set_target_properties(gputlm_cuda PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1 INSTALL_RPATH $ORIGIN/..
                      LIBRARY_OUTPUT_DIRECTORY ${directory})
gputlm_link_as_program_library(gputlm_cuda)

# The shared library hides its classes, so their unit tests link the same objects from an archive.
add_library(gputlm_cuda_archive STATIC EXCLUDE_FROM_ALL $<TARGET_OBJECTS:gputlm_cuda>)
target_link_libraries(gputlm_cuda_archive INTERFACE gputlm gputlm_loader PkgConfig::Compression)
set_target_properties(gputlm_cuda_archive PROPERTIES LINKER_LANGUAGE CXX)

foreach(version 12 13)
  gputlm_add_front_library(cudart ${version} gputlm_cuda ${CMAKE_CURRENT_BINARY_DIR}/cudart_${version}.cpp)
endforeach()
gputlm_add_front_library(nccl 2 gputlm_cuda front/nccl.cpp)

# For building a program where NVIDIA's NCCL is not installed.
configure_file(../nccl/include/nccl.h ${PROJECT_BINARY_DIR}/include/nccl.h COPYONLY)
file(STRINGS ../nccl/include/nccl.h declarations REGEX "^[a-z].* nccl[A-Za-z]+\\(")
string(REGEX MATCHALL "nccl[A-Za-z]+\\(" calls "${declarations}")
list(TRANSFORM calls REPLACE ".+" "GPUTLM_CUDA_API void \\0) {}\nGPUTLM_CUDA_API void p\\0) {}\n")
string(JOIN "" stubs ${calls})
file(CONFIGURE OUTPUT nccl_stub.cpp CONTENT "#include \"platforms/runtime/cuda/abi.h\"\n${stubs}")
add_library(gputlm_nccl_stub SHARED ${CMAKE_CURRENT_BINARY_DIR}/nccl_stub.cpp)
target_include_directories(gputlm_nccl_stub PRIVATE ${PROJECT_SOURCE_DIR})
target_link_options(gputlm_nccl_stub PRIVATE LINKER:-soname,libnccl.so.2)
set_target_properties(gputlm_nccl_stub PROPERTIES OUTPUT_NAME nccl NO_SONAME ON
                      LIBRARY_OUTPUT_DIRECTORY ${directory}/stubs)
add_dependencies(gputlm_cli gputlm_nccl_stub)
