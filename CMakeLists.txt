cmake_minimum_required(VERSION 3.22)
project(warpwise VERSION 0.2.0 LANGUAGES CXX)

option(WARPWISE_EXAMPLES "Build the CUDA examples" ON)
option(WARPWISE_WERROR "Treat warnings as errors" OFF)
set(WARPWISE_SANITIZE "" CACHE STRING "The value of -fsanitize; see scripts/build-sanitized")
# A compiler cache cannot keep what is compiled with a precompiled header.
string(COMPARE EQUAL "${CMAKE_CXX_COMPILER_LAUNCHER}" "" has_no_cache)
option(WARPWISE_PRECOMPILE "Precompile the common headers" ${has_no_cache})
option(WARPWISE_UNITY "Compile the files of each folder as one" ${has_no_cache})

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  message(FATAL_ERROR "warpwise builds on x86-64 Linux only.")
endif()
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

if(WARPWISE_SANITIZE)
  include(cmake/sanitizers.cmake)
endif()
include(cmake/dependencies.cmake)

find_package(GTest QUIET)
find_package(rapidcheck QUIET)
if(GTest_FOUND AND rapidcheck_FOUND)
  set(can_test ON)
endif()
option(WARPWISE_TESTS "Build the tests, which need GoogleTest and RapidCheck" ${can_test})

# What every target of the project is compiled with.
add_library(warpwise_options INTERFACE)
target_include_directories(warpwise_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_definitions(warpwise_options INTERFACE WARPWISE_VERSION="${PROJECT_VERSION}")
target_compile_options(warpwise_options INTERFACE
  -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers
  # GCC 12 raises these falsely inside std::string and std::optional.
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-maybe-uninitialized>
  $<$<BOOL:${WARPWISE_WERROR}>:-Werror>)

include(cmake/part.cmake)
set(parts text os occupancy proto formats binary ptx inject ingest reporter collector tuner doctor cli)
foreach(part IN LISTS parts)
  add_subdirectory(${part})
endforeach()
add_subdirectory(packaging)

if(WARPWISE_EXAMPLES)
  include(cmake/cuda_program.cmake)
  add_subdirectory(examples)
endif()
add_subdirectory(bench)
if(WARPWISE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(WARPWISE_UNITY)
  include(cmake/unity.cmake)
endif()
if(WARPWISE_PRECOMPILE)
  include(cmake/precompiled_headers.cmake)
endif()
