set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
add_custom_command(
  OUTPUT ${generated}/proto/events.pb.h ${generated}/proto/events.pb.cc
  COMMAND ${PROTOC} --cpp_out=${generated} -I${PROJECT_SOURCE_DIR} proto/events.proto
  DEPENDS events.proto)
add_custom_target(schema DEPENDS ${generated}/proto/events.pb.h)

# The formats without libprotobuf, which must stay out of the application. The generated header is there
# for its field numbers and enumerators.
add_library(proto_formats STATIC
  frame.cpp framework_module.cpp plain_text.cpp plan.cpp plan_reader.cpp toml_file.cpp
  profile_log_options.cpp profile_log_writer.cpp trace_file.cpp tuning_channel.cpp)
target_include_directories(proto_formats SYSTEM PUBLIC ${generated} ${TOMLPLUSPLUS_INCLUDE_DIR} ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(proto_formats PUBLIC warpwise_options occupancy static::libzstd)
add_dependencies(proto_formats schema)

add_library(proto_messages STATIC ${generated}/proto/events.pb.cc)
target_include_directories(proto_messages SYSTEM PUBLIC ${generated})
target_link_libraries(proto_messages PUBLIC static::protobuf-lite)
add_dependencies(proto_messages schema)

add_library(proto STATIC batch_stream.cpp plan_writer.cpp profile_log_reader.cpp profile_log_row.cpp)
target_link_libraries(proto PUBLIC proto_formats proto_messages PRIVATE fmt::fmt-header-only)
