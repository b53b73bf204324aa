include(${PROJECT_SOURCE_DIR}/cmake/embed.cmake)

headroom_add_layer(report)
target_link_libraries(headroom_report PUBLIC headroom_diagnose)

find_file(HEADROOM_CHART_JS chart.min.js PATH_SUFFIXES share/javascript/chart.js REQUIRED)
headroom_embed(headroom_report chart_js ${HEADROOM_CHART_JS})
headroom_embed(headroom_report report_css html/report.css)
headroom_embed(headroom_report report_js html/report.js)

headroom_compile_together(headroom_report renderers html/*.cpp terminal*.cpp)
headroom_compile_together(headroom_report sections sections/*.cpp)
