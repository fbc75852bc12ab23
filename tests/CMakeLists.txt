find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

add_subdirectory(fake_cuda)
add_subdirectory(simulated_gpu)
add_subdirectory(fuzz)
if(NOT WARPWISE_SANITIZE)
  add_subdirectory(web)
  add_test(NAME python_package COMMAND ${PROJECT_SOURCE_DIR}/scripts/test-wheel ${PROJECT_BINARY_DIR})
  set_tests_properties(python_package PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)
endif()
if(WARPWISE_EXAMPLES)
  add_subdirectory(gpu)
endif()

file(GLOB sources CONFIGURE_DEPENDS support/*.cpp */*_test.cpp)
add_executable(warpwise_tests ${sources})
set_target_properties(warpwise_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(warpwise_tests PRIVATE -O0)
target_compile_definitions(warpwise_tests PRIVATE
  SOURCE_FOLDER="${PROJECT_SOURCE_DIR}" BUILD_FOLDER="${PROJECT_BINARY_DIR}"
  TOOLKIT_LIBRARY_FOLDER="${CUDAToolkit_LIBRARY_DIR}")
target_link_libraries(warpwise_tests PRIVATE
  reporter collector tuner device_code ptx inject_parts fuzz_targets cuda_headers static::re2 GTest::gtest_main GTest::gmock rapidcheck)
add_dependencies(warpwise_tests warpwise manual fake_cuda)
add_dependencies(warpwise_tests simulated_gpu)
set(seconds 120)
if(WARPWISE_SANITIZE)
  set(seconds 400)
endif()
# The property tests are seeded, so that a failure can be repeated.
gtest_discover_tests(warpwise_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60
  PROPERTIES TIMEOUT ${seconds} ENVIRONMENT RC_PARAMS=seed=1)

# The recipe of docs/ci.md, on the fake driver.
include(${PROJECT_SOURCE_DIR}/cmake/WarpwiseGate.cmake)
set(WARPWISE $<TARGET_FILE:warpwise>)
add_warpwise_gate(gate_recipe BASELINE ${CMAKE_CURRENT_SOURCE_DIR}/recordings/fake_app.json
  COMMAND $<TARGET_FILE:fake_app> launch=100)
add_warpwise_gate(gate_recipe_regressed BASELINE ${CMAKE_CURRENT_SOURCE_DIR}/recordings/fake_app.json
  COMMAND $<TARGET_FILE:fake_app> launch=120)
set_tests_properties(gate_recipe.record gate_recipe_regressed.record PROPERTIES
  ENVIRONMENT LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/fake_cuda)
set_tests_properties(gate_recipe_regressed PROPERTIES PASS_REGULAR_EXPRESSION "FAIL.*launches 100 to 120")

# The recipe for a runner with no GPU. Other versions of nvcc allot other registers.
if(WARPWISE_EXAMPLES AND CUDAToolkit_VERSION MATCHES "^13\\.0" AND "90-real" IN_LIST CMAKE_CUDA_ARCHITECTURES)
  add_test(NAME gate_on_compiled_examples
    COMMAND warpwise compare --strict ${PROJECT_SOURCE_DIR}/examples/advice.kernels.json $<TARGET_FILE:advice>)
endif()
