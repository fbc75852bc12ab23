add_library(source_lines STATIC source_lines.cpp)
target_link_libraries(source_lines PUBLIC warpwise_options PRIVATE static::libdw)

# The part that also runs inside the application.
add_library(device_code STATIC elf_file.cpp fatbin.cpp loaded_code.cpp ptx_lexer.cpp ptx_module.cpp)
target_link_libraries(device_code PUBLIC proto_formats PRIVATE static::liblz4 Boost::headers)
