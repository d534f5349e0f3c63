# cuBLAS, cuBLASLt and cuDNN. One library holds their entry points and the kernel generators that
# they share. It calls libcuda and libcudart as any program does.
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

set(stubs "")
foreach(library cublas cudnn)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ../${library}/symbols.txt)
  file(STRINGS ../${library}/symbols.txt lines REGEX "^cu")
  string(REGEX MATCHALL "[A-Za-z0-9_]+" symbols "${lines}")
  list(TRANSFORM symbols REPLACE ".+" "UNSUPPORTED(${library}, \\0)\n")
  string(APPEND stubs ${symbols})
endforeach()
configure_file(unsupported_calls.cpp.in unsupported_calls.cpp @ONLY)
file(CONFIGURE OUTPUT exports.map CONTENT "{ global: cublas*; cudnn*; local: *; };\n")

gputlm_sources(sources ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/platforms/runtime/gemm
               ${PROJECT_SOURCE_DIR}/platforms/runtime/cublas ${PROJECT_SOURCE_DIR}/platforms/runtime/cudnn)
add_library(gputlm_math SHARED ${sources} ${CMAKE_CURRENT_BINARY_DIR}/unsupported_calls.cpp)
target_link_libraries(gputlm_math PRIVATE gputlm_base gputlm_cuda Boost::headers Threads::Threads)
# Its time goes into the kernels that it launches, so it is optimised for compile time.
target_compile_options(gputlm_math PRIVATE $<$<OR:$<CONFIG:Release>,$<CONFIG:>>:-O1>)
gputlm_precompile_headers(gputlm_math <mutex>)
gputlm_enable_unity_build(gputlm_math)
target_link_options(gputlm_math PRIVATE LINKER:--no-undefined LINKER:-Bsymbolic-functions
                    LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map)
set_target_properties(gputlm_math PROPERTIES INSTALL_RPATH $ORIGIN
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${runtime_directory})

set(cublas_versions 120902 130100)
set(runtime_versions 12090 13000)
foreach(version runtime_version IN ZIP_LISTS cublas_versions runtime_versions)
  math(EXPR major "${version} / 10000")
  foreach(library cublas cublasLt)
    string(COMPARE EQUAL ${library} cublasLt IS_CUBLAS_LT)
    set(source ${CMAKE_CURRENT_BINARY_DIR}/${library}_${major}.cpp)
    configure_file(../cublas/front/version.cpp.in ${source} @ONLY)
    gputlm_add_front_library(${library} ${major} gputlm_math ${source})
  endforeach()
endforeach()

file(CONFIGURE OUTPUT empty.cpp CONTENT "")
gputlm_add_front_library(cudnn 9 gputlm_math ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
