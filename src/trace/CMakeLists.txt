headroom_add_layer(trace)
target_link_libraries(headroom_trace PUBLIC headroom_backends)
# These files are tiny beside the headers that they share, and build much faster together.
set_target_properties(headroom_trace PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

if(HEADROOM_CUDA)
  target_compile_definitions(headroom_trace PRIVATE HEADROOM_CUDA)
  add_subdirectory(../inject inject)
endif()
