# Decides whether CUDA is built, and for which GPUs. Unless HEADROOM_CUDA and
# CMAKE_CUDA_ARCHITECTURES are given, each configure decides afresh from what the machine has.
set(headroom_oldest_cuda 12.4)
set(headroom_oldest_gpu 75)

function(headroom_validate_nvcc is_usable nvcc)
  execute_process(COMMAND ${nvcc} --version OUTPUT_VARIABLE banner ERROR_QUIET)
  string(REGEX MATCH "release ([0-9.]+)" _ "${banner}")
  if(NOT CMAKE_MATCH_1 VERSION_GREATER_EQUAL headroom_oldest_cuda)
    message(NOTICE "Passing over ${nvcc}: Headroom needs CUDA ${headroom_oldest_cuda} or later")
    set(${is_usable} FALSE PARENT_SCOPE)
  endif()
endfunction()

# The GPUs that are present, if nvcc knows them all. Otherwise a set that runs on any GPU: the
# driver compiles the newest PTX that the GPU can take.
function(headroom_choose_architectures result)
  set(${result} "${headroom_oldest_gpu}-virtual;80-virtual;90" PARENT_SCOPE)
  if(HEADROOM_ANY_GPU)
    return()
  endif()

  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  OUTPUT_VARIABLE capabilities RESULT_VARIABLE status ERROR_QUIET TIMEOUT 20)
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE known)
  string(REGEX MATCHALL "[0-9]+\\.[0-9]" capabilities "${capabilities}")
  string(REPLACE "." "" capabilities "${capabilities}")
  list(REMOVE_DUPLICATES capabilities)

  set(present "")
  foreach(gpu IN LISTS capabilities)
    if(NOT known MATCHES "sm_${gpu}\n" AND gpu GREATER headroom_oldest_gpu)
      return()
    elseif(gpu GREATER_EQUAL headroom_oldest_gpu)
      list(APPEND present ${gpu}-real)
    endif()
  endforeach()
  if(status EQUAL 0 AND present)
    set(${result} ${present} PARENT_SCOPE)
  endif()
endfunction()

if(NOT CMAKE_CUDA_COMPILER AND (HEADROOM_CUDA OR NOT DEFINED HEADROOM_CUDA))
  find_program(HEADROOM_NVCC NAMES $ENV{CUDACXX} nvcc VALIDATOR headroom_validate_nvcc
               HINTS ${CUDAToolkit_ROOT} ENV CUDA_PATH ENV CUDA_HOME
               PATHS /usr/local/cuda PATH_SUFFIXES bin)
  if(HEADROOM_NVCC)
    set(CMAKE_CUDA_COMPILER ${HEADROOM_NVCC})
  elseif(HEADROOM_CUDA)
    message(FATAL_ERROR "No nvcc of CUDA ${headroom_oldest_cuda} or later; set CUDACXX to its path")
  else()
    message(NOTICE "No CUDA toolkit was found: building for the CPU only")
    set(HEADROOM_CUDA OFF)
  endif()
endif()
if(NOT DEFINED HEADROOM_CUDA)
  set(HEADROOM_CUDA ON)
endif()

if(HEADROOM_CUDA)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    headroom_choose_architectures(CMAKE_CUDA_ARCHITECTURES)
  endif()
  enable_language(CUDA)
  find_package(CUDAToolkit ${headroom_oldest_cuda} REQUIRED)
  message(STATUS "CUDA ${CUDAToolkit_VERSION}, architectures: ${CMAKE_CUDA_ARCHITECTURES}")
endif()
