add_cuda_program(fooling fooling.cu)
add_cuda_program(features features.cu)
add_cuda_program(recompiling recompiling.cu)
add_cuda_program(memories memories.cu)
target_link_libraries(memories PRIVATE CUDA::cuda_driver)
target_compile_options(memories PRIVATE --default-stream=per-thread)
set_target_properties(features fooling recompiling PROPERTIES CUDA_ARCHITECTURES 75-virtual)
set_target_properties(memories PROPERTIES
  CUDA_ARCHITECTURES "75-virtual;90" BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH ${CUDAToolkit_LIBRARY_DIR})
