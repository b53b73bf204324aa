# CPack reads this once for each kind of package. The parts are named in package.cmake.
set(parts ALL notices)
if(CPACK_GENERATOR STREQUAL TGZ)
  list(APPEND parts carried)
endif()

set(CPACK_INSTALL_CMAKE_PROJECTS "")
foreach(part IN LISTS parts)
  list(APPEND CPACK_INSTALL_CMAKE_PROJECTS ${CPACK_HEADROOM_BUILD} headroom ${part} /)
endforeach()
