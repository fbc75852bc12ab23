add_part(source_lines argument_names.cpp source_lines.cpp)
target_link_libraries(source_lines PRIVATE static::libdw)

# The part that also runs inside the application.
add_part(device_code archive.cpp cubin_lines.cpp elf_file.cpp fatbin.cpp image.cpp)
target_link_libraries(device_code PRIVATE static::liblz4 static::libzstd)

add_part(kernel_builds device_code.cpp kernel_builds.cpp)
target_link_libraries(kernel_builds PUBLIC device_code)
