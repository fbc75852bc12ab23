add_library(tuner INTERFACE)
