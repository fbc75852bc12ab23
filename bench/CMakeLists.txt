add_library(bare_client MODULE EXCLUDE_FROM_ALL bare_client.cpp)
set_target_properties(bare_client PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
target_link_libraries(bare_client PRIVATE warpwise_options cuda_headers $<TARGET_NAME_IF_EXISTS:CUDA::cupti>)

if(WARPWISE_EXAMPLES)
  add_cuda_program(launch_loop launch_loop.cu)
  set_target_properties(launch_loop PROPERTIES CUDA_ARCHITECTURES 75-virtual)
  add_dependencies(launch_loop bare_client)
endif()

# reading.py and collecting.py build these.
add_executable(reading_trace EXCLUDE_FROM_ALL reading_trace.cpp)
set_target_properties(reading_trace PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
target_link_libraries(reading_trace PRIVATE collector)
add_executable(collecting_sender EXCLUDE_FROM_ALL collecting_sender.cpp)
target_link_libraries(collecting_sender PRIVATE inject_parts)
