headroom_add_layer(workflows)
target_link_libraries(headroom_workflows PUBLIC headroom_inspect headroom_diagnose headroom_report)
if(TARGET headroom_trace)
  target_link_libraries(headroom_workflows PUBLIC headroom_trace)
endif()
set_source_files_properties(new_run.cpp PROPERTIES
  COMPILE_DEFINITIONS HEADROOM_VERSION="${PROJECT_VERSION}")
