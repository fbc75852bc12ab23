# Both outputs need only glibc at run time, so every library here is an archive or header-only.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

find_package(CUDAToolkit 12.6)
find_path(CUPTI_INCLUDE_DIR cupti_range_profiler.h
  HINTS ${CUDAToolkit_INCLUDE_DIRS} ${CUDAToolkit_BIN_DIR}/../extras/CUPTI/include)
if(NOT CUDAToolkit_FOUND OR NOT CUPTI_INCLUDE_DIR)
  message(FATAL_ERROR "warpwise needs the CUDA Toolkit, 12.6 or later, with CUPTI. Install it from "
    "https://developer.nvidia.com/cuda-downloads, or name its folder with -DCUDAToolkit_ROOT=DIR. "
    "The build needs no GPU and no driver.")
endif()
add_library(cuda_headers INTERFACE)
target_include_directories(cuda_headers SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS} ${CUPTI_INCLUDE_DIR})

function(report_missing what)
  message(FATAL_ERROR "${what} was not found. On Debian or Ubuntu, scripts/install-packages installs it.")
endfunction()

# Defines static::<module>: a pkg-config module's archive, with the archives that it needs.
function(find_static_module module)
  pkg_check_modules(${module} QUIET ${module})
  if(NOT ${module}_FOUND)
    report_missing(${module})
  endif()
  set(archives)
  foreach(name IN LISTS ${module}_STATIC_LIBRARIES)
    if(NOT name MATCHES "^(pthread|dl|m|rt)$")
      find_library(${name}_ARCHIVE lib${name}.a HINTS ${${module}_STATIC_LIBRARY_DIRS} REQUIRED)
      list(APPEND archives ${${name}_ARCHIVE})
    endif()
  endforeach()
  add_library(static::${module} INTERFACE IMPORTED)
  target_include_directories(static::${module} INTERFACE ${${module}_INCLUDE_DIRS})
  target_link_libraries(static::${module} INTERFACE ${archives} Threads::Threads ${CMAKE_DL_LIBS})
endfunction()

foreach(module protobuf-lite libzstd liblz4 libdw re2 sqlite3 zlib)
  find_static_module(${module})
endforeach()

find_program(PROTOC protoc REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)
find_path(TOMLPLUSPLUS_INCLUDE_DIR toml++/toml.h REQUIRED)
find_path(RAPIDJSON_INCLUDE_DIR rapidjson/reader.h REQUIRED)
find_library(iberty_ARCHIVE libiberty.a REQUIRED)
find_package(nlohmann_json REQUIRED)
set(Boost_USE_STATIC_LIBS ON)
find_package(Boost CONFIG REQUIRED COMPONENTS program_options)

# Debian has no archive of fmt, and its header-only form adds seconds to the compilation of each file that formats
# anything. So the version whose library part is known is compiled once, behind the same target.
find_package(fmt REQUIRED)
if(fmt_VERSION_MAJOR EQUAL 9)
  add_library(fmt_archive STATIC ${CMAKE_CURRENT_LIST_DIR}/fmt_archive.cpp)
  target_include_directories(fmt_archive SYSTEM PRIVATE
    $<TARGET_PROPERTY:fmt::fmt-header-only,INTERFACE_INCLUDE_DIRECTORIES>)
  set_target_properties(fmt::fmt-header-only PROPERTIES
    INTERFACE_COMPILE_DEFINITIONS "" INTERFACE_LINK_LIBRARIES fmt_archive)
endif()
