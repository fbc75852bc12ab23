file(GLOB sources CONFIGURE_DEPENDS *.cpp proof/*.cpp)
add_library(tuner STATIC ${sources})
target_link_libraries(tuner PUBLIC device_code proto occupancy fmt::fmt-header-only)
