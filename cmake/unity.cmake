# Most of the time goes to parsing headers and instantiating templates, which files that are compiled together share.
# A target's files are grouped by folder, so the names in unnamed namespaces must differ within a folder.

include(${CMAKE_CURRENT_LIST_DIR}/targets.cmake)

targets_below(${PROJECT_SOURCE_DIR} targets)
foreach(target IN LISTS targets)
  get_target_property(base ${target} SOURCE_DIR)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  list(LENGTH sources count)
  if(count LESS 2)
    continue()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${base} NORMALIZE)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endforeach()
# GCC takes an included source file for a header, where a member may not have a type of an unnamed namespace.
target_compile_options(warpwise_options INTERFACE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
