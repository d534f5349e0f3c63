# libFuzzer targets for the readers of users' files. They need clang; see doc/testing.md.
# With any other compiler they are only compiled, so that they do not fall behind.
set(platforms ${PROJECT_SOURCE_DIR}/platforms)
set(cubin_needs ${platforms}/runtime/loader/cubin_file.cpp)
set(fat_binary_needs ${platforms}/runtime/cuda/fat_binary.cpp)
set(launch_file_needs ${platforms}/config/table_reader.cpp ${platforms}/config/toml_file.cpp)
foreach(stem array array_file array_format file_transaction npy_header read_plan)
  list(APPEND launch_file_needs ${platforms}/runtime/launch_file/${stem}.cpp)
endforeach()

foreach(name ptx cubin fat_binary launch_file trace)
  if(GPUTLM_FUZZ)
    add_executable(${name}_fuzzer ${name}_fuzzer.cpp ${${name}_needs})
    target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name}_fuzzer OBJECT ${name}_fuzzer.cpp)
  endif()
  target_link_libraries(${name}_fuzzer PRIVATE gputlm_base gputlm_isa gputlm_front_ends
                        tomlplusplus::tomlplusplus PkgConfig::Compression
                        PkgConfig::Elf)
endforeach()
