add_cuda_program(launch_kinds programs/launch_kinds.cu)
target_link_libraries(launch_kinds PRIVATE CUDA::cuda_driver)

# The same with the shared runtime and the _ptsz entry points.
add_cuda_program(launch_kinds_shared programs/launch_kinds.cu)
target_link_libraries(launch_kinds_shared PRIVATE CUDA::cuda_driver)
target_compile_options(launch_kinds_shared PRIVATE --default-stream=per-thread)
set_target_properties(launch_kinds_shared PROPERTIES CUDA_RUNTIME_LIBRARY Shared)
# The driver's stub is for linking only, and must not be found at run time.
set_target_properties(launch_kinds launch_kinds_shared PROPERTIES
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH ${CUDAToolkit_LIBRARY_DIR})

add_cuda_program(faults programs/faults.cu)
add_cuda_program(server programs/server.cu)
add_cuda_program(waits_for_host programs/waits_for_host.cu)

foreach(plant none slowdown registers spill)
  string(TOUPPER ${plant} macro)
  add_cuda_program(gate_${plant} programs/gate.cu)
  target_compile_definitions(gate_${plant} PRIVATE PLANT_${macro})
endforeach()

add_subdirectory(tuning)

add_test(NAME gpu_suite COMMAND ${PROJECT_SOURCE_DIR}/scripts/test-gpu ${PROJECT_BINARY_DIR})
set_tests_properties(gpu_suite PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 1800 RUN_SERIAL ON)
