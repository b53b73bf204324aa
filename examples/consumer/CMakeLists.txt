cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
endif()

find_package(headroom REQUIRED OPTIONAL_COMPONENTS cuda measure)

add_executable(cpu_gemv cpu_gemv.cpp)
target_link_libraries(cpu_gemv PRIVATE headroom::kernels)

if(headroom_cuda_FOUND)
  add_executable(gpu_gemv gpu_gemv.cpp)
  target_link_libraries(gpu_gemv PRIVATE headroom::kernels)
endif()

if(headroom_measure_FOUND)
  add_executable(measure_cpu measure_cpu.cpp)
  target_link_libraries(measure_cpu PRIVATE headroom::headroom)
endif()

if(headroom_measure_FOUND AND headroom_cuda_FOUND AND CMAKE_CUDA_COMPILER)
  add_executable(measure_gpu measure_gpu.cu)
  target_link_libraries(measure_gpu PRIVATE headroom::headroom)
endif()
