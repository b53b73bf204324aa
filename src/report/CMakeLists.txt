include(${PROJECT_SOURCE_DIR}/cmake/embed.cmake)

headroom_add_layer(report)
target_link_libraries(headroom_report PUBLIC headroom_record)

find_file(HEADROOM_CHART_JS chart.min.js PATH_SUFFIXES share/javascript/chart.js REQUIRED)
headroom_embed(headroom_report chart_js ${HEADROOM_CHART_JS})
headroom_embed(headroom_report report_css html/report.css)
headroom_embed(headroom_report report_js html/report.js)

# These files are tiny beside the headers that they share, and build much faster together.
set_target_properties(headroom_report PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
file(GLOB page_sources html/*.cpp)
set_source_files_properties(${page_sources} PROPERTIES UNITY_GROUP html)
file(GLOB kernel_sources kernel_*.cpp)
set_source_files_properties(${kernel_sources} PROPERTIES UNITY_GROUP kernel)
