# A .deb, which depends on the system's libraries, and a tarball, which carries them.

# The notices of what is compiled in or carried, as Debian and Ubuntu keep them.
function(headroom_install_notices component)
  foreach(package IN LISTS ARGN)
    install(FILES /usr/share/doc/${package}/copyright OPTIONAL RENAME ${package}
            DESTINATION ${CMAKE_INSTALL_DATADIR}/headroom/licenses COMPONENT ${component}
            EXCLUDE_FROM_ALL)
  endforeach()
endfunction()

headroom_install_notices(notices
  libcli11-dev libfmt-dev libhwy-dev libjs-chart.js nlohmann-json3-dev)

# They stay shared libraries: Debian has no others of fmt and Highway, and libcsv's LGPL asks that a
# user can replace it. The C and C++ runtimes are on every machine.
install(TARGETS headroom RUNTIME_DEPENDENCY_SET carried COMPONENT carried EXCLUDE_FROM_ALL)
install(RUNTIME_DEPENDENCY_SET carried
        PRE_INCLUDE_REGEXES "^lib(csv|fmt|gomp|hwy)\\." PRE_EXCLUDE_REGEXES "."
        LIBRARY DESTINATION ${private_folder} COMPONENT carried EXCLUDE_FROM_ALL)
headroom_install_notices(carried libcsv-dev libgomp1)
install(FILES /usr/share/common-licenses/Apache-2.0 /usr/share/common-licenses/GPL-3
              /usr/share/common-licenses/LGPL-2.1 cmake/carried-libraries.txt
        OPTIONAL DESTINATION ${CMAKE_INSTALL_DATADIR}/headroom/licenses COMPONENT carried
        EXCLUDE_FROM_ALL)

set(flavour cpu)
if(HEADROOM_CUDA)
  set(flavour cuda${CUDAToolkit_VERSION_MAJOR})
endif()
set(CPACK_GENERATOR DEB TGZ)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME headroom-${PROJECT_VERSION}-${flavour}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The Headroom developers")
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/package-contents.cmake)
set(CPACK_HEADROOM_BUILD ${PROJECT_BINARY_DIR})
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Measures a GPU or CPU, times kernels and whole programs against its limits,\nand names what holds them back, with no root and no hardware counters.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libopenblas0)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libcsv-dev, libfmt-dev, libhwy-dev")
include(CPack)
