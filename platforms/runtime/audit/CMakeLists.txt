# The rtld-audit library; see audit.h.
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

# ../cuda/entry_points.cmake makes CMake run again when this file changes.
file(STRINGS ../cuda/symbols.txt lines REGEX "^[a-z_]")
string(REGEX MATCHALL "[A-Za-z0-9_]+" names "${lines}")
list(FILTER names INCLUDE REGEX "^(__)?cuda[A-Z]")
list(SORT names)
list(JOIN names "\",\n\"" names)
file(CONFIGURE OUTPUT runtime_functions.inc CONTENT "\"${names}\"\n")

gputlm_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
add_library(gputlm_audit MODULE ${sources})
target_include_directories(gputlm_audit PRIVATE ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR})
# It must need neither libstdc++ nor a sanitizer's runtime.
target_compile_options(gputlm_audit PRIVATE -fno-exceptions -fno-sanitize=all)
target_link_options(gputlm_audit PRIVATE -fno-sanitize=all LINKER:--as-needed LINKER:--no-undefined)
target_link_libraries(gputlm_audit PRIVATE ${CMAKE_DL_LIBS})
gputlm_limit_optimization(gputlm_audit)
gputlm_enable_unity_build(gputlm_audit)
set_target_properties(gputlm_audit PROPERTIES
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${runtime_directory})
add_dependencies(gputlm_cli gputlm_audit)
