add_part(tuner)
target_link_libraries(tuner PUBLIC device_code formats os ptx static::re2 fmt::fmt-header-only ${CMAKE_DL_LIBS})
