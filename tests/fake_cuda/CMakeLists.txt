# A driver and a CUPTI that behave as the real ones were seen to on an H100, and programs that use them.
set(folder ${PROJECT_BINARY_DIR}/fake_cuda)

function(add_fake_library name soname)
  add_library(${name} SHARED ${ARGN})
  set_target_properties(${name} PROPERTIES
    PREFIX "" SUFFIX "" OUTPUT_NAME ${soname} LIBRARY_OUTPUT_DIRECTORY ${folder} CXX_VISIBILITY_PRESET default)
  target_link_libraries(${name} PUBLIC warpwise_options cuda_headers Threads::Threads ${CMAKE_DL_LIBS})
  target_link_options(${name} PRIVATE LINKER:-Bsymbolic)
endfunction()

add_fake_library(fake_driver libcuda.so.1 driver.cpp driver_graphs.cpp driver_launches.cpp driver_libraries.cpp
  driver_memory.cpp driver_occupancy.cpp driver_waits.cpp modules.cpp)
add_fake_library(fake_cupti libcupti.so.13 cupti.cpp cupti_profiler.cpp cupti_sampling.cpp)
target_link_libraries(fake_cupti PUBLIC fake_driver)
# CUPTI's helper libraries need only be there.
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
foreach(helper nvperf_host nvperf_target)
  add_fake_library(fake_${helper} lib${helper}.so ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
  add_dependencies(fake_cupti fake_${helper})
endforeach()
# As before CUDA 12.6, with no range profiler.
add_fake_library(fake_old_cupti libold_cupti.so cupti.cpp)
target_link_libraries(fake_old_cupti PUBLIC fake_driver)
add_fake_library(next_in_line libnext_in_line.so next_in_line.cpp)
add_fake_library(fake_plugin libplugin.so plugin.cpp)
target_link_libraries(fake_plugin PUBLIC fake_driver)

add_fake_library(fake_torch libtorch_cpu.so torch.cpp)
target_link_libraries(fake_torch PUBLIC fake_driver)

add_fake_library(fake_nvml libnvidia-ml.so.1 nvml.cpp)
target_link_libraries(fake_nvml PUBLIC fake_driver)

# PyTorch's allocator: bound lazily, as it is shipped; bound at once and read-only; and with other functions.
add_fake_library(fake_c10 libc10.so c10.cpp)
target_link_libraries(fake_c10 PUBLIC fake_driver)
foreach(variant lazy now unknown)
  add_fake_library(fake_c10_${variant} libc10_cuda.so c10_cuda.cpp)
  target_link_libraries(fake_c10_${variant} PUBLIC fake_c10 fake_driver)
  if(NOT variant STREQUAL lazy)
    set_target_properties(fake_c10_${variant} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder}/${variant})
  endif()
endforeach()
target_link_options(fake_c10_lazy PRIVATE LINKER:-z,lazy)
target_link_options(fake_c10_now PRIVATE LINKER:-z,now,-z,relro)
target_compile_definitions(fake_c10_unknown PRIVATE FAKE_UNKNOWN_TORCH)

function(add_fake_program name)
  add_executable(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${folder})
  target_compile_options(${name} PRIVATE -g)
  target_link_libraries(${name} PRIVATE warpwise_options cuda_headers Threads::Threads ${CMAKE_DL_LIBS})
endfunction()

add_fake_program(fake_app app.cpp library_time.cpp)
add_fake_program(linked_app linked_app.cpp)
add_fake_program(sanitized_app linked_app.cpp)
add_fake_program(plain_app plain_app.cpp)
add_fake_program(lines_app lines_app.cpp)
target_link_libraries(lines_app PRIVATE fake_driver)
add_fake_program(host_app host_app.cpp)
target_link_libraries(host_app PRIVATE fake_driver)
add_fake_program(sampled_app sampled_app.cpp)
target_link_libraries(sampled_app PRIVATE fake_driver)
add_fake_program(memory_app memory_app.cpp)
target_link_libraries(memory_app PRIVATE fake_c10_lazy)
add_fake_program(graphs_app graphs_app.cpp library_time.cpp)
target_link_libraries(graphs_app PRIVATE fake_driver)
add_fake_program(frugal_app frugal_app.cpp)
set_target_properties(frugal_app PROPERTIES ENABLE_EXPORTS ON)
target_link_libraries(frugal_app PRIVATE fake_driver)
target_link_libraries(linked_app PRIVATE fake_driver)
target_link_libraries(sanitized_app PRIVATE fake_driver)
target_compile_options(sanitized_app PRIVATE -fsanitize=address)
target_link_options(sanitized_app PRIVATE -fsanitize=address)

# Its static assertions hold for the toolkit of the build too. scripts/check-cuda-12 compiles it against others.
add_fake_program(cuda_layouts ../cuda_versions/layouts.cpp)

add_custom_target(fake_cuda
  DEPENDS fake_app frugal_app linked_app sanitized_app plain_app fake_cupti fake_old_cupti next_in_line
    fake_plugin fake_torch graphs_app host_app lines_app sampled_app memory_app fake_nvml fake_c10_now fake_c10_unknown)
