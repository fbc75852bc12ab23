file(GLOB sources CONFIGURE_DEPENDS *.cpp)
target_sources(library PRIVATE ${sources})
target_link_libraries(library PRIVATE device_code)
