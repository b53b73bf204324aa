headroom_add_layer(backends)
target_link_libraries(headroom_backends
  PUBLIC headroom_kernels headroom_measure
  PRIVATE hwy::hwy OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})
if(HEADROOM_CUDA)
  target_compile_definitions(headroom_backends PRIVATE HEADROOM_CUDA)
  # A wheel's toolkit is a scratch folder. Elsewhere, anyone might put a library at that path.
  set_property(SOURCE cuda/toolkit_library.cpp PROPERTY COMPILE_DEFINITIONS
    HEADROOM_CUDA_TOOLKIT_DIR="$<$<NOT:$<BOOL:${HEADROOM_PYTHON}>>:${CUDAToolkit_LIBRARY_ROOT}>")
endif()
headroom_optimise_always(headroom_backends)

# A file with Highway's loops includes itself once for each instruction set, so it stays alone.
headroom_compile_together(headroom_backends cpu *.cpp cpu/*.cpp EXCEPT loops)
headroom_compile_together(headroom_backends cuda cuda/*.cpp cuda/cublas/*.cpp cuda/races/*.cpp)
