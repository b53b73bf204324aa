# Settings that every target of the project shares.
function(headroom_configure_target target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target}
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    PRIVATE ${PROJECT_SOURCE_DIR}/src)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF POSITION_INDEPENDENT_CODE ON)
  # CMake 3.25 ignores CUDA_STANDARD 20.
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow>"
    "$<$<COMPILE_LANGUAGE:CUDA>:-std=c++20;--expt-relaxed-constexpr;-Xcompiler=-Wall,-Wextra>")
  # GCC 12 sees overlapping copies inside std::string that are not there (its bug 105329).
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-Wno-restrict>)
  endif()
  if(HEADROOM_WERROR)
    target_compile_options(${target} PRIVATE
      $<$<COMPILE_LANGUAGE:CXX>:-Werror> $<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>)
  endif()
endfunction()

# The sources under `directory`. Those in a `cuda` folder, and all `.cu`, need HEADROOM_CUDA.
function(headroom_find_sources result directory)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
       ${directory}/*.cpp ${directory}/*.cu)
  if(NOT HEADROOM_CUDA)
    list(FILTER sources EXCLUDE REGEX "(\\.cu$|(^|/)cuda/)")
  endif()
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# headroom_compile_together(<target> <group> <pattern>... [EXCEPT <regex>])
#
# Most files are tiny beside the headers that they share, and build several times as fast in one
# unit. The private names of a group's files must differ.
function(headroom_compile_together target group)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" EXCEPT "")
  file(GLOB sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${arg_UNPARSED_ARGUMENTS})
  if(arg_EXCEPT)
    list(FILTER sources EXCLUDE REGEX ${arg_EXCEPT})
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
endfunction()

# For code that is timed, or that times. A parent project's debug build would otherwise measure
# ceilings far too low, and cache them for every other build.
function(headroom_optimise_always target)
  if(NOT PROJECT_IS_TOP_LEVEL)
    target_compile_options(${target} PRIVATE $<$<AND:$<COMPILE_LANGUAGE:CXX>,$<CONFIG:Debug,>>:-O2>)
  endif()
endfunction()

# For code that runs once for a command, where -O2 would only lengthen the build. At -O1, GCC takes
# the unused parts of an optional or a variant for uninitialised reads.
function(headroom_optimise_lightly)
  string(TOUPPER "${CMAKE_BUILD_TYPE}" type)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_FLAGS_${type} MATCHES "-O[23]")
    foreach(target IN LISTS ARGN)
      target_compile_options(${target} PRIVATE
        "$<$<COMPILE_LANGUAGE:CXX>:-O1;-Wno-maybe-uninitialized>")
    endforeach()
  endif()
endfunction()

# Makes the current folder the static library headroom_<name>.
#
# Sources named *_sm90a.cu use instructions that only Hopper has. They are built for it alone,
# whatever the other architectures, and a spill in one fails the build.
function(headroom_add_layer name)
  headroom_find_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
  set(hopper_sources ${sources})
  list(FILTER hopper_sources INCLUDE REGEX "_sm90a\\.cu$")
  list(FILTER sources EXCLUDE REGEX "_sm90a\\.cu$")
  if(NOT sources)
    file(CONFIGURE OUTPUT empty.cpp CONTENT "")
    set(sources ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
  endif()

  add_library(headroom_${name} STATIC ${sources})
  headroom_configure_target(headroom_${name})

  if(hopper_sources)
    add_library(headroom_${name}_sm90a OBJECT ${hopper_sources})
    headroom_configure_target(headroom_${name}_sm90a)
    set_target_properties(headroom_${name}_sm90a PROPERTIES CUDA_ARCHITECTURES 90a-real)
    target_compile_options(headroom_${name}_sm90a PRIVATE -Xptxas=--warn-on-spills)
    target_sources(headroom_${name} PRIVATE $<TARGET_OBJECTS:headroom_${name}_sm90a>)
  endif()
endfunction()
