add_library(occupancy STATIC calculate.cpp estimate.cpp gpus.cpp limits.cpp obstacle.cpp reshape.cpp suggest.cpp)
target_link_libraries(occupancy PUBLIC warpwise_options)
