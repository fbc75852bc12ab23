add_library(fuzz_targets STATIC targets.cpp)
target_link_libraries(fuzz_targets PRIVATE collector reporter tuner inject_parts)
if(NOT WARPWISE_SANITIZE)
  target_compile_options(fuzz_targets PRIVATE -O0)
endif()

# Every build compiles it, so that it is kept working and linted.
add_library(fuzz_entry OBJECT libfuzzer.cpp)
target_link_libraries(fuzz_entry PUBLIC fuzz_targets warpwise_options)

if(WARPWISE_SANITIZE MATCHES fuzzer)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_entry)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
