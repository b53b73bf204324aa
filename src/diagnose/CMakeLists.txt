headroom_add_layer(diagnose)
target_link_libraries(headroom_diagnose PUBLIC headroom_record)

headroom_compile_together(headroom_diagnose evidence *.cpp sweep/*.cpp)
foreach(folder compare findings)
  headroom_compile_together(headroom_diagnose ${folder} ${folder}/*.cpp)
endforeach()
