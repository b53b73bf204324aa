headroom_add_layer(diagnose)
target_link_libraries(headroom_diagnose PUBLIC headroom_record)

# These files are tiny beside the headers that they share, and build four times as fast together.
set_target_properties(headroom_diagnose PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
foreach(folder compare findings kernel program sweep)
  file(GLOB sources ${folder}/*.cpp)
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${folder})
endforeach()
