add_part(tuner)
target_link_libraries(tuner PUBLIC device_code formats os ptx fmt::fmt-header-only)
