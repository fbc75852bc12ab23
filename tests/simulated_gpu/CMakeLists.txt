# The fake driver with memory, modules and kernels that do work on the host, for tune and apply.
set(fake ${CMAKE_CURRENT_SOURCE_DIR}/../fake_cuda)
set(folder ${PROJECT_BINARY_DIR}/simulated_gpu)
add_fake_library(simulated_driver libcuda.so.1
  graphs.cpp memory.cpp modules.cpp ${fake}/driver.cpp ${fake}/driver_graphs.cpp ${fake}/driver_launches.cpp
  ${fake}/driver_libraries.cpp)
add_fake_program(simulated_app app.cpp)
target_link_libraries(simulated_app PRIVATE simulated_driver)
add_fake_program(scaling_app scaling_app.cpp)
target_link_libraries(scaling_app PRIVATE simulated_driver ${CMAKE_DL_LIBS})
target_compile_definitions(scaling_app PRIVATE TOOLKIT_LIBRARY_FOLDER="${CUDAToolkit_LIBRARY_DIR}")

add_custom_target(simulated_gpu DEPENDS scaling_app simulated_app)

