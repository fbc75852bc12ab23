add_library(collector STATIC
  call_sites.cpp collector.cpp metrics.cpp metrics_server.cpp private_folder.cpp rotating_trace.cpp
  socket_file.cpp trace_parts.cpp trace_writer.cpp)
target_link_libraries(collector PUBLIC proto source_lines PRIVATE Boost::headers fmt::fmt-header-only)
