# Builds Headroom as a part of this project: cmake -B build -DHEADROOM_URL=https://HOST/headroom.git
cmake_minimum_required(VERSION 3.25)
project(fetch LANGUAGES CXX)

set(HEADROOM_TAG main CACHE STRING "A branch, tag or commit")
set(HEADROOM_PROGRAM ON)  # Without this, there is only headroom::kernels.

include(FetchContent)
FetchContent_Declare(headroom GIT_REPOSITORY ${HEADROOM_URL} GIT_TAG ${HEADROOM_TAG})
FetchContent_MakeAvailable(headroom)

add_executable(measure_cpu ../consumer/measure_cpu.cpp)
target_link_libraries(measure_cpu PRIVATE headroom::headroom)
install(TARGETS measure_cpu)
