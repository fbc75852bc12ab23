# Most of the time that a small file takes goes to the same few headers, so they are compiled once.

include(${CMAKE_CURRENT_LIST_DIR}/targets.cmake)

set(product_headers
  <algorithm> <array> <atomic> <chrono> <cmath> <deque> <filesystem> <fstream> <functional> <map> <memory> <mutex>
  <optional> <set> <span> <sstream> <string> <thread> <unordered_map> <variant> <vector> <proto/events.pb.h>)

add_library(precompiled OBJECT ${PROJECT_BINARY_DIR}/precompiled.cpp)
file(CONFIGURE OUTPUT precompiled.cpp CONTENT "")
target_precompile_headers(precompiled PRIVATE ${product_headers})
target_include_directories(precompiled SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(precompiled PRIVATE static::protobuf-lite)
add_dependencies(precompiled schema)

# A precompiled header fits only files with its own compiler options, so a target with others goes without.
targets_below(${PROJECT_SOURCE_DIR} targets)
foreach(target IN LISTS targets)
  get_target_property(folder ${target} SOURCE_DIR)
  get_target_property(options ${target} COMPILE_OPTIONS)
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${folder})
  string(REGEX MATCH "^[^/]+" part "${folder}/.")
  if(part IN_LIST parts AND NOT options AND NOT target STREQUAL proto_messages)
    target_precompile_headers(${target} REUSE_FROM precompiled)
    target_compile_options(${target} PRIVATE -fPIC) # an executable would have -fPIE
    target_include_directories(${target} SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated)
  endif()
endforeach()

if(WARPWISE_TESTS)
  target_precompile_headers(warpwise_tests PRIVATE ${product_headers} <gmock/gmock.h> <nlohmann/json.hpp>)
endif()
