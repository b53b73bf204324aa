include(${PROJECT_SOURCE_DIR}/cmake/embed.cmake)

headroom_add_layer(model)
headroom_embed(headroom_model architectures_csv ${PROJECT_SOURCE_DIR}/data/architectures.csv)
headroom_embed(headroom_model gpus_csv ${PROJECT_SOURCE_DIR}/data/gpus.csv)
target_link_libraries(headroom_model PUBLIC fmt::fmt)
# Every line of an imported file is put in lower case, and GCC's -O2 leaves that loop scalar.
target_compile_options(headroom_model PRIVATE -ftree-vectorize)
headroom_compile_together(headroom_model all *.cpp)
