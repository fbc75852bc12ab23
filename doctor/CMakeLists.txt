add_library(doctor STATIC diagnose.cpp probe.cpp)
target_link_libraries(doctor PUBLIC warpwise_options PRIVATE cuda_headers fmt::fmt-header-only ${CMAKE_DL_LIBS})
