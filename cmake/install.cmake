# The program, and the package in which find_package(headroom) finds headroom::kernels.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

if(HEADROOM_PROGRAM)
  set_target_properties(headroom PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS headroom)
  if(TARGET headroom_inject)
    install(TARGETS headroom_inject LIBRARY DESTINATION ${CMAKE_INSTALL_BINDIR}/../lib/headroom)
  endif()
  # Side by side, as in the source, so that the links between them hold.
  install(DIRECTORY docs examples DESTINATION ${CMAKE_INSTALL_DATADIR}/headroom)
  install(FILES README.md DESTINATION ${CMAKE_INSTALL_DATADIR}/headroom)
endif()

set_target_properties(headroom_kernels PROPERTIES EXPORT_NAME kernels)
install(TARGETS headroom_kernels EXPORT headroom INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/headroom TYPE INCLUDE)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/headroom)
install(EXPORT headroom NAMESPACE headroom:: FILE headroom-targets.cmake
        DESTINATION ${package_folder})
configure_package_config_file(cmake/headroom-config.cmake.in package/headroom-config.cmake
                              INSTALL_DESTINATION ${package_folder} NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file(package/headroom-config-version.cmake
                                 COMPATIBILITY AnyNewerVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package_folder})
