#include "reporter/names/origin.h"

#include <re2/re2.h>

#include <algorithm>
#include <deque>

#include "ingest/demangle.h"

namespace warpwise::reporter {
namespace {

struct OriginPattern {
  OriginPattern(const char* name_pattern, const char* module_pattern, Origin shown)
      : name(name_pattern), module(module_pattern), origin(std::move(shown)) {}
  RE2 name;    // of the kernel, qualified
  RE2 module;  // of the code that called CUDA
  Origin origin;
};

constexpr const char* kNever = "$.";

std::deque<OriginPattern> make_signs() {
  std::deque<OriginPattern> signs;
  signs.emplace_back("^nccl(Dev|Sym|Kernel)", "/libnccl", Origin{.library = "NCCL", .communicates = true});
  signs.emplace_back("^nvshmem", "/libnvshmem", Origin{.library = "NVSHMEM", .communicates = true});
  for (
      const auto& [names, library] :
      {std::pair(R"(^(vllm|sglang)::cross_device_reduce)", "custom all-reduce"),
       {R"(^deep_ep::(intranode|internode|internode_ll)::)", "DeepEP"},
       {R"(^(mscclpp|sglang::mscclpp)\w*::)", "MSCCL++"},
       {R"((^|::)(multimem_(one_shot_)?(all_reduce|all_gather|reduce)|(one|two)_shot_all_reduce)_kernel|^c10d::symmetric_memory::)",
        "symmetric memory"},
       {R"((?i)^(tensorrt_llm|flashinfer)::[\w:]*(all_?reduce|all_?gather|all_?to_?all|reduce_?scatter|moe_?a2a))",
        "TensorRT-LLM or FlashInfer"},
       {R"(^userbuffers_|^kuserbuffers_)", "Transformer Engine"}})
    signs.emplace_back(names, kNever, Origin{.library = library, .communicates = true});
  // Inductor names a kernel after the operators that it fuses, such as cudnn_convolution.
  signs.emplace_back("^triton_", R"(/__triton_launcher|/\.triton/|/triton/)", Origin{.framework = "Triton"});
  signs.emplace_back(R"(^tensorrt_llm::|^fmhaSm\d+\w*Kernel_|^fmha_v2_|^bmm_\w+_sm\d+)", "/libtensorrt_llm",
                     Origin{.library = "TensorRT-LLM"});
  signs.emplace_back("^flashinfer::", kNever, Origin{.library = "FlashInfer"});
  signs.emplace_back("^deep_gemm::", kNever, Origin{.library = "DeepGEMM"});
  signs.emplace_back(
      R"(^((im|ex)plicit_convolve|precomputed_convolve|[dw]grad\w*_engine|bn_(fw|bw)_\w*1C11|nchwToNhwc|nhwcToNchw)|^cudnn|_cudnn|_xmma_(fprop|dgrad|wgrad)|^(volta|turing|ampere|maxwell)_\w*cudnn)",
      "/libcudnn", Origin{.library = "cuDNN"});
  signs.emplace_back(
      R"(^(cublas|nvjet_|gemv2[NT]_kernel|gemmSN_|splitKreduce_kernel)|_cublas$|_xmma_gemm|^(volta|turing|ampere|hopper|maxwell)_\w*gemm)",
      "/libcublas", Origin{.library = "cuBLAS"});
  signs.emplace_back("^cutlass", kNever, Origin{.library = "CUTLASS"});
  signs.emplace_back("^fmha_cutlass", kNever, Origin{.library = "memory-efficient attention"});
  signs.emplace_back("^(pytorch_)?flash::|^fmha_|^flash_(fwd|bwd)_", kNever,
                     Origin{.library = "FlashAttention"});
  signs.emplace_back(R"(^mem(set|cpy)\d+(_|$))", "/lib(cufft|curand|cusolver|cusparse|cutensor|npp|nvinfer)",
                     Origin{.library = "CUDA libraries"});
  signs.emplace_back("^(at|c10|at_cuda_detail)::", "/libtorch_cuda", Origin{.library = "PyTorch"});
  signs.emplace_back("^(thrust|cub)::", kNever, Origin{.library = "Thrust/CUB"});
  signs.emplace_back(R"(^((loop|input)_\w+_)?fusion(_\d+)?$|^gemm_fusion_|^wrapped_[a-z_]+(_\d+)?$)",
                     "/xla_cuda_plugin|/jaxlib/", Origin{.library = "XLA"});
  signs.emplace_back("^cupy_", kNever, Origin{.library = "CuPy"});
  signs.emplace_back("^Kokkos::", kNever,
                     Origin{.framework = "Kokkos", .setting = "the policy's team size or tile"});
  signs.emplace_back(R"(_\d+_gpu(__red)?$)", "/libacc",
                     Origin{.framework = "OpenACC", .setting = "vector_length({0})"});
  signs.emplace_back("^(__omp_offloading_|nvkernel_)", "/lib(omptarget|nvomp)",
                     Origin{.framework = "OpenMP", .setting = "thread_limit({0})"});
  // It names the kernels of both alike.
  signs.emplace_back(R"(\$_omp_fn)", kNever,
                     Origin{.framework = "GCC",
                            .setting = "vector_length({0}) in OpenACC, or thread_limit({1}) in OpenMP, where "
                                       "each of its threads is a warp"});
  return signs;
}

const std::deque<OriginPattern>& known_signs() {
  static const std::deque<OriginPattern> signs = make_signs();
  return signs;
}

}  // namespace

Origin origin_of(const KernelName& name, const std::vector<std::string>& modules) {
  static const RE2 cuda_itself("/lib(cuda|cudart|cupti|warpwise)[.-]");
  const auto caller = std::ranges::find_if(
      modules, [](const auto& module) { return !RE2::PartialMatch(module, cuda_itself); });
  const std::string qualified(ingest::without_signature(name.full));
  for (const OriginPattern& sign : known_signs()) {
    if (RE2::PartialMatch(qualified, sign.name) ||
        (caller != modules.end() && RE2::PartialMatch(*caller, sign.module))) {
      return sign.origin;
    }
  }
  return {};
}

bool Collectives::operator()(const KernelName& name) {
  const std::lock_guard lock(mutex_);
  const auto [known, is_new] = known_.try_emplace(&name);
  if (!is_new) return known->second;
  return known->second =
             origin_of(name, {}).communicates ||
             std::ranges::any_of(users_own_, [&](const Pattern& own) { return own.matches(name); });
}

}  // namespace warpwise::reporter
