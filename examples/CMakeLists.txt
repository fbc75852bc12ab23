foreach(name advice bottlenecks graph stencil streams vector_add)
  add_cuda_program(${name} ${name}.cu)
endforeach()

file(GLOB tuning_examples CONFIGURE_DEPENDS tuning/*.cu)
foreach(source IN LISTS tuning_examples)
  get_filename_component(name ${source} NAME_WE)
  add_cuda_program(${name} ${source})
  # What plain `nvcc` embeds: PTX that any GPU compiles, and so the PTX that runs.
  set_target_properties(${name} PROPERTIES CUDA_ARCHITECTURES 75-virtual)
endforeach()
