headroom_add_layer(inspect)
target_link_libraries(headroom_inspect PUBLIC headroom_backends)

# These files are tiny beside the headers that they share, and build much faster together.
set_target_properties(headroom_inspect PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
foreach(folder compile launch ptx)
  file(GLOB sources ${folder}/*.cpp)
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${folder})
endforeach()
