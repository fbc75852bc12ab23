# The parts that make no CUDA call, which the tests also link directly.
add_library(inject_core STATIC
  catalog.cpp event_queue.cpp range_stack.cpp settings.cpp window.cpp
  cupti/buffer_pool.cpp cupti/counter_budget.cpp interposer/known_launches.cpp interposer/sample_clock.cpp
  output/batch_encoder.cpp)
target_include_directories(inject_core SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(inject_core PUBLIC occupancy proto_formats cuda_headers)

file(GLOB interposer CONFIGURE_DEPENDS interposer/*.cpp)
list(FILTER interposer EXCLUDE REGEX "known_launches|sample_clock")
add_library(library SHARED
  call_stack.cpp driver.cpp entry.cpp graphs.cpp handles.cpp launches.cpp nvtx.cpp session.cpp symbols.cpp
  cupti/activity.cpp cupti/api.cpp cupti/callbacks.cpp cupti/client.cpp
  cupti/counters.cpp cupti/launch_gate.cpp cupti/metric_set.cpp cupti/range_profiler.cpp
  ${interposer}
  output/descriptor.cpp output/log_output.cpp output/trace_output.cpp output/warn.cpp output/writer_thread.cpp)
set_target_properties(library PROPERTIES OUTPUT_NAME warpwise LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_libraries(library PRIVATE inject_core cuda_headers Threads::Threads ${CMAKE_DL_LIBS})
# nodelete: the library's thread and exit handler outlive any dlclose.
target_link_options(library PRIVATE -static-libstdc++ -static-libgcc
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,defs,-z,nodelete,--gc-sections)

add_subdirectory(reshape)
