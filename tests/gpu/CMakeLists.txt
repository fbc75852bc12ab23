add_cuda_program(launch_kinds programs/launch_kinds.cu)
target_link_libraries(launch_kinds PRIVATE CUDA::cuda_driver)

# The same with the shared runtime and the _ptsz entry points.
add_cuda_program(launch_kinds_shared programs/launch_kinds.cu)
target_link_libraries(launch_kinds_shared PRIVATE CUDA::cuda_driver)
target_compile_options(launch_kinds_shared PRIVATE --default-stream=per-thread)
set_target_properties(launch_kinds_shared PROPERTIES CUDA_RUNTIME_LIBRARY Shared)
add_cuda_program(driver_rules programs/driver_rules.cu)
target_link_libraries(driver_rules PRIVATE CUDA::cuda_driver)
add_cuda_program(slow_runs programs/slow_runs.cu)
target_link_libraries(slow_runs PRIVATE CUDA::cuda_driver)
# The driver's stub is for linking only, and must not be found at run time.
set_target_properties(launch_kinds launch_kinds_shared driver_rules slow_runs PROPERTIES
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH ${CUDAToolkit_LIBRARY_DIR})

add_cuda_program(cache_config programs/cache_config.cu)
add_cuda_program(faults programs/faults.cu)
add_cuda_program(gate_steps programs/gate_steps.cu)
add_cuda_program(graphs programs/graphs.cu)
add_cuda_program(hot_lines programs/hot_lines.cu)
target_compile_options(hot_lines PRIVATE -lineinfo)
add_cuda_program(server programs/server.cu)
foreach(name autotuner deep_bind fiber_stack nested_launch waits waits_for_kernel worker_pool)
  add_cuda_program(${name} programs/${name}.cu)
endforeach()
set_target_properties(driver_rules fiber_stack waits_for_kernel PROPERTIES CUDA_ARCHITECTURES 75-virtual)
set_target_properties(nested_launch PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
target_link_libraries(deep_bind PRIVATE ${CMAKE_DL_LIBS})
add_library(deep_bind_plugin MODULE programs/deep_bind.cu)
target_compile_definitions(deep_bind_plugin PRIVATE PLUGIN)
set_target_properties(deep_bind_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)

foreach(plant none slowdown registers spill)
  string(TOUPPER ${plant} macro)
  add_cuda_program(gate_${plant} programs/gate.cu)
  target_compile_definitions(gate_${plant} PRIVATE PLANT_${macro})
endforeach()

add_subdirectory(tuning)

add_test(NAME gpu_suite COMMAND ${PROJECT_SOURCE_DIR}/scripts/test-gpu ${PROJECT_BINARY_DIR})
set_tests_properties(gpu_suite PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 1800 RUN_SERIAL ON)
