headroom_add_layer(measure)
target_link_libraries(headroom_measure PUBLIC headroom_record)
headroom_compile_together(headroom_measure all *.cpp)
