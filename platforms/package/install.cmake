# What `cmake --install` and `cpack` deliver. Every path in it is relative, so the prefix can move.
include(CMakePackageConfigHelpers)

set(package_directory lib/cmake/gputlm)
install(TARGETS gputlm EXPORT gputlm LIBRARY DESTINATION lib)
install(CODE "set(gputlm_source_directory [[${PROJECT_SOURCE_DIR}]])")
install(SCRIPT platforms/package/install_headers.cmake)
install(DIRECTORY doc/ DESTINATION share/doc/gputlm/doc)
install(FILES README.md CHANGELOG.md LICENSE DESTINATION share/doc/gputlm)
install(DIRECTORY platforms/examples platforms/presets DESTINATION share/doc/gputlm/platforms)

if(GPUTLM_TOOLS)
  install(TARGETS gputlm_cli EXPORT gputlm RUNTIME DESTINATION bin)
  install(TARGETS gputlm_cuda gputlm_front_cudart_12 gputlm_front_cudart_13 gputlm_front_cuda gputlm_front_nccl
          LIBRARY DESTINATION ${runtime_directory})
  install(TARGETS gputlm_exit_hook LIBRARY DESTINATION ${runtime_directory})
  install(TARGETS gputlm_nccl_stub LIBRARY DESTINATION ${runtime_directory}/stubs)
  install(FILES platforms/runtime/nccl/include/nccl.h DESTINATION include/gputlm/nccl)
endif()

install(EXPORT gputlm NAMESPACE gputlm:: FILE gputlm-targets.cmake DESTINATION ${package_directory})
configure_file(platforms/package/gputlm-config.cmake.in gputlm-config.cmake @ONLY)
write_basic_package_version_file(gputlm-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/gputlm-config.cmake ${PROJECT_BINARY_DIR}/gputlm-config-version.cmake
              platforms/package/systemc.cmake DESTINATION ${package_directory})

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The gputlm developers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "A SystemC TLM-2.0 model of a GPU that runs CUDA programs")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION electronics)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libsystemc-dev (>= 2.3.4)")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_STRIP_FILES ON)
include(CPack)
