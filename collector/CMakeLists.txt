add_library(collector STATIC
  call_sites.cpp collector.cpp metrics.cpp metrics_server.cpp private_folder.cpp rotating_trace.cpp
  socket_file.cpp trace_parts.cpp trace_writer.cpp)
target_link_libraries(collector PUBLIC proto source_lines PRIVATE Boost::headers fmt::fmt-header-only)

# For bench/collecting.py, which builds it.
add_executable(collecting_sender EXCLUDE_FROM_ALL ../bench/collecting_sender.cpp)
target_link_libraries(collecting_sender PRIVATE inject_core)
