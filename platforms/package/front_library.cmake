# For a library that a CUDA program loads, possibly with dlopen. It stays loaded, as the simulation
# ends at exit. DT_RPATH, unlike DT_RUNPATH, lets the program's own DT_RPATH supply libstdc++ and other
# dependencies, since the program may later need newer versions of them than the system has.
function(gputlm_link_as_program_library target)
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags LINKER:-z,nodelete)
endfunction()

# Adds lib${name}.so.${version}, which replaces NVIDIA's library of that name. Apart from what `source`
# defines, its symbols are those of the library `implementation`, which it loads.
function(gputlm_add_front_library name version implementation source)
  set(target gputlm_front_${name}_${version})
  add_library(${target} SHARED ${source})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${target} PRIVATE ${implementation})
  target_link_options(${target} PRIVATE LINKER:--no-as-needed)
  gputlm_link_as_program_library(${target})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SUFFIX .so.${version} INSTALL_RPATH $ORIGIN
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${runtime_directory})
  # Programs ask for a symbol version that is named after the library.
  file(CONFIGURE OUTPUT ${target}.map CONTENT "lib${name}.so.${version} { global: cu*; local: *; };\n")
  target_link_options(${target} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/${target}.map)
  add_dependencies(gputlm_cli ${target})
  set_property(GLOBAL APPEND PROPERTY gputlm_front_libraries ${target})
endfunction()
