# The two programs that fit GEMM's cost model. They are built with the tests, so that they stay whole.
function(headroom_add_fitting_tool target source)
  add_executable(${target} ${source})
  headroom_configure_target(${target})
  target_link_libraries(${target} PRIVATE headroom_kernels)
  add_dependencies(headroom_tests ${target})
endfunction()

headroom_add_fitting_tool(fit_gemm_cost fit.cpp)
if(HEADROOM_CUDA)
  headroom_add_fitting_tool(time_gemm_plans time_plans.cu)
endif()
