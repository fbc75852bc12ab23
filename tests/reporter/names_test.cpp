#include "ingest/demangle.h"
#include "ingest/kernel_name.h"
#include "os/python_code.h"
#include "reporter/compare/matching.h"
#include "reporter/names/call_site.h"
#include "reporter/names/origin.h"
#include "tests/support/property.h"

namespace warpwise::reporter {
namespace {

std::string stable(const std::string& full) { return compare::stable_name({.full = full}); }

TEST(ShortName, KeepsWhatTellsKernelsApart) {
  const std::pair<const char*, const char*> names[] = {
      {"saxpy(int, float*)", "saxpy"},
      {"void lab::(anonymous namespace)::scale<lab::Pixel, 4>(lab::Pixel*)", "scale<Pixel, 4>"},
      {"void at::native::vectorized_elementwise_kernel<4, at::native::BinaryFunctor<float, float, float, "
       "at::native::binary_internal::MulFunctor<float> >, "
       "std::array<char*, 3ul> >(int)",
       "vectorized_elementwise_kernel<MulFunctor>"},
      {"void cub::detail::for_each::static_kernel<cub::detail::for_each::policy_hub_t::policy_500_t, long, "
       "thrust::cuda_cub::__transform::unary_transform_f<"
       "thrust::device_ptr<float>, thrust::device_ptr<float>, thrust::cuda_cub::__transform::no_stencil_tag, "
       "clamp_pixel> >(long)",
       "static_kernel<clamp_pixel>"},
      {"void cub::Onesweep<cub::policy_hub<unsigned int, cub::NullType, long>::Policy1000, "
       "(cub::SortOrder)0, cub::identity_decomposer_t>(int*)",
       "Onesweep<unsigned int, ...>"},
      {"void "
       "Kokkos::Impl::cuda_parallel_launch_local_memory<Kokkos::Impl::ParallelFor<solve(int)::{lambda(int)#2}"
       ", Kokkos::RangePolicy<Kokkos::Cuda>, "
       "Kokkos::Cuda> >(int)",
       "cuda_parallel_launch_local_memory<solve#2>"}};
  for (const auto& [full, brief] : names) EXPECT_EQ(ingest::short_name(full), brief);
}

TEST(ShortName, SurvivesAnyText) {
  tests::expect_always([] {
    const auto text = *rc::gen::container<std::string>(rc::gen::elementOf(std::string("<>(){}:& a#1,")));
    RC_ASSERT(ingest::short_name(text).size() <= text.size() + 4);
  });
}

TEST(Demangle, TakesNamesThatTheRuntimeRefuses) {
  EXPECT_EQ(ingest::demangle("_Z5saxpyiPf"), "saxpy(int, float*)");
  EXPECT_EQ(ingest::demangle("_Z2000" + std::string(2000, 'k') + "v"), std::string(2000, 'k') + "()");
  EXPECT_EQ(ingest::demangle("i"), "i");
  EXPECT_EQ(ingest::name_kernel("_ZN8__main__4rowsB2v1B7cw51_3dE5ArrayIfLi1E1C7mutable7alignedEx")->brief,
            "rows");
}

TEST(Origin, ComesFromTheNameOrTheCaller) {
  EXPECT_EQ(origin_of({.full = "ampere_sgemm_128x64_nn"}, {}).library, "cuBLAS");
  EXPECT_EQ(origin_of({.full = "plain"}, {"/lib/libcuda.so.1", "/lib/libcudnn_ops.so.9", "/app"}).library,
            "cuDNN");
  EXPECT_TRUE(origin_of({.full = "ncclDevKernel_AllReduce(int)"}, {}).communicates);
  EXPECT_EQ(origin_of({.full = "jacobi_42_gpu"}, {}).setting, "vector_length({0})");
  EXPECT_EQ(origin_of({.full = "my_gemm(cutlass::half_t*)"}, {"/lib/libcustom.so", "/lib/libtorch_cuda.so"})
                .library,
            "");
}

TEST(Origin, KnowsOtherCollectivesThanNcclsAndPackagesKernels) {
  for (const char* name :
       {"void vllm::cross_device_reduce_1stage<half, 4>(int)",
        "void sglang::cross_device_reduce_2stage<half, 8>()", "void deep_ep::intranode::dispatch<8, 768>()",
        "void mscclpp::allreduce_ll<half>()",
        "void (anonymous namespace)::multimem_all_reduce_kernel<float, 16>()",
        "void tensorrt_llm::kernels::ar_fusion::allreduce_fusion_kernel_oneshot_lamport<1>()"})
    EXPECT_TRUE(origin_of({.full = name}, {}).communicates) << name;
  for (const auto& [name, library] :
       {std::pair("fmhaSm100aKernel_QkvBfloat16H128Causal", "TensorRT-LLM"),
        {"void flashinfer::BatchDecodeWithPagedKVCacheKernel<1>()", "FlashInfer"},
        {"fmha_cutlassF_f16_aligned_64x64_rf_sm80", "memory-efficient attention"},
        {"void vllm::rms_norm_kernel<half>()", ""},
        {"my_all_reduce(float*)", ""},
        {"triton_poi_fused_cudnn_convolution_0", ""}}) {
    EXPECT_EQ(origin_of({.full = name}, {}).library, library) << name;
    EXPECT_FALSE(origin_of({.full = name}, {}).communicates) << name;
  }
}

TEST(CallSite, InductorsCodeIsNotTheUsersWhereverItsCacheIs) {
  const std::string hash = "ab" + std::string(49, 'x');
  EXPECT_FALSE(os::is_users_python("/cache/inductor_cache/ab/c" + hash + ".py", "call"));
  EXPECT_TRUE(os::is_users_python("/home/app/xy/c" + hash + ".py", "call"));
  EXPECT_TRUE(os::is_users_python("/home/app/ab/cab.py", "call"));
}

TEST(CallSite, SkipsRuntimeStubAndFrameworkFrames) {
  wire::CallStack stack;
  for (const char* function :
       {"", "libcudart_static_f00", "cudaLaunchKernel", "_Z25__device_stub__Z5saxpyiPfiPf", "_Z5saxpyiPf",
        "_ZN6thrust4sortEv", "_Z5solvev.cold", "main"}) {
    wire::Frame& frame = *stack.add_frames();
    frame.set_module(*function == '\0' ? "/lib/libcuda.so.1" : "/bin/app");
    frame.set_function(function);
  }
  EXPECT_EQ(find_call_site(CallPaths().add(stack).user_frames, ingest::name_kernel("_Z5saxpyiPf").get())
                .value()
                .function,
            "solve");
}

TEST(CallSite, KeepsTheBracketsOfALambda) {
  for (const char* function : {"operator()", "operator()<void (*)(float*, int)>"}) {
    wire::CallStack stack;
    stack.add_frames()->set_function(function);
    EXPECT_EQ(find_call_site(CallPaths().add(stack).user_frames, nullptr).value().function, "operator()");
  }
}

TEST(StableName, IgnoresWhatChangesBetweenBuildsAndNothingElse) {
  const std::pair<const char*, const char*> same[] = {
      {"_INTERNAL_1a2b3c4d_7_main_cu_0badf00d::step(int)",
       "_INTERNAL_99999999_7_main_cu_12345678::step(int)"},
      {"void run<main::{lambda(int)#1}>()", "void run<main::{lambda(int)#3}>()"},
      {"cub::CUB_300001_SM_750::sort()", "cub::CUB_300100_SM_750_900::sort()"},
      {"jacobi_42_gpu__red", "jacobi_57_gpu__red"},
      {"__omp_offloading_fd02_1a2b_main_l12", "__omp_offloading_811_77_main_l14"},
      {"triton_poi_fused_add_3", "triton_poi_fused_add_12"},
      {"m::k[abi:v1][abi:cw51cX_3d](Array<float>)", "m::k[abi:v2][abi:cw51cX_3d](Array<float>)"},
      {"_ZN1m1kB2v1B4cw51E?", "_ZN1m1kB3v12B4cw51E?"},
      {"step_3f2a9c1e_cuda_kernel_forward", "step_00c0ffee_cuda_kernel_forward"},
      {"substep_c76_0_kernel_2_range_for", "substep_c80_1_kernel_2_range_for"},
      {"solve_$ck_L120_3", "solve_$ck_L131_4"},
      {"add_kernel_0d1d2d3de", "add_kernel_0d1d2d3"}};
  for (const auto& [one, other] : same) EXPECT_EQ(stable(one), stable(other));
  EXPECT_NE(stable("step_3f2a9c1e_cuda_kernel_forward"), stable("step_3f2a9c1e_cuda_kernel_backward"));
  EXPECT_NE(stable("substep_c76_0_kernel_2_range_for"), stable("substep_c76_0_kernel_3_range_for"));
  EXPECT_NE(stable("stage_1"), stable("stage_2"));
  EXPECT_NE(stable("void k<1>()"), stable("void k<2>()"));
}

}  // namespace
}  // namespace warpwise::reporter
