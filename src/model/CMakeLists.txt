include(${PROJECT_SOURCE_DIR}/cmake/embed.cmake)

headroom_add_layer(model)
headroom_embed(headroom_model architectures_csv ${PROJECT_SOURCE_DIR}/data/architectures.csv)
headroom_embed(headroom_model gpus_csv ${PROJECT_SOURCE_DIR}/data/gpus.csv)
target_link_libraries(headroom_model PUBLIC fmt::fmt)
headroom_compile_together(headroom_model all *.cpp)
